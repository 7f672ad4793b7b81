"""The rows that experts.py measures, their targets, and its report."""

import dataclasses
import itertools
import statistics
from collections.abc import Iterator
from typing import Any, NamedTuple

OURS, RIVAL = "ours", "deep_ep"

FLOOR_SPEED = 0.95
"""Normal mode also meets its target at this share of the speed of a memcpy of its bytes."""


class Row(NamedTuple):
    """Low-latency mode has no count of multiprocessors."""

    tokens: int
    routing: str
    fp8: bool = False
    multiprocessors: int = 0

    def __str__(self) -> str:
        if self.multiprocessors:
            return f"normal, {self.tokens} tokens, {self.multiprocessors} SMs, {self.routing}"
        dtype = "FP8" if self.fp8 else "bfloat16"
        return f"low latency, {self.tokens} tokens, {dtype}, {self.routing}"

    def target(self) -> float:
        """The most of the rival's time that ours may take."""
        return 0.8 if self.multiprocessors else 0.5 if self.tokens >= 128 else 0.65


def decode_rows(tokens: list[int], routings: list[str]) -> list[Row]:
    return [Row(n, r, fp8) for n, fp8, r in itertools.product(tokens, (False, True), routings)]


def prefill_rows(tokens: list[int], routings: list[str], counts: list[int]) -> list[Row]:
    return [Row(n, r, False, sms) for n, sms, r in itertools.product(tokens, counts, routings)]


@dataclasses.dataclass
class Results:
    setup: str
    rows: dict[str, dict[str, Any]] = dataclasses.field(default_factory=dict)
    memory: dict[str, tuple[int, int, int]] = dataclasses.field(default_factory=dict)
    """The bytes of the size hint, those that making the buffer took, and those of the outputs."""
    traffic: dict[str, list[Any]] = dataclasses.field(default_factory=dict)
    """What Buffer.traffic gives on each PE after one step."""
    troubles: list[str] = dataclasses.field(default_factory=list)

    def add(self, name: str, row: Row, samples: list[float], floor: float) -> None:
        facts = {"target": row.target(), "is_normal": bool(row.multiprocessors), "floor_us": floor}
        self.rows.setdefault(str(row), facts | {"samples_us": {}})["samples_us"][name] = samples


def _table(heading: list[str], lines: list[list[str]]) -> Iterator[str]:
    for cells in [heading, ["---"] * len(heading), *lines] if lines else []:
        yield "| " + " | ".join(cells) + " |"
    yield ""


def _time_cells(row: dict[str, Any], names: list[str]) -> list[str]:
    times = {name: statistics.median(samples) for name, samples in row["samples_us"].items()}
    cells = [f"{times[name]:.1f}" if name in times else "" for name in names]
    cells.append(f"{row['floor_us']:.1f}")
    if OURS not in times or RIVAL not in times:
        return [*cells, "", ""]
    ratio = times[OURS] / times[RIVAL]
    is_at_floor = row["is_normal"] and row["floor_us"] / times[OURS] >= FLOOR_SPEED
    verdict = "met" if ratio <= row["target"] or is_at_floor else "MISSED"
    return [*cells, f"{ratio:.2f}", f"{row['target']}: {verdict}"]


def _traffic_cells(everyones: list[Any], call: int) -> list[str]:
    """The mean bytes that a PE stores in, loads from and sends to others, and the busiest link."""
    pes = range(len(everyones))
    pairs = [(a, b) for a in pes for b in pes if a != b]
    means = [sum(everyones[a][call][b][way] for a, b in pairs) / len(pes) for way in range(3)]
    # What b loads from a crosses the link in the same direction as what a stores in b.
    flows = [
        everyones[a][call][b][0] + everyones[a][call][b][2] + everyones[b][call][a][1]
        for a, b in pairs
    ]
    return [f"{each / 1e6:.2f}" for each in (*means, max(flows, default=0))]


def report(results: Results) -> Iterator[str]:
    yield f"### {results.setup}\n\nMicroseconds for a dispatch and a combine, on the slowest PE.\n"
    names = list(dict.fromkeys(name for row in results.rows.values() for name in row["samples_us"]))
    lines = [[title, *_time_cells(row, names)] for title, row in results.rows.items()]
    yield from _table(["", *names, "memcpy", "ratio", "target"], lines)

    heading = ["MB a PE in low-latency mode", "size hint", "taken", "outputs", "hint and outputs"]
    memory = {name: (*sizes, sizes[0] + sizes[2]) for name, sizes in results.memory.items()}
    lines = [[name, *(f"{each / 1e6:.0f}" for each in sizes)] for name, sizes in memory.items()]
    yield from _table(heading, lines)

    lines = [
        [title, name, *_traffic_cells(everyones, call)]
        for title, everyones in results.traffic.items()
        for call, name in enumerate(["dispatch", "combine"])
    ]
    yield from _table(["MB a PE and step", "", "stored", "loaded", "sent", "busiest link"], lines)
    yield from (f"- {trouble}" for trouble in results.troubles)
