"""Runs every case against scenarios-<device>, several at a time.

A case may be tagged mpi (it needs mpirun), heavy (it is too slow under a sanitizer), alone (nothing
may run beside it on a GPU), and cpu or gpu (it is only for that kind of device).
"""

import argparse
import importlib
import re
import resource
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from cases import CASES, Case
from jobs import Failure, Job, Setup

# Importing a module registers its cases.
for module in "stalls", "roots", "mistakes", "channels", "endings", "limits":
    importlib.import_module(module)


def passes(case: Case, setup: Setup, verbose: bool) -> bool:
    started = time.monotonic()
    job = Job(setup)
    try:
        case.run(job)
        job.check_aftermath()
        complaint = ""
    except Failure as failure:
        complaint = f": {failure}"
    finally:
        output = job.output[:20_000]
        job.close()
    verdict = "FAILED" if complaint else "passed"
    report = f"{verdict} {time.monotonic() - started:5.1f} s  {case.name}{complaint}\n"
    if complaint or verbose:
        report += "".join(f"    {line}\n" for line in output.splitlines())
    print(report, end="", flush=True)
    return not complaint


def main() -> int:
    def tags(text: str) -> set[str]:
        return set(text.split(","))

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="scenarios-<device>, beside anyshmem-run")
    parser.add_argument("--only", default="", help="a pattern for the names of the cases")
    parser.add_argument("--with", dest="needed", type=tags, default=set(), metavar="TAGS")
    parser.add_argument("--without", dest="barred", type=tags, default=set(), metavar="TAGS")
    parser.add_argument("--patience", type=float, default=1, help="stretches the time limits")
    parser.add_argument("--jobs", type=int, default=4, help="cases at a time")
    parser.add_argument("--verbose", action="store_true", help="shows what passing cases print")
    options = parser.parse_args()

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    setup = Setup(options.program.resolve(), options.patience)
    barred = options.barred | {"cpu" if setup.on_gpu else "gpu"}
    cases = [
        case
        for case in CASES
        if re.search(options.only, case.name)
        and options.needed <= case.tags
        and not barred & case.tags
    ]
    alone = [case for case in cases if setup.on_gpu and "alone" in case.tags]
    run = partial(passes, setup=setup, verbose=options.verbose)
    with ThreadPoolExecutor(options.jobs) as pool:
        results = list(pool.map(run, [case for case in cases if case not in alone]))
    results += map(run, alone)
    print(f"{sum(results)} of {len(results)} cases passed")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
