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
NVSHMEM_PROGRAMS = {
    "anyshmem-bench": sorted(BENCH.glob("src/*.cpp")),
    "jacobi": [ROOT / "examples/jacobi/jacobi.cpp"],
    "moe": [ROOT / "examples/moe/moe.cpp"],
}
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
        folders = [BENCH / "nvshmem", ROOT / "include/compat", ROOT / "include"]
        includes = [f"-I{folder}" for folder in [*folders, self.home / "include"]]
        return [*includes, "-DANYSHMEM_DEVICE_CUDA", "-x", "cu"]

    def link_flags(self) -> list[str]:
        return [f"-L{self.home / 'lib'}", "-l:libnvshmem_host.so.3", "-lnvshmem_device"]

    def fingerprint(self) -> str:
        """Of all that a program is made from, but not of where that lies."""
        digest = hashlib.sha256(" ".join(self.nvcc()).encode())
        digest.update(str(self.version()).encode())
        compat = ("include/compat/common", "include/compat/cuda", "include/compat/hip")
        for folder in ("bench/src", "bench/nvshmem", "examples", "third_party/stb", *compat):
            for path in sorted((ROOT / folder).rglob("*")):
                if path.suffix in (".cpp", ".hpp", ".h"):
                    digest.update(path.read_bytes())
        return digest.hexdigest()[:12]

    def build(self, name: str, cache: Path) -> Path:
        """The program on NVSHMEM, from the cache if its sources have not changed."""
        program = cache / f"{name}-nvshmem-{self.fingerprint()}"
        if program.exists():
            return program
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch, ThreadPoolExecutor(CORES) as pool:
            objects = {source: f"{scratch}/{source.stem}.o" for source in NVSHMEM_PROGRAMS[name]}
            compiler = [*self.nvcc(), *self.compile_flags(), "-c"]
            list(pool.map(lambda s: call([*compiler, s, "-o", objects[s]]), objects))
            call([*self.nvcc(), *objects.values(), *self.link_flags(), "-o", f"{scratch}/program"])
            for stale in cache.glob(f"{name}-nvshmem-*"):
                stale.unlink()
            Path(scratch, "program").rename(program)
        return program

    def compile_seconds(self, anyshmem_cxx: Path) -> tuple[float, float]:
        """To compile and link the small program: with anyshmem, and with NVSHMEM."""
        with tempfile.TemporaryDirectory() as scratch:
            files: Command = [SMALL_PROGRAM, "-o", f"{scratch}/program"]
            ours = call([anyshmem_cxx, "--device=cuda", "-O3", *files])
            return ours, call([*self.nvcc(), *self.compile_flags(), *files, *self.link_flags()])
