"""Times collectives of bfloat16 on a stream beside NCCL's and PyTorch's, and judges them.

anyshmem-run -n 4 python collectives.py --nccl libnccl.so.2

A size is the bytes of the larger of one PE's two buffers: an all-gather's dest, a reduce-scatter's
source, and either buffer of an all-reduce or alltoall.
"""

import argparse
import functools
import json
import os
import re
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import nccl
import rivals
import torch
import verdicts
from contenders import Contender, Ours
from timing import SAMPLES, Bench, Failure
from verdicts import CALLS, FUSED, KIB, MIB, ORDINARY, OURS, TOKEN_BYTES, Row

NCCL = ("nccl", "nccl-window", "nccl-wide")
CONTENDERS = (OURS, ORDINARY, *NCCL, "torch-one-shot", "torch-two-shot", "torch-copies")
SIZES = "1K,4K,16K,64K,128K,256K,1M,4M,16M,64M,256M"


def names_from(known: Sequence[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        if unknown := set(text.split(",")) - set(known):
            raise argparse.ArgumentTypeError(f"'{min(unknown)}' is none of {','.join(known)}")
        return [name for name in known if name in text.split(",")]

    return parse


def numbers(text: str) -> list[int]:
    words = [re.fullmatch(r"([1-9]\d*)([KM]?)", word) for word in text.split(",")]
    if not all(words):
        raise argparse.ArgumentTypeError(f"'{text}' is not a list of numbers like 64,16K,1M")
    return sorted({int(word[1]) * {"": 1, "K": KIB, "M": MIB}[word[2]] for word in words if word})


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--nccl", type=Path, metavar="FILE", help="libnccl.so.2 of NCCL 2.32 or later")
    add("--calls", type=names_from(CALLS), default=CALLS, help=",".join(CALLS))
    add("--sizes", type=numbers, default=SIZES, help=f"bytes (default: {SIZES})")
    add("--tokens", type=numbers, default="1,4,16,64,256", help=f"the sizes of {FUSED}")
    add("--contenders", type=names_from(CONTENDERS), default=CONTENDERS, help=",".join(CONTENDERS))
    add("--alone", dest="contenders", action="store_const", const=[OURS, ORDINARY], help="no rival")
    add("--json", type=Path, metavar="FILE", help="also write the figures there")
    add("--timeout", type=float, default=30, help="seconds that one step may take (30)")
    options = parser.parse_args()
    if options.nccl is None and set(options.contenders) & set(NCCL):
        parser.error("give --nccl FILE, or leave NCCL out by --contenders or --alone")
    return options


def enlist(
    bench: Bench, options: argparse.Namespace, setup: dict[str, Any]
) -> tuple[dict[str, Contender], list[str]]:
    """The contenders that could start, and why the others could not."""

    @functools.cache
    def communicator(wide: bool) -> nccl.Communicator:
        library = nccl.Library(options.nccl)
        setup["nccl"] = str(library)
        return nccl.Communicator(library, wide)

    room = bench.room
    memory = functools.cache(lambda: rivals.SymmetricMemory(room))
    makers: dict[str, Callable[[], Contender]] = {
        OURS: lambda: Ours(room, symmetric=True),
        ORDINARY: lambda: Ours(room, symmetric=False),
        "nccl": lambda: rivals.Nccl(communicator(False), room),
        "nccl-window": lambda: rivals.NcclWindows(communicator(False), room),
        "nccl-wide": lambda: rivals.NcclWide(communicator(True), room),
        "torch-one-shot": lambda: rivals.TorchOneShot(memory()),
        "torch-two-shot": lambda: rivals.TorchTwoShot(memory()),
        "torch-copies": lambda: rivals.TorchCopies(memory()),
    }
    contenders, troubles = {}, []
    for name in options.contenders:
        try:
            contenders[name] = bench.attempt(f"the start-up of {name}", makers[name])
        except Failure as failure:
            troubles.append(f"{name} could not start: {failure}")
    return contenders, troubles


def measure(bench: Bench, contenders: dict[str, Contender], row: Row) -> None:
    for name, contender in contenders.items():
        try:
            if samples := bench.measure(contender, row.call, row.size):
                row.samples[name] = samples
        except Failure as failure:
            row.troubles[name] = str(failure)


def describe(pes: int) -> dict[str, Any]:
    card = torch.cuda.get_device_properties(torch.cuda.current_device())
    return {
        "device": "cuda",
        "card": card.name,
        "pes": pes,
        "multiprocessors": card.multi_processor_count,
        "mps_share": os.environ.get("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", "none"),
        "scope": os.environ.get("ANYSHMEM_SCOPE", "auto"),
        "torch": f"PyTorch {torch.__version__}",
    }


def title(setup: dict[str, Any], copy_rate: float) -> str:
    return (
        f"### {setup['pes']} PEs on {setup['card']}, {setup['multiprocessors']} multiprocessors "
        f"a PE, scope {setup['scope']}\n\n"
        f"Microseconds a call, median of {SAMPLES}; the size is that of a PE's larger buffer. "
        f"{setup.get('nccl', 'No NCCL')}, {setup['torch']}. "
        f"All PEs together copy {copy_rate * setup['pes'] * 1e-3:.0f} GB/s.\n"
    )


def main() -> int:
    """Fails when a contender's row is missing or wrong, but not when a target is missed."""
    options, started = parse_options(), time.monotonic()
    fused_sizes = [tokens * TOKEN_BYTES for tokens in options.tokens]
    rows = [
        Row(c, s) for c in options.calls for s in (fused_sizes if c == FUSED else options.sizes)
    ]
    bench = Bench(max(row.size for row in rows), options.timeout)

    def say(*lines: str) -> None:
        if bench.pe == 0:
            print(*lines, sep="\n", flush=True)

    setup, copy_rate = describe(bench.pes), bench.copy_rate()
    contenders, troubles = enlist(bench, options, setup)
    names, ready = list(contenders), time.monotonic()
    say(title(setup, copy_rate), *(f"{each}\n" for each in troubles), verdicts.heading(names))
    told: set[tuple[str, str]] = set()
    for row in rows:
        row.floor = verdicts.floor_of(row.call, row.size, bench.pes, copy_rate)
        measure(bench, contenders, row)
        say(verdicts.line(row, names))
        for name, trouble in sorted(row.troubles.items() - told) if bench.pe == 0 else []:
            print(f"{name}, {row.call} of {row.label()}: {trouble}", file=sys.stderr, flush=True)
        told.update(row.troubles.items())
        if options.json and bench.pe == 0:
            options.json.write_text(json.dumps(verdicts.document(rows, names, setup)) + "\n")

    met = [verdicts.is_met(row, name) for row in rows for name in (OURS, ORDINARY)]
    say("", *(f"- {each}" for each in verdicts.disturbances(rows) + verdicts.inversions(rows)))
    say(f"- {met.count(True)} targets are met, and {met.count(False)} missed.")
    say(f"- Start-up took {ready - started:.1f} s, and the rows {time.monotonic() - ready:.1f} s.")
    bench.close()
    return int(bool(troubles or told))


if __name__ == "__main__":
    sys.exit(main())
