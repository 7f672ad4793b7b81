"""Builds the programs that compare.py runs."""

import hashlib
import importlib.util
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from .results import BenchError

ROOT = Path(__file__).resolve().parents[2]
BENCH = ROOT / "bench"
SMALL_PROGRAM = BENCH / "nvshmem/small_program.cpp"
NVSHMEM_SOURCES = [each for each in sorted(BENCH.glob("src/*.cpp")) if each.stem != "tiles"]
CORES = len(os.sched_getaffinity(0))

Command = Sequence[str | Path]


def call(command: Command) -> float:
    """Runs a build step quietly, and returns its seconds."""
    started = time.monotonic()
    try:
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    except OSError as error:
        raise BenchError(f"cannot run {command[0]}: {error.strerror}") from error
    if done.returncode != 0:
        raise BenchError(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return time.monotonic() - started


def build_ours(folder: Path, device: str, targets: Sequence[str]) -> None:
    """Configures `folder` unless it is a build already, and brings the targets up to date."""
    if not (folder / "CMakeCache.txt").exists():
        settings = [f"-DANYSHMEM_DEVICES={device}", "-DBUILD_TESTING=OFF", "-DANYSHMEM_EXAMPLES=ON"]
        call(["cmake", "-S", ROOT, "-B", folder, "-DCMAKE_BUILD_TYPE=Release", *settings])
    call(["cmake", "--build", folder, "-j", str(CORES), "--target", "anyshmem-run", *targets])


def build_program(compiler: Command, sources: list[Path], linker: Command, program: Path) -> None:
    """Leaves the whole program, or none."""
    program.parent.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(dir=program.parent) as scratch,
        ThreadPoolExecutor(CORES) as pool,
    ):
        objects = {source: f"{scratch}/{source.stem}.o" for source in sources}
        list(pool.map(lambda s: call([*compiler, "-c", s, "-o", objects[s]]), objects))
        call([linker[0], *objects.values(), *linker[1:], "-o", f"{scratch}/program"])
        Path(scratch, "program").rename(program)


def build_through(dialect: str, build: Path, device: str, cache: Path) -> Path:
    """The rival's share of the benchmark on anyshmem, with the calls spelled in that dialect."""
    wrapper: Command = [
        build / "bin/anyshmem-c++",
        "--as=nvshmem",
        "--no-mpi",
        f"--device={device}",
    ]
    program = cache / f"anyshmem-bench-{device}-through-{dialect}"
    flags = ["-O3", "-DBENCH_NVSHMEM_CASES", f"-DBENCH_THROUGH_{dialect.upper()}"]
    build_program([*wrapper, *flags], NVSHMEM_SOURCES, wrapper, program)
    return program


@dataclass
class Nvshmem:
    home: Path
    architecture: str

    @staticmethod
    def find(home: Path | None, architecture: str) -> "Nvshmem":
        """In `home`, else in NVSHMEM_HOME, else in the Python package nvidia.nvshmem."""
        if home is None and "NVSHMEM_HOME" in os.environ:
            home = Path(os.environ["NVSHMEM_HOME"])
        if home is None and importlib.util.find_spec("nvidia"):
            package = importlib.util.find_spec("nvidia.nvshmem")
            if package and package.submodule_search_locations:
                home = Path(next(iter(package.submodule_search_locations)))
        if home is None or not (home / "include/nvshmem.h").exists():
            raise BenchError("no NVSHMEM: pip install nvidia-nvshmem-cu13, or give --nvshmem")
        return Nvshmem(home.resolve(), architecture)

    def version(self) -> tuple[int, ...]:
        """Its header has moved from one folder to another between releases."""
        text = "".join(path.read_text() for path in self.home.glob("include/*/nvshmem_version.h"))
        numbers = re.findall(r"#define NVSHMEM_VENDOR_(?:MAJOR|MINOR|PATCH)_VERSION +(\d+)", text)
        if len(numbers) != 3:
            raise BenchError(f"cannot read NVSHMEM's version from {self.home / 'include'}")
        return tuple(map(int, numbers))

    def environment(self) -> dict[str, str]:
        libraries = [str(self.home / "lib"), os.environ.get("LD_LIBRARY_PATH", "")]
        return {
            "LD_LIBRARY_PATH": ":".join(filter(None, libraries)),
            "NVSHMEM_BOOTSTRAP_UID_SOCK_IFNAME": "lo",
            "NVSHMEM_REMOTE_TRANSPORT": "none",  # No proxy, and no search for network cards.
            "NVSHMEM_TMA_POLICY": "DISABLE",  # Runs of their own turn it on.
            "NVSHMEM_DISABLE_NCCL": "1",  # Unless asked, NCCL refuses ranks that share a GPU.
        }

    def nvcc(self) -> list[str]:
        return ["nvcc", "-std=c++17", "-O3", "-rdc=true", f"-arch={self.architecture}"]

    def compile_flags(self) -> list[str]:
        includes = [f"-I{ROOT / 'include/compat'}", f"-I{self.home / 'include'}"]
        return [
            *includes,
            "-DANYSHMEM_DEVICE_CUDA",
            "-DBENCH_RIVAL",
            "-DBENCH_NVSHMEM_CASES",
            "-x",
            "cu",
        ]

    def link_flags(self) -> list[str]:
        return [f"-L{self.home / 'lib'}", "-l:libnvshmem_host.so.3", "-lnvshmem_device"]

    def fingerprint(self) -> str:
        """Of all that a program is made from, but not of where that lies."""
        digest = hashlib.sha256(" ".join(self.nvcc()).encode())
        digest.update(str(self.version()).encode())
        compat = ("include/compat/common", "include/compat/cuda", "include/compat/hip")
        for folder in ("bench/src", "examples", *compat):
            for path in sorted((ROOT / folder).rglob("*")):
                if path.suffix in (".cpp", ".hpp", ".h"):
                    digest.update(path.read_bytes())
        return digest.hexdigest()[:12]

    def build(self, cache: Path) -> Path:
        """The benchmark on NVSHMEM, from the cache if its sources have not changed."""
        program = cache / f"anyshmem-bench-nvshmem-{self.fingerprint()}"
        if not program.exists():
            for stale in cache.glob("anyshmem-bench-nvshmem-*"):
                stale.unlink()
            compiler = [*self.nvcc(), *self.compile_flags()]
            build_program(compiler, NVSHMEM_SOURCES, [*self.nvcc(), *self.link_flags()], program)
        return program

    def compile_seconds(self, anyshmem_cxx: Path) -> tuple[float, float]:
        """To compile and link the small program: with anyshmem, and with NVSHMEM."""
        with tempfile.TemporaryDirectory() as scratch:
            files: Command = [SMALL_PROGRAM, "-o", f"{scratch}/program"]
            ours = call([anyshmem_cxx, "--as=nvshmem", "--no-mpi", "--device=cuda", "-O3", *files])
            return ours, call([*self.nvcc(), *self.compile_flags(), *files, *self.link_flags()])
