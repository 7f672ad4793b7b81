"""Reads the JSON that the benchmarks and compare.py write."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

FORMAT = 1
Json = dict[str, Any]


class BenchError(Exception):
    """A failure that one line explains."""


@dataclass
class Run:
    """The rows of one program on one number of PEs."""

    label: str
    setup: Json = field(default_factory=dict)
    rows: list[Json] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)
    """Why a case has no rows, or not all of them."""

    def row(self, name: str, size: int | None = None) -> Json | None:
        """The row of that case and size; with no size, its last row."""
        rows = [r for r in self.rows if r["name"] == name and size in (None, r["bytes"])]
        return rows[-1] if rows else None

    def value(self, name: str, size: int | None = None) -> float | None:
        """The median of that row, unless it is missing or its data was wrong."""
        row = self.row(name, size)
        return float(row["median"]) if row and row["verified"] else None

    def went_wrong(self) -> bool:
        return bool(self.failures) or not all(row["verified"] for row in self.rows)

    def take_line(self, line: str) -> bool:
        """Adds a line of a benchmark's output, and says whether it was part of the results."""
        text = line.strip().removeprefix(",")
        try:
            if text.startswith('{"format"'):
                self.setup = Run.from_json(json.loads(text + "]}")).setup
            elif text.startswith('{"name"'):
                self.rows.append(json.loads(text))
            else:
                return text == "]}"
        except json.JSONDecodeError:  # Cut short, or mixed with another PE's output.
            return False
        return True

    def to_json(self) -> Json:
        own = {"label": self.label, "rows": self.rows, "failures": self.failures}
        return {"format": FORMAT, **self.setup, **own}

    @staticmethod
    def from_json(document: Json) -> "Run":
        check_format(document)
        setup = {k: v for k, v in document.items() if k not in ("label", "rows", "failures")}
        label = document.get("label") or document["library"]
        return Run(label, setup, document["rows"], document.get("failures", {}))


def median_of(runs: Sequence[Run]) -> Run:
    """Of several runs of one program: the first that went wrong, else each row's middle figure."""
    for run in runs:
        if run.went_wrong():
            return run
    alike = zip(*(run.rows for run in runs), strict=True)
    rows = [sorted(each, key=lambda row: float(row["median"]))[len(runs) // 2] for each in alike]
    return Run(runs[0].label, runs[0].setup, rows)


def best_of(runs: Sequence[Run]) -> Run:
    """Of one program under several settings: each row's best right figure, with its `setting`.

    The first run gives the label, and the others may have fewer rows. A failure of any run is kept,
    since the row that it lost might have been the best.
    """

    def merit(row: Json) -> tuple[bool, float]:
        return row["verified"], row["median"] if row["unit"].endswith("/s") else -row["median"]

    alike: dict[tuple[str, int], list[Json]] = {}
    for run in runs:
        for row in run.rows:
            marked = row if run is runs[0] else {**row, "setting": run.label}
            alike.setdefault((row["name"], row["bytes"]), []).append(marked)
    rows = [max(each, key=merit) for each in alike.values()]
    failures = {
        name: why if run is runs[0] else f"{why} with {run.label}"
        for run in reversed(runs)
        for name, why in run.failures.items()
    }
    return Run(runs[0].label, runs[0].setup, rows, failures)


def check_format(document: object) -> None:
    found = document.get("format") if isinstance(document, dict) else None
    if found != FORMAT:
        raise BenchError(f"these scripts read results of format {FORMAT}, not {found}")


def load(path: Path) -> list[Run]:
    """The runs in a file from `anyshmem-bench --json` or from compare.py."""
    try:
        document = json.loads(path.read_text())
        check_format(document)
        return [Run.from_json(run) for run in document.get("runs", [document])]
    except (OSError, ValueError, BenchError) as error:
        raise BenchError(f"{path}: {error}") from error
    except KeyError as error:
        raise BenchError(f"{path}: the field {error} is missing") from error
