"""The calls of a process group. It is all Python, so that one wheel serves many PyTorch versions.

PyTorch calls its methods by name, from Python and from C++, and some have had several names.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from torch import Tensor
from torch._C import _distributed_c10d as c10d

from . import _core
from ._torch_collectives import Tensors
from ._torch_group_base import GroupBase
from ._torch_lanes import Task
from ._torch_messages import Messenger
from ._torch_work import Work

# These stand in for options that a caller leaves out.
_REDUCE, _ROOTED, _PLAIN = c10d.ReduceOptions(), c10d.GatherOptions(), c10d.AllToAllOptions()


class Group(GroupBase):
    def _exchange(
        self, call: Callable[..., None], dest: Tensor, source: Tensor, *more: int
    ) -> Task:
        return lambda stream: self.collectives.exchange(call, dest, source, *more, stream=stream)

    # The collectives.

    def allreduce(self, tensors: Tensors, opts: Any = _REDUCE) -> Work:
        tasks: list[Task] = []
        for tensor in tensors:
            self.checks.reachable("all_reduce", tensor)
            how = self.checks.reduction("all_reduce", opts.reduceOp, tensor.dtype)
            tasks.append(partial(self.collectives.reduce, _core.reduce, tensor, tensor, how))
        return self._launch_all(tasks, opts, tensors, ())

    allreduce_coalesced = allreduce

    def reduce(self, tensors: Tensors, opts: Any = _REDUCE) -> Work:
        [tensor] = tensors
        self.checks.reachable("reduce", tensor)
        root = self.checks.member("reduce", opts.rootRank)
        how = self.checks.reduction("reduce", opts.reduceOp, tensor.dtype)
        return self._launch(partial(self.collectives.reduce_to, root, tensor, how), opts, tensors)

    def broadcast(self, tensors: Tensors, opts: Any = _ROOTED) -> Work:
        [tensor] = tensors
        self.checks.reachable("broadcast", tensor)
        root = self.checks.member("broadcast", opts.rootRank)
        return self._launch(self._exchange(_core.broadcast, tensor, tensor, root), opts, tensors)

    def allgather(self, lists: Sequence[Tensors], sources: Tensors, opts: Any = _PLAIN) -> Work:
        tasks: list[Task] = []
        for parts, source in zip(lists, sources, strict=True):
            self.checks.one_each("all_gather", parts, source)
            self.checks.fits("all_gather", parts[self._me], source)
            tasks.append(partial(self.collectives.all_gather, list(parts), source))
        return self._launch_all(tasks, opts, [part for parts in lists for part in parts], sources)

    def allgather_coalesced(
        self, lists: Sequence[Tensors], sources: Tensors, opts: Any = _PLAIN
    ) -> Work:
        """This call has a list for each rank, where allgather has one for each source."""
        return self.allgather(list(zip(*lists, strict=True)), sources, opts)

    def all_gather_single_coalesced(
        self, dests: Tensors, sources: Tensors, opts: Any = _PLAIN
    ) -> Work:
        tasks = []
        for dest, source in zip(dests, sources, strict=True):
            self.checks.fits("all_gather_into_tensor", dest, source, self._size)
            tasks.append(self._exchange(_core.fcollect, dest, source))
        return self._launch_all(tasks, opts, dests, sources)

    def all_gather_single(self, dest: Tensor, source: Tensor, opts: Any = _PLAIN) -> Work:
        return self.all_gather_single_coalesced([dest], [source], opts)

    allgather_into_tensor_coalesced = all_gather_single_coalesced
    _allgather_base = all_gather_single

    def reduce_scatter(self, dests: Tensors, lists: Sequence[Tensors], opts: Any = _REDUCE) -> Work:
        [dest], [parts] = dests, lists
        self.checks.one_each("reduce_scatter", parts, dest)
        self.checks.fits("reduce_scatter", parts[self._me], dest)
        how = self.checks.reduction("reduce_scatter", opts.reduceOp, dest.dtype)
        task = partial(self.collectives.reduce_scatter, dest, list(parts), how)
        return self._launch(task, opts, dests, parts)

    def reduce_scatter_single_coalesced(
        self, dests: Tensors, sources: Tensors, opts: Any = _REDUCE
    ) -> Work:
        tasks: list[Task] = []
        for dest, source in zip(dests, sources, strict=True):
            self.checks.fits("reduce_scatter_tensor", source, dest, self._size)
            how = self.checks.reduction("reduce_scatter_tensor", opts.reduceOp, dest.dtype)
            tasks.append(partial(self.collectives.reduce, _core.reduce_scatter, dest, source, how))
        return self._launch_all(tasks, opts, dests, sources)

    def reduce_scatter_single(self, dest: Tensor, source: Tensor, opts: Any = _REDUCE) -> Work:
        return self.reduce_scatter_single_coalesced([dest], [source], opts)

    reduce_scatter_tensor_coalesced = reduce_scatter_single_coalesced
    _reduce_scatter_base = reduce_scatter_single

    def all_to_all_single(
        self,
        dest: Tensor,
        source: Tensor,
        dest_rows: Sequence[int],
        source_rows: Sequence[int],
        opts: Any = _PLAIN,
    ) -> Work:
        call = "all_to_all_single"
        incoming = self.checks.splits(call, dest, dest_rows)
        outgoing = self.checks.splits(call, source, source_rows)
        task: Task
        if len(dest_rows) or len(source_rows):
            self.checks.alike(call, dest, source)
            task = partial(self.collectives.all_to_all_uneven, dest, incoming, source, outgoing)
        else:
            self.checks.fits(call, dest, source)
            task = self._exchange(_core.alltoall, dest, source)
        return self._launch(task, opts, [dest], [source])

    alltoall_base = all_to_all_single

    def _trade(self, dests: dict[int, Tensor], sources: dict[int, Tensor], opts: Any) -> Work:
        task = partial(self.collectives.all_to_all, dests, sources)
        return self._launch(task, opts, list(dests.values()), list(sources.values()))

    def alltoall(self, dests: Tensors, sources: Tensors, opts: Any = _PLAIN) -> Work:
        self.checks.one_each("all_to_all", sources)
        self.checks.one_each("all_to_all", dests, sources[0])
        return self._trade(dict(enumerate(dests)), dict(enumerate(sources)), opts)

    def _rooted(
        self, call: str, lists: Sequence[Tensors], tensors: Tensors, opts: Any
    ) -> tuple[dict[int, Tensor], dict[int, Tensor]]:
        """Gives the root's part for each member, and this member's part for the root."""
        [tensor] = tensors
        self.checks.reachable(call, tensor)
        root = self.checks.member(call, opts.rootRank)
        if root != self._me:
            return {}, {root: tensor}
        [parts] = lists
        self.checks.one_each(call, parts, tensor)
        return dict(enumerate(parts)), {root: tensor}

    def gather(self, lists: Sequence[Tensors], sources: Tensors, opts: Any = _ROOTED) -> Work:
        at_root, ours = self._rooted("gather", lists, sources, opts)
        return self._trade(at_root, ours, opts)

    def scatter(self, dests: Tensors, lists: Sequence[Tensors], opts: Any = _ROOTED) -> Work:
        at_root, ours = self._rooted("scatter", lists, dests, opts)
        return self._trade(ours, at_root, opts)

    def barrier(self, opts: Any = _PLAIN) -> Work:
        return self._lane.holding_the_host(self._launch(self.collectives.barrier, opts, ()))

    # Sending and receiving.

    def _messenger(self, call: str, tensors: Tensors) -> Messenger:
        self._require_live()
        self.checks.reachable(call, *tensors)
        if self._job.messenger is None:
            raise self.checks.refusal(call, "first make an anyshmem group of all the job's PEs")
        return self._job.messenger

    def send(self, tensors: Tensors, rank: int, tag: int = 0) -> Work:
        [tensor], member = tensors, self.checks.member("send", rank)
        return self._noted(self._messenger("send", tensors).send(self._circle, tensor, member, tag))

    def recv(self, tensors: Tensors, rank: int | None, tag: int = 0) -> Work:
        [tensor], member = tensors, None if rank is None else self.checks.member("recv", rank)
        messenger = self._messenger("recv", tensors)
        return self._noted(messenger.receive(self._circle, tensor, member, tag))

    def recv_anysource(self, tensors: Tensors, tag: int = 0) -> Work:
        return self.recv(tensors, None, tag)
