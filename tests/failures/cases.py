"""How a case is made. In the scenarios that wait, the job has 3 PEs and PE 2 is late."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from jobs import Job, Settings

Check = Callable[[Job, str], None]


@dataclass(frozen=True)
class Case:
    name: str
    tags: frozenset[str]
    run: Callable[[Job], None]


CASES: list[Case] = []
PATHS: dict[str, Settings] = {
    "proxied": {"ROCSHMEM_BACKEND": "ro"},
    "mixed": {"ANYSHMEM_PES_PER_NODE": "2"},
    "chaos": {"ANYSHMEM_CHAOS": "1"},  # The proxy, without MPI.
}
RETURN = {"ANYSHMEM_ON_ERROR": "return"}


def case(*variants: str) -> Callable[[Check], None]:
    """Makes a case of each variant: words for the scenario and the check, and tags after a +."""

    def register(check: Check) -> None:
        def add(words: str, *tags: str) -> None:
            needs = {"mpi"} if re.search("proxied|mixed", words) else set()
            needs |= {"gpu", "alone"} if "mps" in words else set()
            name = f"{check.__name__}({words})"
            CASES.append(Case(name, frozenset({*tags, *needs}), lambda job: check(job, words)))

        for variant in variants or [""]:
            add(*map(str.strip, variant.split("+")))

    return register


def settings(words: str, **more: str) -> Settings:
    """Those that the words ask for, and more, named without their ANYSHMEM_."""
    chosen = {f"ANYSHMEM_{name.upper()}": value for name, value in more.items()}
    for word in words.split():
        chosen.update(RETURN if word == "return" else PATHS.get(word, {}))
    return chosen


def start_late(job: Job, words: str, scenario: str = "late", **more: str) -> dict[int, int]:
    if "by_id" in words:
        job.start_by_id(3, f"{scenario} {words}", settings(words, **more))
    else:
        job.launch(3, f"{scenario} {words}", settings(words, **more), mps="mps" in words)
    return job.await_ready(3)
