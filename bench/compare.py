#!/usr/bin/env python3
"""Measures anyshmem beside a rival library in one run, and judges the figures by their targets."""

import argparse
import json
import shlex
import sys
from collections.abc import Callable
from pathlib import Path

from comparison import modes
from comparison.builds import ROOT
from comparison.results import FORMAT, BenchError, Run
from comparison.table import Table


def pe_counts(text: str) -> list[int]:
    counts = [int(word) for word in text.split(",") if word.isdigit()]
    if len(counts) != text.count(",") + 1 or min(counts) < 2:
        raise argparse.ArgumentTypeError(f"'{text}' is not a list of counts from 2 up, like 2,4,8")
    return counts


def positive(text: str) -> int:
    if not text.isdigit() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number from 1 up")
    return int(text)


def add_selection(add: Callable[..., object]) -> None:
    add("--sweep", action="store_true", help="add sizes from 8 B to 64 MiB, for plot.py")
    add("--min-bytes", metavar="SIZE", help="leave out smaller sizes, such as those under 128K")
    add("--max-bytes", metavar="SIZE", help="cut larger sizes down to this")
    add("--only", type=lambda text: text.split(","), default=[], help="cases, and 'compile'")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="mode", required=True)

    def mode(
        name: str, run: Callable[[argparse.Namespace], modes.Outcome], summary: str
    ) -> Callable[..., object]:
        command = commands.add_parser(name, help=summary, description=summary)
        command.set_defaults(run=run)
        add = command.add_argument
        add("--build", type=Path, help="CMake build folder (default: build-bench-<device>)")
        add(
            "--cache",
            type=Path,
            default=ROOT / ".cache/bench",
            help="folder for the rivals' programs",
        )
        add("--out", type=Path, help="write OUT.md and OUT.json")
        add("--timeout", type=positive, default=20, help="seconds that one row may take (20)")
        return add

    add = mode("nvshmem", modes.beside_nvshmem, "on one GPU, beside NVSHMEM")
    add("--pes", type=pe_counts, default=[2], help="PE counts, such as 2,4,8 (default: 2)")
    add_selection(add)
    add("--nvshmem", type=Path, help="folder with NVSHMEM's include and lib")
    add("--arch", default="sm_90", help="architecture to build NVSHMEM for (default: sm_90)")
    add("--peer", type=Path, help="use this build of the benchmark on NVSHMEM as it is")
    add("--peer-only", action="store_true", help="only fill the cache; needs no GPU")
    add("--examples", action="store_true", help=argparse.SUPPRESS)

    add = mode("dialects", modes.between_dialects, "anyshmem as NVSHMEM, beside itself as rocSHMEM")
    add("--device", choices=["cpu", "cuda", "hip"], default="cuda")
    add("--turns", type=positive, default=3, help="runs of each, of which the median counts (3)")
    add_selection(add)

    add = mode("mpi", modes.beside_mpi, "the proxy beside plain Open MPI, over TCP on loopback")
    add("--device", choices=["cpu", "cuda", "hip"], default="cpu")

    add = mode("oshmem", modes.beside_oshmem, "host calls beside Open MPI's OSHMEM")
    add("--pes", type=pe_counts, default=[2, 8], help="PE counts (default: 2,8)")
    add("--cores", type=positive, default=2, help="cores to confine the PEs to (default: 2)")

    options = parser.parse_args()
    device = "cuda" if options.mode == "nvshmem" else getattr(options, "device", "cpu")
    options.build = (options.build or ROOT / f"build-bench-{device}").resolve()
    options.cache = options.cache.resolve()
    return options


def write(stem: Path, runs: list[Run], tables: list[Table]) -> None:
    command = shlex.join(["bench/compare.py", *sys.argv[1:]])
    document = {
        "format": FORMAT,
        "command": command,
        "tables": [table.to_json() for table in tables],
        "runs": [run.to_json() for run in runs if run.setup],
    }
    stem.parent.mkdir(parents=True, exist_ok=True)
    Path(f"{stem}.json").write_text(json.dumps(document) + "\n")
    pages = [table.markdown() for table in tables]
    Path(f"{stem}.md").write_text("\n".join([*pages, f"From `{command}`.\n"]), encoding="utf-8")


def main() -> int:
    """Fails when a row of ours is missing or wrong, but not when it misses its target."""
    options = parse_options()
    runs: list[Run] = []
    tables: list[Table] = []
    failed = False
    try:
        for comparison in options.run(options):
            runs += [*comparison.ours, comparison.peer]
            tables += comparison.tables
            failed = failed or comparison.went_wrong()
            print("\n".join(table.markdown() for table in comparison.tables), flush=True)
            if options.out:
                write(options.out, runs, tables)
    except (BenchError, OSError) as error:
        print(f"compare.py: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
