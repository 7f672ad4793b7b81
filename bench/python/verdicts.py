"""Judges the times of collectives on a stream by their targets, and sets them in a table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import Any

KIB, MIB = 1 << 10, 1 << 20
HIDDEN = 8192
TOKEN_BYTES = 2 * HIDDEN

ALL_REDUCE, ALL_GATHER = "all-reduce", "all-gather"
REDUCE_SCATTER, ALLTOALL, FUSED = "reduce-scatter", "alltoall", "fused-norm"
CALLS = (ALL_REDUCE, ALL_GATHER, REDUCE_SCATTER, ALLTOALL, FUSED)

OURS, ORDINARY = "ours", "ours-ordinary"

NEAR_FLOOR = 0.95
NOISE = 0.02
"""Two times that differ by less than this fraction count as equal."""
UNSTEADY = 1.5
"""A median above this multiple of the least sample shows that the host was busy."""


@dataclass
class Row:
    call: str
    size: int
    """The bytes of the larger of one PE's source and dest."""
    floor: float | None = None
    samples: dict[str, list[float]] = field(default_factory=dict)
    """Microseconds a call, for each contender whose data was right."""
    troubles: dict[str, str] = field(default_factory=dict)

    def time(self, contender: str) -> float | None:
        return median(self.samples[contender]) if contender in self.samples else None

    def ratio(self, contender: str) -> float | None:
        """To the best rival."""
        rivals = [median(s) for name, s in self.samples.items() if name not in (OURS, ORDINARY)]
        time = self.time(contender)
        return time / min(rivals) if time is not None and rivals else None

    def label(self) -> str:
        if self.call == FUSED:
            return f"{self.size // TOKEN_BYTES} x {HIDDEN}"
        return f"{self.size / MIB:g} MiB" if self.size >= MIB else f"{self.size / KIB:g} KiB"


@dataclass
class Target:
    ratio: float
    or_floor: bool = False

    def __str__(self) -> str:
        return f"≤ {self.ratio}" + (" or floor" if self.or_floor else "")


def target_of(row: Row, contender: str) -> Target | None:
    if contender == ORDINARY:
        return Target(0.8) if row.call == ALL_REDUCE and row.size <= MIB else None
    if row.call == FUSED:
        return Target(0.7)
    if row.size <= 128 * KIB:
        return Target(0.6 if row.size <= 16 * KIB else 0.8)
    return Target(0.95, or_floor=True)


def is_met(row: Row, contender: str) -> bool | None:
    """None where there is no target, or nothing to judge by."""
    target, time, ratio = target_of(row, contender), row.time(contender), row.ratio(contender)
    if target is None:
        return None
    if time is None:
        return False if contender in row.troubles else None
    if target.or_floor and row.floor is not None and NEAR_FLOOR * time <= row.floor:
        return True
    return None if ratio is None else ratio <= target.ratio


def floor_of(call: str, size: int, pes: int, copy_rate: float) -> float | None:
    """Each PE reads its source and writes its dest once, at `copy_rate` bytes copied per us."""
    if call == FUSED:
        return None
    smaller = size / pes if call in (ALL_GATHER, REDUCE_SCATTER) else size
    return (size + smaller) / 2 / copy_rate


def inversions(rows: Sequence[Row]) -> list[str]:
    """A sentence for each size of ours that is slower than a larger one."""
    found = []
    for contender in (OURS, ORDINARY):
        timed = [(time, row) for row in rows if (time := row.time(contender)) is not None]
        for time, row in timed:
            larger = [(t, r.label()) for t, r in timed if r.call == row.call and r.size > row.size]
            if larger and time > (1 + NOISE) * (best := min(larger))[0]:
                found.append(
                    f"{contender}: {row.call} of {row.label()} ({figure(time)} us) "
                    f"is slower than of {best[1]} ({figure(best[0])} us)."
                )
    return found


def disturbances(rows: Sequence[Row]) -> list[str]:
    """A sentence for each figure, ours or a rival's, that should not be believed."""
    return [
        f"{name}: {row.call} of {row.label()} was disturbed; its samples run from "
        f"{figure(min(samples))} to {figure(max(samples))} us."
        for row in rows
        for name, samples in row.samples.items()
        if median(samples) > UNSTEADY * min(samples)
    ]


def figure(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:.0f}" if value >= 1000 else f"{value:.3g}"


def joined(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def heading(contenders: Sequence[str]) -> str:
    cells = ["call", "size", *contenders, "floor"]
    cells += ["ratio", "target", "met"] if OURS in contenders else []
    cells += ["ordinary: ratio", "target", "met"] if ORDINARY in contenders else []
    return joined(cells) + "\n" + joined(["---"] * len(cells))


def line(row: Row, contenders: Sequence[str]) -> str:
    cells = [row.call, row.label()]
    cells += ["**failed**" if c in row.troubles else figure(row.time(c)) for c in contenders]
    cells.append(figure(row.floor))
    for contender in (name for name in (OURS, ORDINARY) if name in contenders):
        target, ratio = target_of(row, contender), row.ratio(contender)
        met = {True: "yes", False: "**no**", None: "?" if target else ""}[is_met(row, contender)]
        cells += ["" if ratio is None else f"{ratio:.2f}", str(target or ""), met]
    return joined(cells)


def document(rows: Sequence[Row], contenders: Sequence[str], setup: dict[str, Any]) -> Any:
    """Format 1, with a run for each contender."""

    def record(row: Row, contender: str) -> dict[str, Any]:
        samples = row.samples[contender]
        times = {"median": median(samples), "min": min(samples), "max": max(samples)}
        own = {"unit": "us", "repeats": len(samples), "verified": True, "floor": row.floor}
        return {"name": row.call, "bytes": row.size, **times, **own}

    def run(name: str) -> dict[str, Any]:
        records = [record(row, name) for row in rows if name in row.samples]
        failures = {
            f"{r.call} of {r.label()}": r.troubles[name] for r in rows if name in r.troubles
        }
        return {"format": 1, "library": name, **setup, "rows": records, "failures": failures}

    return {"format": 1, "runs": [run(name) for name in contenders]}
