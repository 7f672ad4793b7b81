"""The lines of each comparison, with the project's speed targets."""

from collections.abc import Callable
from dataclasses import replace

from .results import Run
from .table import Figures, Spec, Target

MIB = 1 << 20
LONE = 64 * MIB
GRID = 264 * MIB
TOKEN = 7168 * 2

Floor = Callable[[Run], float | None]


def at_most(ratio: float) -> Target:
    return Target(f"≤ {ratio}", lambda f: f.ours <= ratio * f.peer if f.peer else None)


def at_least(ratio: float) -> Target:
    return Target(f"≥ {ratio}", lambda f: f.ours >= ratio * f.peer if f.peer else None)


def of_own(fraction: float, name: str) -> Target:
    def met(figures: Figures) -> bool | None:
        other = figures.run.value(name, GRID)
        return figures.ours >= fraction * other if other else None

    return Target(f"{fraction} of {name}", met)


def joined(first: Target, second: Target, text: str, decisive: bool) -> Target:
    """One `decisive` verdict settles it, even if the other is unknown."""

    def met(figures: Figures) -> bool | None:
        verdicts = (first.met(figures), second.met(figures))
        return decisive if decisive in verdicts else None if None in verdicts else not decisive

    return Target(text, met)


def either(first: Target, second: Target) -> Target:
    return joined(first, second, f"{first.text} or {second.text}", decisive=True)


def both(first: Target, second: Target) -> Target:
    return joined(first, second, f"{first.text}, and {second.text}", decisive=False)


def at_both_scopes(target: Target) -> Target:
    def met(figures: Figures) -> bool | None:
        if figures.system_scope is None:
            return None
        return target.met(replace(figures, ours=max(figures.ours, figures.system_scope)))

    return Target(f"{target.text} at both scopes", met)


NEAR_MEMCPY = of_own(0.95, "memcpy")


def bandwidth(ratio: float) -> Target:
    """Near memcpy the memory sets the rate, whatever the peer achieves."""
    return either(at_least(ratio), NEAR_MEMCPY)


def measured(name: str, factor: float = 1) -> Floor:
    return lambda run: value * factor if (value := run.value(name)) else None


def copying(size: Callable[[int], int]) -> Floor:
    """The microseconds in which memcpy moves `size(pes)` bytes."""

    def floor(run: Run) -> float | None:
        # A smaller share of the GPU cannot saturate its memory, so its memcpy bounds nothing.
        rate = run.value("memcpy", GRID) if run.setup.get("pes") == 2 else None
        return size(run.setup["pes"]) / rate * 1e-3 if rate else None

    return floor


def library_memory(figures: Figures) -> bool | None:
    on_host = figures.run.value("memory_host")
    return None if on_host is None else figures.ours + on_host < 32


MEMCPY = measured("memcpy")
ROUND_TRIP = measured("floor_flag")
ONE_WAY = measured("floor_flag", 0.5)

NVSHMEM = [
    Spec("memcpy", "memcpy", GRID),
    Spec("put, one wave", "put_wave", LONE, bandwidth(4)),
    Spec("get, one wave", "get_wave", LONE, bandwidth(4)),
    Spec("put, one work-group", "put_wg", LONE, bandwidth(4)),
    Spec("get, one work-group", "get_wg", LONE, bandwidth(4)),
    Spec("put, 132 work-groups", "put_132", GRID, bandwidth(1.7), MEMCPY),
    Spec(
        "the same, unaligned",
        "put_132_unaligned",
        GRID,
        both(bandwidth(4), of_own(0.85, "put_132")),
        MEMCPY,
    ),
    Spec("put, full grid", "put_grid", GRID, NEAR_MEMCPY, MEMCPY),
    Spec("put of 16 MiB, host", "put_host", 16 * MIB),
    Spec("put-with-signal round trip", "put_signal", 8, at_both_scopes(at_most(0.9)), ROUND_TRIP),
    Spec("the same by a work-group", "put_signal_wg", 8, None, ROUND_TRIP),
    Spec("p and quiet", "p_quiet", 8, at_most(1), measured("floor_store")),
    Spec("fetch-add", "fetch_add", 8, at_most(1), measured("floor_atomic")),
    Spec("small puts, full grid", "p_rate", 8 * MIB, at_least(1)),
    Spec("barrier in a kernel", "barrier_wg", 0, at_most(0.7), ONE_WAY),
    Spec("sum of 8 floats", "sum_wg", 32, at_most(0.5), ONE_WAY),
    Spec("alltoall of 32 B", "alltoall_wg", 32, at_most(0.5), ONE_WAY),
    Spec("sum of 1 MiB", "sum_wg", MIB, at_most(0.25)),
    Spec("alltoall of 1 MiB a pair", "alltoall_wg", MIB, at_most(0.5)),
    Spec("broadcast of 1 MiB", "broadcast_wg", MIB, at_most(0.7)),
    Spec("barrier on a stream", "barrier_stream", 0, at_most(0.9)),
    Spec(
        "alltoall on a stream, 16 MiB a pair",
        "alltoall_stream",
        16 * MIB,
        at_most(0.2),
        copying(lambda pes: 16 * MIB * pes * pes),
    ),
    Spec("sum on a stream, 16 MiB", "sum_stream", 16 * MIB),
    Spec("broadcast on a stream, 16 MiB", "broadcast_stream", 16 * MIB),
    Spec("barrier on the host", "barrier_host", 0, at_most(0.25)),
    Spec("Jacobi iteration, 512²", "jacobi", MIB, at_most(0.9)),
    Spec("Jacobi iteration, 4096²", "jacobi", 64 * MIB, at_most(1), copying(lambda _: 64 * MIB)),
    Spec("a layer of experts from puts, 128 tokens", "moe", 128 * TOKEN, at_most(0.67)),
    Spec(
        "a layer of experts from puts, 4096 tokens",
        "moe",
        4096 * TOKEN,
        at_most(0.67),
        # Tokens are read once and written 8 times, then read 8 times and written once.
        copying(lambda pes: 9 * 4096 * TOKEN * pes),
    ),
    Spec("a layer of experts from puts, 128 tokens, 32 work-groups", "moe_32", 128 * TOKEN),
    Spec("init and first allocations", "init", 0, at_most(0.3)),
    Spec("library's GPU memory", "memory_device", 0, Target("< 32 with host's", library_memory)),
    Spec("library's host memory", "memory_host", 0),
    Spec("CUDA context", "memory_context", 0),
    Spec("compile and link", "compile", 0, at_most(0.5)),
]

FULL_GRID_SWEEP = [
    Spec(f"put of {kib} KiB, full grid", "put_grid", kib << 10, at_least(1))
    for kib in (128, 512, 2048, 8192)
]

# NVSHMEM copies by TMA only for whole work-groups, and only between aligned addresses.
TMA_CASES = [
    *("put_wg", "get_wg", "put_132", "put_grid", "put_signal_wg", "sum_wg", "alltoall_wg"),
    *("broadcast_wg", "sum_stream", "alltoall_stream", "broadcast_stream"),
]

LATENCY_CASES = [
    *("put_signal", "put_signal_wg", "p_quiet", "fetch_add", "barrier_wg", "sum_wg"),
    *("alltoall_wg", "broadcast_wg", "barrier_stream", "jacobi"),
]
"""What is measured again with system scope forced."""


def dialects(run: Run) -> list[Spec]:
    """Each row of the run that the library has a part in. None may be over 3% slower."""
    target = {"us": at_most(1.03), "GB/s": at_least(0.971), "M/s": at_least(0.971)}
    return [
        Spec(f"{row['name']}, {row['bytes']} B", row["name"], row["bytes"], target.get(row["unit"]))
        for row in run.rows
        if not row["name"].startswith(("floor_", "memory_"))
    ]


def proxy(on_gpu: bool) -> list[Spec]:
    round_trip, rate = at_most(1.5), None
    if on_gpu:
        round_trip = Target("≤ rival + 20", lambda f: f.ours <= f.peer + 20 if f.peer else None)
        rate = Target("≥ 20 M/s", lambda f: f.ours >= 20)
    return [
        Spec("put-with-signal round trip", "put_signal", 8, round_trip, peer_name="ping_pong"),
        Spec("the first after idle", "put_signal_idle", 8, at_most(2), peer_name="ping_pong_idle"),
        Spec(
            "scattered puts; rival: batched messages",
            "p_rate",
            None,
            rate,
            peer_name="batched_puts",
        ),
        Spec("scattered puts; rival: MPI_Put", "p_rate", peer_name="window_puts"),
        Spec("16 MiB put, host", "put_host", 16 * MIB, at_least(0.85), peer_name="send"),
        Spec("16 MiB put, work-group", "put_wg", 16 * MIB, at_least(0.85), peer_name="send"),
    ]


def near_resting(figures: Figures) -> bool | None:
    resting = figures.run.value("fetch_add_host")
    return figures.ours <= 1.5 * resting if resting else None


BUSY_TARGET = [
    Spec("fetch-add, resting target", "fetch_add_host", 8),
    Spec(
        "fetch-add, computing target", "fetch_add_busy", 8, Target("≤ 1.5 x resting", near_resting)
    ),
    Spec("small puts, resting target", "p_rate_host"),
    Spec("small puts, computing target", "p_rate_busy", None, at_least(0.5)),
]
"""The proxy without MPS. Its peer is the same under MPS."""


def host(pes: int) -> list[Spec]:
    collective = at_most(0.8 if pes == 2 else 1)
    lines = [
        Spec("barrier", "barrier", 0, collective),
        Spec("sum of 4 longs", "sum", 32, collective),
        Spec("init and first allocations", "init", 0, at_most(0.2)),
    ]
    pair = [
        Spec("ping-pong", "ping_pong", 8, at_most(1)),
        Spec("put and quiet", "put_quiet", 8),
        Spec("non-blocking puts", "put_rate", None, at_least(1)),
        Spec("fetch-add", "fetch_add", 8, at_most(1)),
        Spec("put of 16 MiB", "put", 16 * MIB, at_least(1)),
    ]
    return pair + lines if pes == 2 else lines
