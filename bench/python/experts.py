"""Times dispatch and combine through DeepEP's interface: ours, and whichever deep_ep is installed.

    ANYSHMEM_SCOPE=system anyshmem-run -n 2 python bench/python/experts.py

DeepEP's cooperative launches hang under an MPS percentage. Beside it on a shared GPU, put
`env -u CUDA_MPS_ACTIVE_THREAD_PERCENTAGE` before `python`; both then size their grids by the share.
"""

import argparse
import contextlib
import dataclasses
import importlib
import importlib.util
import json
import os
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import anyshmem.deep_ep
import experts_table
import torch
import torch.distributed as dist
from experts_rows import EXPERTS, HIDDEN, ROW_BYTES, TOP_K, LowLatency, Normal, batch_of, reaches
from experts_table import OURS, RIVAL, Results, Row
from timing import Bench, Failure

MOVEMENTS = "push", "pull"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    names = [OURS, RIVAL, *MOVEMENTS]
    parser.add_argument("--contenders", nargs="+", choices=names, help="by default all there are")
    parser.add_argument("--decode", nargs="*", type=int, default=[8, 128], metavar="TOKENS")
    parser.add_argument("--prefill", nargs="*", type=int, default=[4096], metavar="TOKENS")
    parser.add_argument(
        "--multiprocessors", nargs="+", type=int, help="by default 24, and the share"
    )
    routings = ["uniform", "zipf"]
    parser.add_argument("--routings", nargs="+", choices=routings, default=routings)
    parser.add_argument("--traffic", action="store_true", help="also count the bytes on each link")
    parser.add_argument(
        "--timeout", type=float, default=30, help="the seconds that a step may take"
    )
    parser.add_argument("--json", type=Path)
    options = parser.parse_args()
    if options.contenders is None:
        is_there = (
            importlib.util.find_spec(RIVAL) and module_of(RIVAL).Buffer != module_of(OURS).Buffer
        )
        options.contenders = [name for name in names if name != RIVAL or is_there]
    return options


def module_of(contender: str) -> Any:
    return importlib.import_module(RIVAL) if contender == RIVAL else anyshmem.deep_ep


class Session:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options, self.bench = options, Bench(ROW_BYTES * 1024, options.timeout)
        pes, card = self.bench.pes, torch.cuda.get_device_properties(torch.cuda.current_device())
        cards: list[Any] = [None] * pes
        dist.all_gather_object(cards, str(card.uuid))
        self.sharing = cards.count(str(card.uuid))
        # Under an MPS percentage, the card may already show only this PE's share.
        is_limited = "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE" in os.environ
        self.share = card.multi_processor_count // (1 if is_limited else self.sharing) // 2 * 2
        self.results = Results(
            f"{pes} PEs, {self.sharing} on each {card.name}, {self.share} multiprocessors a PE, "
            f"scope {os.environ.get('ANYSHMEM_SCOPE', 'auto')}, PyTorch {torch.__version__}"
        )
        self.copy_rate = self.bench.copy_rate()

    def say(self, *lines: str) -> None:
        if self.bench.pe == 0:
            print(*lines, sep="\n", flush=True)

    @contextlib.contextmanager
    def costing_one_cell(self, what: str) -> Iterator[None]:
        try:
            yield
        except Failure as failure:
            self.results.troubles.append(f"{what}: {failure}")
            self.say(self.results.troubles[-1])

    def bytes_in_use(self) -> int:
        """The GPU's used memory, divided among the PEs that share it."""
        self.bench.attempt("freeing memory", torch.cuda.empty_cache)
        free, total = self.bench.attempt("measuring memory", torch.cuda.mem_get_info)
        return int(total - free) // self.sharing

    @contextlib.contextmanager
    def buffer(self, name: str, low_latency: bool, **extras: Any) -> Iterator[Any]:
        module, pes = module_of(name), self.bench.pes
        if low_latency:
            hint = module.Buffer.get_low_latency_rdma_size_hint
            extras |= {"num_rdma_bytes": hint(max(self.options.decode), HIDDEN, pes, EXPERTS)}
            extras |= {"low_latency_mode": True, "num_qps_per_rank": EXPERTS // pes}
        else:
            config = module.Config(max(self.share, 24))
            extras["num_nvl_bytes"] = config.get_nvl_buffer_size_hint(ROW_BYTES, pes)
        if name in MOVEMENTS:
            extras["movement"] = name
        buffer = self.bench.attempt(
            f"{name}'s start",
            lambda: module.Buffer(dist.group.WORLD, explicitly_destroy=True, **extras),
        )
        yield buffer
        self.bench.attempt(f"{name}'s end", buffer.destroy)

    def record(self, name: str, row: Row, samples: list[float], rows: float, note: str) -> None:
        """A step reads each token and writes its `rows` copies, and then does the reverse."""
        floor = (row.tokens + rows) * ROW_BYTES * (0.75 if row.fp8 else 1) / self.copy_rate
        self.results.add(name, row, samples, floor)
        self.say(f"{name}, {row}: {statistics.median(samples):.1f} us, {note}")

    def decode(self, name: str) -> None:
        before = self.bytes_in_use()
        with self.buffer(name, low_latency=True) as buffer:
            taken = self.bytes_in_use() - before
            for row in experts_table.decode_rows(self.options.decode, self.options.routings):
                with self.costing_one_cell(what := f"{name}, {row}"):
                    case = LowLatency(self.bench, buffer, row.tokens, row.routing, row.fp8)
                    outputs = self.bench.attempt(what, case.output_bytes)
                    plain = case.measure(what, hooks=False)
                    hooked = case.measure(what, hooks=True)
                    note = "plain {:.1f}, with hooks {:.1f}".format(
                        *map(statistics.median, (plain, hooked))
                    )
                    best = min(plain, hooked, key=statistics.median)
                    self.record(name, row, best, row.tokens * TOP_K, note)
                    if row.tokens == max(self.options.decode) and not row.fp8:
                        self.results.memory[name] = buffer.num_rdma_bytes, taken, outputs
                    del case
                self.bench.attempt("freeing the graphs' memory", torch.cuda.empty_cache)

    def prefill(self, name: str) -> None:
        module, pes = module_of(name), self.bench.pes
        counts = self.options.multiprocessors or sorted({min(24, self.share), self.share})
        with self.buffer(name, low_latency=False) as buffer:
            for row in experts_table.prefill_rows(
                self.options.prefill, self.options.routings, counts
            ):
                with self.costing_one_cell(what := f"{name}, {row}"):
                    case = Normal(self.bench, buffer, row.tokens, row.routing)
                    module.Buffer.set_num_sms(row.multiprocessors)
                    # Our Config has no lengths to tune.
                    configs = (
                        case.tune(what, module, row.multiprocessors)
                        if name == RIVAL
                        else (None, None)
                    )
                    samples = case.measure(what, configs)
                    note = "dispatch {:.0f}, combine {:.0f}".format(*case.halves(what, configs))
                    batches = (batch_of(pe, row.tokens, row.routing) for pe in range(pes))
                    rows = sum(int(reaches(batch, pes).sum()) for batch in batches) / pes
                    self.record(name, row, samples, rows, note)

    def count_traffic(self, name: str, row: Row) -> None:
        with self.buffer(name, not row.multiprocessors, counts_traffic=True) as buffer:
            if row.multiprocessors:
                normal = Normal(self.bench, buffer, row.tokens, row.routing)
                self.bench.attempt("counting bytes", lambda: normal.step((None, None)))
            else:
                quick = LowLatency(self.bench, buffer, row.tokens, row.routing, row.fp8)
                self.bench.attempt("counting bytes", lambda: quick.step(hooks=False))
            everyones: list[Any] = [None] * self.bench.pes
            dist.all_gather_object(everyones, buffer.traffic().tolist())
            self.results.traffic[f"{name} ({buffer.describe()['movement']}), {row}"] = everyones


def main() -> int:
    """Fails when a contender's row is missing or wrong, but not when a target is missed."""
    options = parse_options()
    session, routing = Session(options), options.routings[0]
    for name in options.contenders:
        for tokens, mode in (options.decode, session.decode), (options.prefill, session.prefill):
            with session.costing_one_cell(f"{name}, {mode.__name__}"):
                if tokens:
                    mode(name)
        rows = [Row(max(options.decode), routing)] if options.decode else []
        rows += [Row(tokens, routing, multiprocessors=session.share) for tokens in options.prefill]
        for row in rows if options.traffic and name != RIVAL else []:
            with session.costing_one_cell(f"{name}'s traffic"):
                session.count_traffic(name, row)
    session.say("", *experts_table.report(session.results))
    if options.json and session.bench.pe == 0:
        options.json.write_text(json.dumps(dataclasses.asdict(session.results)) + "\n")
    session.bench.close()
    return int(bool(session.results.troubles))


if __name__ == "__main__":
    sys.exit(main())
