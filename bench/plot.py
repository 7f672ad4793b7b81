#!/usr/bin/env python3
"""Draws latency and bandwidth over size, from `anyshmem-bench --sweep --json` or compare.py."""

import argparse
import math
import sys
from collections.abc import Callable
from pathlib import Path

from comparison.results import BenchError, Json, Run, load

Curve = list[tuple[int, float]]
Panels = dict[str, dict[str, Curve]]
"""For each case, the curve of each run."""

COLUMNS = 4


def microseconds(row: Json) -> float:
    median = float(row["median"])
    return median if row["unit"] == "us" else float(row["bytes"]) / median * 1e-3


def gigabytes_per_second(row: Json) -> float:
    return float(row["bytes"]) / microseconds(row) * 1e-3


def panels_of(runs: list[Run], figure: Callable[[Json], float]) -> Panels:
    """Only sweeps make curves, and rows with wrong data are left out."""
    panels: Panels = {}
    for run in runs:
        curves: dict[str, Curve] = {}
        for row in run.rows:
            if row["verified"] and row["bytes"] > 0 and row["unit"] in ("us", "GB/s"):
                curves.setdefault(row["name"], []).append((row["bytes"], figure(row)))
        for name, curve in curves.items():
            if len(curve) > 2:
                panels.setdefault(name, {})[f"{run.label}, {run.setup['pes']} PEs"] = sorted(curve)
    return panels


def size_label(size: float, _position: float = 0) -> str:
    for unit, suffix in ((1 << 20, "MiB"), (1 << 10, "KiB")):
        if size >= unit:
            return f"{size / unit:g} {suffix}"
    return f"{size:g} B"


def draw(panels: Panels, title: str, axis_label: str, path: Path) -> None:
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        raise BenchError("drawing needs matplotlib: pip install matplotlib") from error

    rows, columns = math.ceil(len(panels) / COLUMNS), min(len(panels), COLUMNS)
    figure = Figure(figsize=(3.6 * max(columns, 2), 2.7 * rows + 1), layout="constrained")
    figure.suptitle(title)
    labels = list(dict.fromkeys(label for curves in panels.values() for label in curves))
    legend = {}
    for index, (name, curves) in enumerate(panels.items()):
        axes = figure.add_subplot(rows, columns, index + 1)
        for label, curve in curves.items():
            style = "-o" if label.startswith("anyshmem") else "--s"
            sizes, values = zip(*curve, strict=True)
            colour = f"C{labels.index(label)}"
            (legend[label],) = axes.plot(sizes, values, style, color=colour, markersize=3)
        axes.set_xscale("log", base=2)
        axes.set_yscale("log")
        axes.set_xticks([s for s in (1 << 3, 1 << 10, 1 << 18, 1 << 26) if s <= axes.get_xlim()[1]])
        axes.xaxis.set_major_formatter(size_label)
        axes.set_title(name, fontsize=10)
        axes.set_ylabel(axis_label if index % columns == 0 else "")
        axes.grid(alpha=0.3)
    figure.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=6)
    figure.savefig(path, dpi=90)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+", help="JSON files")
    parser.add_argument("--out", type=Path, default=Path(), help="folder for the two PNG files")
    parser.add_argument("--pes", type=int, help="draw only the runs with this many PEs")
    options = parser.parse_args()
    try:
        runs = [run for path in options.results for run in load(path)]
        runs = [run for run in runs if options.pes in (None, run.setup["pes"])]
        card = ", ".join(sorted({run.setup.get("card", "host") for run in runs}))
        for name, axis_label, figure in (
            ("latency", "microseconds", microseconds),
            ("bandwidth", "GB/s", gigabytes_per_second),
        ):
            panels = panels_of(runs, figure)
            if not panels:
                raise BenchError("there is no sweep to draw; measure with --sweep")
            options.out.mkdir(parents=True, exist_ok=True)
            draw(panels, f"{name.capitalize()} on {card}", axis_label, options.out / f"{name}.png")
    except (BenchError, OSError) as error:
        print(f"plot.py: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
