"""The comparisons. Each builds its programs, runs them and yields tables as they are done."""

import os
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from . import targets
from .builds import BENCH, CORES, Command, Nvshmem, build_ours, build_through, call
from .jobs import Job, list_points, note, run_bench, run_once
from .results import Run, best_of, median_of
from .table import Table, compare


@dataclass
class Comparison:
    """What was measured on one number of PEs."""

    ours: list[Run]
    peer: Run
    tables: list[Table]
    peer_is_ours: bool = False

    def went_wrong(self) -> bool:
        """Whether anyshmem has failed. A rival's failures only show in the tables."""
        own = [*self.ours, self.peer] if self.peer_is_ours else self.ours
        return any(run.went_wrong() for run in own)


Outcome = Iterator[Comparison]

# A core that is shared with other work can change its speed twofold from one run to the next.
HOST_TURNS = 9

# NVSHMEM recommends the first for its TMA copies; the second is nearly all that a work-group gets.
STAGING_KIB = (64, 224)
FIRST_WITH_TMA = (3, 9)

OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_oob_tcp_if_include": "lo",
}
CROWDED = {
    # Open MPI counts the machine's cores, not those that taskset leaves it.
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
}
TCP_ON_LOOPBACK = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "tcp,self",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_osc": "pt2pt",
}


def launcher(options: Namespace, pes: int) -> Command:
    return [options.build / "bin/anyshmem-run", "-n", str(pes)]


def describe(run: Run) -> str:
    share = run.setup.get("mps_share", "none")
    text = f"{run.setup.get('card', 'no card')}, {run.setup.get('multiprocessors', 0)}"
    return text + " multiprocessors a PE" + ("" if share == "none" else f", {share}% under MPS")


def add_compile_row(run: Run, seconds: float) -> None:
    run.rows.append(
        {"name": "compile", "bytes": 0, "unit": "s", "median": seconds, "verified": True}
    )


def shared_cases(program: Path) -> list[str]:
    """Those of the proxy are left out: NVSHMEM's host has no fetch-add on a mapped peer.

    So are those of tiles, which the NVSHMEM build lacks.
    """
    points = list_points(Job("anyshmem", [], program), [])
    names = dict.fromkeys(name for name, _ in points if not name.startswith("tile_"))
    return [name for name in names if all(name != spec.name for spec in targets.BUSY_TARGET)]


def run_nvshmem(
    nvshmem: Nvshmem, job: Job, cases: list[str], sizes: list[str], patience: float
) -> Run:
    """Each row is the best of the runs without TMA copies and with them."""
    runs = [run_bench(job, cases, sizes, patience)]
    staged = [name for name in cases if name in targets.TMA_CASES]
    for kib in STAGING_KIB if staged and nvshmem.version() >= FIRST_WITH_TMA else ():
        settings = {"NVSHMEM_TMA_POLICY": "ENABLE", "BENCH_STAGING_KIB": str(kib)}
        with_tma = replace(job, label=f"TMA, {kib} KiB", environment=job.environment | settings)
        runs.append(run_bench(with_tma, staged, sizes, patience))
    return best_of(runs)


def size_options(options: Namespace) -> list[str]:
    words = ["--sweep"] if options.sweep else []
    words += ["--min-bytes", options.min_bytes] if options.min_bytes else []
    return words + (["--max-bytes", options.max_bytes] if options.max_bytes else [])


def beside_nvshmem(options: Namespace) -> Outcome:
    nvshmem = Nvshmem.find(options.nvshmem, options.arch)
    with ThreadPoolExecutor() as pool:
        if options.examples:
            note("the examples are rocSHMEM source; the rows jacobi and moe run on both")
        peers = [] if options.peer else [pool.submit(nvshmem.build, options.cache)]
        if not options.peer_only:
            build_ours(options.build, "cuda", ["anyshmem-bench-cuda", "anyshmem-c++"])
        built = [peer.result() for peer in peers]
        if options.peer_only:
            note("\n".join(map(str, built)))
            return
        peer_program = options.peer.resolve() if options.peer else built[0]

        program = options.build / "bin/anyshmem-bench-cuda"
        cases = [name for name in options.only or shared_cases(program) if name != "compile"]
        compiling: Future[tuple[float, float]] | None = None
        if not options.only or "compile" in options.only:
            compiling = pool.submit(nvshmem.compile_seconds, options.build / "bin/anyshmem-c++")
            if 2 * max(options.pes) > CORES:  # Otherwise it has a core to itself meanwhile.
                compiling.result()

        for pes in options.pes:
            ours, system, peer = Run("anyshmem"), Run("anyshmem, system scope"), Run("nvshmem")
            start = launcher(options, pes)
            sizes = size_options(options)
            if cases:
                ours = run_bench(Job(ours.label, start, program), cases, sizes, options.timeout)
                job = Job(peer.label, start, peer_program, nvshmem.environment())
                peer = run_nvshmem(nvshmem, job, cases, sizes, options.timeout)
            if again := [name for name in targets.LATENCY_CASES if ours.row(name)]:
                job = Job(system.label, start, program, {"ANYSHMEM_SCOPE": "system"})
                system = run_bench(job, again, ["--max-bytes", "1M"], options.timeout)
            if compiling and pes == options.pes[0]:
                for run, seconds in zip((ours, peer), compiling.result(), strict=True):
                    add_compile_row(run, seconds)
            version = ".".join(map(str, nvshmem.version()))
            title = f"{pes} PEs beside NVSHMEM {version}: {describe(ours)}"
            specs = targets.NVSHMEM + (targets.FULL_GRID_SWEEP if options.sweep else [])
            table = compare(title, specs, ours, peer, system)
            yield Comparison([ours, system], peer, [table])


def between_dialects(options: Namespace) -> Outcome:
    names = ("nvshmem", "rocshmem")
    build_ours(options.build, options.device, [f"anyshmem_{options.device}", "anyshmem-c++"])
    programs = [build_through(name, options.build, options.device, options.cache) for name in names]
    start, sizes = launcher(options, 2), size_options(options)
    jobs = [Job(f"as {name}", start, path) for name, path in zip(names, programs, strict=True)]
    turns = [
        [run_bench(job, options.only, sizes, options.timeout) for job in jobs]
        for _ in range(options.turns)
    ]
    ours, peer = (median_of(each) for each in zip(*turns, strict=True))
    title = f"Through NVSHMEM's dialect, beside rocSHMEM's: {describe(ours)}"
    table = compare(title, targets.dialects(peer), ours, peer)
    yield Comparison([ours], peer, [table], peer_is_ours=True)


def beside_mpi(options: Namespace) -> Outcome:
    options.cache.mkdir(parents=True, exist_ok=True)
    plain = options.cache / "mpi-rows"
    call(["mpicc", "-O2", BENCH / "host/mpi_rows.c", "-o", plain])
    build_ours(options.build, options.device, [f"anyshmem-bench-{options.device}"])
    environment = OPEN_MPI | TCP_ON_LOOPBACK

    peer = run_once(Job("plain MPI", ["mpirun", "-n", "2"], plain, environment), options.timeout)
    specs = targets.proxy(on_gpu=options.device != "cpu")
    program = options.build / f"bin/anyshmem-bench-{options.device}"
    job = Job("anyshmem", launcher(options, 2), program, environment | {"ROCSHMEM_BACKEND": "ro"})
    ours = run_bench(job, [spec.name for spec in specs], ["--max-bytes", "16M"], options.timeout)
    title = f"The proxy beside plain MPI, TCP on loopback: {describe(ours)}"
    yield Comparison([ours], peer, [compare(title, specs, ours, peer)])

    if options.device == "cuda":
        cases = [spec.name for spec in targets.BUSY_TARGET]
        alone = replace(job, label="anyshmem, no MPS", launcher=[*job.launcher, "--no-mps"])
        ours, peer = (run_bench(each, cases, [], options.timeout) for each in (alone, job))
        title = f"The proxy without MPS, beside itself under MPS: {describe(ours)}"
        table = compare(title, targets.BUSY_TARGET, ours, peer)
        yield Comparison([ours], peer, [table], peer_is_ours=True)


def beside_oshmem(options: Namespace) -> Outcome:
    options.cache.mkdir(parents=True, exist_ok=True)
    build_ours(options.build, "cpu", ["anyshmem_cpu", "anyshmem-c++", "anyshmem-cc"])
    source = BENCH / "host/shmem_rows.c"
    ours: dict[str, Path] = {
        "shmem.h": options.cache / "shmem-rows-anyshmem",
        "rocSHMEM host calls": options.cache / "shmem-rows-rocshmem",
    }
    theirs = options.cache / "shmem-rows-oshmem"
    cxx = [options.build / "bin/anyshmem-c++", "--device=cpu", f"-I{BENCH / 'host/on_rocshmem'}"]
    commands: list[Command] = [
        ["oshcc", "-O2", source, "-o", theirs],
        [options.build / "bin/anyshmem-cc", "-O2", source, "-o", ours["shmem.h"]],
        [*cxx, "-O2", BENCH / "host/on_rocshmem/rows.cpp", "-o", ours["rocSHMEM host calls"]],
    ]
    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(call, commands))

    cores = sorted(os.sched_getaffinity(0))[: options.cores]
    confined = ["taskset", "-c", ",".join(map(str, cores))]
    for pes in options.pes:
        crowded = CROWDED if pes > len(cores) else {}
        oshrun = [*confined, "oshrun", "-np", str(pes), "--mca", "memory", "^patcher"]
        start = [*confined, *launcher(options, pes)]
        jobs = [Job("OSHMEM", oshrun, theirs, OPEN_MPI | crowded)]
        jobs += [Job(name, start, path) for name, path in ours.items()]
        turns = [[run_once(job, options.timeout) for job in jobs] for _ in range(HOST_TURNS)]
        peer, *runs = (median_of(each) for each in zip(*turns, strict=True))
        where = f"beside Open MPI's OSHMEM: {pes} PEs on {len(cores)} cores"
        tables = [compare(f"{run.label} {where}", targets.host(pes), run, peer) for run in runs]
        yield Comparison(runs, peer, tables)
