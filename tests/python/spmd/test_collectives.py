from collections.abc import Iterator
from typing import Any

import anyshmem
import numpy as np
import pytest
from support import read, symmetric


@pytest.fixture(params=["world", "reversed"])
def team(request: pytest.FixtureRequest) -> Iterator[anyshmem.Team]:
    if request.param == "world":
        yield anyshmem.WORLD
        return
    team = anyshmem.WORLD.split(anyshmem.n_pes() - 1, -1, anyshmem.n_pes())
    assert team is not None
    assert team.my_pe == anyshmem.n_pes() - 1 - anyshmem.my_pe()
    yield team
    team.destroy()


def test_data_moves_by_rank_in_the_team(team: anyshmem.Team, stream: object) -> None:
    me, members = team.my_pe, range(team.n_pes)
    source, dest = symmetric([10 * me + pe for pe in members]), symmetric([-1] * team.n_pes)
    anyshmem.broadcast(dest, source, members[-1], team=team, stream=stream)
    assert read(dest) == [10 * members[-1] + pe for pe in members]
    anyshmem.fcollect(dest, source[0], team=team, stream=stream)
    assert read(dest) == [10 * pe for pe in members]
    anyshmem.alltoall(dest, source, team=team, stream=stream)
    assert read(dest) == [10 * pe + me for pe in members]
    anyshmem.reduce_scatter(dest[0], source, team=team, stream=stream)
    assert read(dest[0]) == sum(10 * pe + me for pe in members)
    anyshmem.barrier(team=team, stream=stream)


def test_alltoallv_packs_parts_of_unequal_size(team: anyshmem.Team) -> None:
    me, n_pes = team.my_pe, team.n_pes
    source = symmetric([10 * me + pe for pe in range(n_pes) for _ in range(pe)] + [-2])
    dest = symmetric([-1] * n_pes**2)
    anyshmem.alltoallv(dest, [me] * n_pes, source, list(range(n_pes)), team=team)
    received = [10 * pe + me for pe in range(n_pes) for _ in range(me)]
    assert read(dest) == received + [-1] * (n_pes**2 - len(received))


@pytest.mark.parametrize("dtype", ["int16", "int32", "int64", "float16", "float32", "float64"])
def test_reductions_match_numpy(dtype: str, stream: object) -> None:
    models: dict[Any, Any] = {
        "sum": np.add,
        "prod": np.multiply,
        "min": np.minimum,
        "max": np.maximum,
    }
    if dtype.startswith("int"):
        models |= {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}
    values = np.random.default_rng(1).integers(-3, 4, (anyshmem.n_pes(), 37)).astype(dtype)
    source, dest = symmetric(values[anyshmem.my_pe()], dtype), anyshmem.empty(37, dtype)
    for op, model in models.items():
        anyshmem.reduce(dest, source, op, stream=stream)
        assert read(dest) == model.reduce(values).tolist(), op
    anyshmem.reduce(source, source, stream=stream)
    assert read(source) == values.sum(axis=0).tolist()


def test_a_split_gives_others_none_and_a_destroyed_team_is_refused() -> None:
    last = anyshmem.n_pes() - 1
    team = anyshmem.WORLD.split(last, 1, 1)
    assert (team is not None) == (anyshmem.my_pe() == last)
    if team is not None:
        assert team.translate(0, anyshmem.WORLD) == last
        assert anyshmem.WORLD.translate(0, team) == (None if last else 0)
        team.destroy()
        with pytest.raises(ValueError, match="barrier: the team has been destroyed"):
            anyshmem.barrier(team=team)
    with pytest.raises(anyshmem.Error, match="split"):
        anyshmem.WORLD.split(0, 1, last + 2)
    anyshmem.barrier()
