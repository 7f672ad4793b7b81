"""Reads a trace, and holds it to the rules of the Trace Event Format and of docs/tracing.md."""

import json
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Slice:
    pe: int
    track: str
    name: str
    kind: str
    begin: Decimal
    end: Decimal
    args: dict[str, Any]


def require(holds: bool, rule: str, event: object) -> None:
    if not holds:
        raise ValueError(f"{rule}: {event}")


class Trace:
    def __init__(self, path: Path) -> None:
        events = json.loads(path.read_text("ascii"), parse_float=Decimal)["traceEvents"]
        head = events[0]
        require(head["name"] == "anyshmem trace", "the head comes first", head)
        require(head["args"]["format"] == 1, "the format is known", head)
        self.pes: int = head["args"]["pes"]
        self.titles: dict[int, str] = {}
        self.ends: dict[int, dict[str, int]] = {}
        self.slices: list[Slice] = []
        self._tracks: dict[int, tuple[int, str]] = {}
        self._busy_until: dict[int, Decimal] = {}
        for event in events[1:]:
            self._add(event)

    def _add(self, event: dict[str, Any]) -> None:
        pe, tid, args = event["pid"] - 1, event["tid"], event["args"]
        require(0 <= pe < self.pes, "a process is a PE", event)
        match event["ph"], event["name"]:
            case "M", "process_name":
                self.titles[pe] = args["name"]
            case "M", "process_sort_index":
                require(args["sort_index"] == pe, "PEs are in order", event)
            case "M", "thread_name":
                require(tid not in self._tracks, "a track's number is its own", event)
                self._tracks[tid] = pe, args["name"]
            case "i", "end of trace":
                self.ends[pe] = args
            case "X", name:
                begin, end = event["ts"], event["ts"] + event["dur"]
                owner, track = self._tracks[tid]
                require(owner == pe, "a track has one PE", event)
                require(self._busy_until.get(tid, 0) <= begin <= end, "no overlap", event)
                self._busy_until[tid] = end
                self.slices.append(Slice(pe, track, name, event["cat"], begin, end, args))
            case _:
                require(False, "the event is known", event)

    def named(self, name: str, pe: int | None = None) -> list[Slice]:
        return [one for one in self.slices if one.name == name and pe in (None, one.pe)]
