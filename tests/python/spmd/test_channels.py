"""The collectives that take a team's channels. PyTorch's tests give them a GPU's own memory."""

from collections.abc import Callable, Iterator
from typing import Any, Literal

import anyshmem
import numpy as np
import pytest
from support import read, symmetric

Make = Callable[..., Any]


@pytest.fixture
def team() -> Iterator[anyshmem.Team]:
    """The world stays unprepared, for the other tests."""
    team = anyshmem.WORLD.split(0, 1, anyshmem.n_pes())
    assert team is not None
    yield team
    team.destroy()


@pytest.fixture(params=["symmetric", "ordinary"] if anyshmem.DEVICE == "cpu" else ["symmetric"])
def make(request: pytest.FixtureRequest) -> Make:
    return symmetric if request.param == "symmetric" else np.array


def values_of(array: Any) -> Any:
    return array.tolist() if isinstance(array, np.ndarray) else read(array)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "uint16", "uint32", "uint64", "float32"])
def test_every_integer_and_the_average_match_numpy(
    team: anyshmem.Team, make: Make, dtype: str, stream: object
) -> None:
    values = np.random.default_rng(2).integers(0, 30, (team.n_pes, 41)).astype(dtype)
    source, dest = make(values[team.my_pe], dtype), make([0] * 41, dtype)
    average = (values.sum(axis=0, dtype=dtype) / team.n_pes).astype(dtype)
    results: dict[Literal["avg", "max"], Any] = {"avg": average, "max": values.max(axis=0)}
    for op, expected in results.items():
        anyshmem.reduce(dest, source, op, team=team, stream=stream)
        assert values_of(dest) == pytest.approx(expected.tolist(), rel=1e-6), op


def test_a_gather_and_a_scatter_work_in_place(team: anyshmem.Team, make: Make) -> None:
    me, n_pes = team.my_pe, team.n_pes
    whole = make([me + 1] * 2 * n_pes, "int64")
    own = whole[2 * me : 2 * me + 2]
    anyshmem.fcollect(whole, own, team=team)
    assert values_of(whole) == [pe + 1 for pe in range(n_pes) for _ in range(2)]
    anyshmem.reduce_scatter(own, whole, team=team)
    assert values_of(own) == [n_pes * (me + 1)] * 2


def test_rows_arrive_with_their_counts(team: anyshmem.Team, make: Make, stream: object) -> None:
    me, n_pes = team.my_pe, team.n_pes
    source = make([[me, pe] for pe in range(n_pes) for _ in range(pe)] + [[-2, -2]], "int32")
    dest = make([[-1, -1]] * n_pes**2, "int32")
    sent, received = make(range(n_pes), "int64"), make([-1] * n_pes, "int64")
    for check in False, True:
        anyshmem.alltoall_rows(dest, received, source, sent, check=check, team=team, stream=stream)
        assert values_of(received) == [me] * n_pes
        rows = [[pe, me] for pe in range(n_pes) for _ in range(me)]
        assert values_of(dest) == rows + [[-1, -1]] * (n_pes**2 - len(rows))


def test_a_fused_norm_matches_numpy(team: anyshmem.Team, make: Make) -> None:
    numbers = np.random.default_rng(3).integers(-9, 9, (team.n_pes + 2, 5, 12))
    source, residual = make(numbers[team.my_pe], "float32"), make(numbers[-2], "float32")
    team.prepare(multiprocessors=2, timeout=30)
    anyshmem.reduce_rms_norm(
        source, source, residual, make(numbers[-1, 0], "float32"), 0.5, team=team
    )
    total = numbers[:-1].sum(axis=0)
    assert values_of(residual) == total.tolist()
    expected = total / np.sqrt((total**2).mean(axis=1, keepdims=True) + 0.5) * numbers[-1, 0]
    np.testing.assert_allclose(values_of(source), expected, rtol=1e-5)
