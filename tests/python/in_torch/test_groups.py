"""Subgroups."""

import itertools

import anyshmem.torch
import pytest
import torch.distributed as dist

from .ranks import RANK, SIZE, assert_same, full


@pytest.mark.parametrize("members_only", [False, True])
def test_any_ranks_make_a_group(members_only: bool) -> None:
    for count in range(1, SIZE + 1):
        for ranks in itertools.combinations(range(SIZE), count):
            group = dist.new_group(ranks, use_local_synchronization=members_only)
            if RANK not in ranks:
                continue
            total, root = full(RANK, 5), full(RANK, 5)
            dist.all_reduce(total, group=group)
            dist.broadcast(root, ranks[-1], group)
            assert_same([total, root], [full(sum(ranks), 5), full(ranks[-1], 5)])
            dist.destroy_process_group(group)
            with pytest.raises(ValueError, match="has been destroyed"):
                group.allreduce([total])


def test_calls_of_two_groups_overlap() -> None:
    groups = [dist.new_group(pg_options=anyshmem.torch.Options(multiprocessors=2)) for _ in "ab"]
    tensors = [full(1, 50_000), full(2, 50_000)]
    works = [dist.all_reduce(tensors[i], group=groups[i], async_op=True) for i in (0, 1)]
    for work, group in zip(works, groups, strict=True):
        work.wait()
        dist.destroy_process_group(group)
    assert_same(tensors, [full(SIZE, 50_000), full(2 * SIZE, 50_000)])


def test_the_packages_own_calls_share_the_job() -> None:
    anyshmem.init()
    assert (anyshmem.my_pe(), anyshmem.n_pes()) == (RANK, SIZE)
    anyshmem.finalize()
    assert dist.get_backend() == dist.group.WORLD.name() == "anyshmem"
