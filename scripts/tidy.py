"""Runs clang-tidy once on each C++ source, as the cpu device compiles it where there is a choice.
The units of DEVICE_PASSES are also read as a GPU's compiler reads them, which shows the device
headers. In a build with ANYSHMEM_REQUIRE_ALL, whatever cannot be checked is a failure.

Usage: tidy.py <build folder> <source>...
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

VERSION = 22
ROOT = Path(__file__).resolve().parent.parent
LAUNCH = re.compile(r"(?<!operator)<<<[^;\"]*?>>>(?=\s*\()")
INCLUDES = [f"-I{ROOT / name}" for name in ("include", "include/compat", "src")]
# It includes the headers of PyTorch's CUDA build, which the project's own build does without.
NEEDS_TORCH = ROOT / "examples/python/torch_extension/operator.cpp"
# It includes CUDA's own headers, so only a pass for that device can read it.
NEEDS_CUDA = ROOT / "examples/python/torch_extension/kernel.cu"
# The device library has headers of its own in place of the vendors'.
BITCODE = ROOT / "src/bitcode/library.hip"

DIAGNOSTICS = ["-DANYSHMEM_CHECK", "-DANYSHMEM_TRACE"]
HIP_EXTRAS = [f"-includehip/hip_{name}.h" for name in ("bfloat16", "cooperative_groups", "fp8")]
# The source, device, architecture and flags. Between them they take the headers' branches.
DEVICE_PASSES: tuple[tuple[str, str, str, list[str]], ...] = (
    ("tests/isa/probes.hip", "cuda", "sm_90", DIAGNOSTICS + HIP_EXTRAS),
    (str(NEEDS_CUDA.relative_to(ROOT)), "cuda", "sm_90", []),
    ("tests/isa/probes.hip", "hip", "gfx90a", []),
    ("tests/isa/heavy.hip", "hip", "gfx942", DIAGNOSTICS),
    ("tests/isa/heavy.hip", "hip", "gfx1100", ["-DANYSHMEM_DETAIL_UNWATCHED"]),
)

Passes = list[tuple[Path, list[str]]]


def cache_of(build: Path) -> dict[str, str]:
    return dict(re.findall(r"^(\w+):\w+=(.*)$", (build / "CMakeCache.txt").read_text(), re.M))


def flags_by_unit(build: Path) -> dict[Path, list[str]]:
    """The flags that decide what each translation unit means."""
    units: dict[Path, list[str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        flags = [
            word
            for before, word in zip(words, words[1:], strict=False)
            if word.startswith(("-I", "-D", "-std=", "-isystem", "-idirafter"))
            or before == "-isystem"
        ]
        unit = Path(entry["file"])
        if unit not in units or not for_gpu(flags):
            units[unit] = flags
    return units


def for_gpu(flags: list[str]) -> bool:
    return any(flag.startswith("-DANYSHMEM_DEVICE_") for flag in flags)


def host_passes(build: Path, sources: list[Path]) -> tuple[Passes, list[str]]:
    """What to run, and what cannot be checked."""
    units = flags_by_unit(build)
    unit_of = {
        Path(source).resolve(): unit
        for unit in units
        if unit.is_relative_to(build.resolve()) and unit.exists()
        for source in re.findall(r'#include "(.*)"', unit.read_text())
    }
    chosen = {}
    missed = []
    for source in sources:
        if source == NEEDS_CUDA:
            continue
        unit = unit_of.get(source, source)
        if unit in units:
            flags = units[unit]
            # Only a GPU's compiler knows threadIdx and its like, but the cpu device declares them.
            needs_gpu_compiler = for_gpu(flags) and "threadIdx" in unit.read_text()
            chosen[unit] = ["-std=c++20", *INCLUDES] if needs_gpu_compiler else flags
        elif source.name.endswith("_fuzzer.cpp") or source.is_relative_to(ROOT / "tests/install"):
            chosen[unit] = [] if source.suffix == ".c" else ["-std=c++20"]
            chosen[unit] += INCLUDES
            if source.suffix == ".cu":
                home = build.resolve() / "lib/anyshmem/nvshmem-cpu"
                chosen[unit].append(f"-I{home / 'include'}")
        elif source not in (NEEDS_TORCH, BITCODE):
            missed.append(str(source.relative_to(ROOT)))
    return [
        (unit, ["-x", "c" if unit.suffix == ".c" else "c++", *flags])
        for unit, flags in chosen.items()
    ], missed


def device_passes(cache: dict[str, str], sources: list[Path]) -> tuple[Passes, list[str]]:
    """What to run, and what cannot be checked."""
    passes = []
    missed = []
    for name, device, architecture, extras in DEVICE_PASSES:
        source = (ROOT / name).resolve(strict=True)
        if source not in sources:
            continue
        if device not in cache["ANYSHMEM_DEVICES"].split(";"):
            missed.append(f"{name} for {architecture}")
            continue
        flags = ["-x", device, "--cuda-device-only", f"--offload-arch={architecture}", "-nogpulib"]
        flags += ["-std=c++20", f"-DANYSHMEM_DEVICE_{device.upper()}", f"-I{ROOT / 'include'}"]
        if device == "cuda":
            toolkit = Path(cache["ANYSHMEM_cuda_COMPILER"]).resolve().parents[1]
            flags += [f"--cuda-path={toolkit}", f"-I{ROOT / 'include/compat'}"]
            flags += [f"-isystem{toolkit / 'include/cccl'}"]
            # For a toolkit that it does not know, clang would launch kernels as CUDA 9 did.
            flags += ["-Xclang", "-target-sdk-version=12.5"]
        else:
            rocm = Path(cache["ANYSHMEM_HIP_HEADERS"]).parent
            flags += [f"--rocm-path={rocm}"]
            if rocm != Path("/usr"):  # Else clang would take the system's HIP first.
                flags += [f"-isystem{rocm / 'include'}"]
        passes.append((source, flags + extras))
    if BITCODE in sources:
        flags = ["--cuda-device-only", "-nogpuinc", "-nogpulib", "-DANYSHMEM_DETAIL_BITCODE"]
        flags += ["-std=c++17", f"-I{BITCODE.parent}", f"-I{ROOT / 'include'}"]
        passes.append((BITCODE, ["-x", "cuda", "--offload-arch=sm_90", "-D__CUDACC__", *flags]))
        passes.append((BITCODE, ["-x", "hip", "--offload-arch=gfx942", "-DANYSHMEM_CHECK", *flags]))
    return passes, missed


def hide_launches(folder: Path) -> Path:
    """Makes an overlay in which each kernel<<<...>>>(...) is a plain call, on the same lines."""
    listing = ["git", "grep", "-l", "--untracked", "<<<", "--", "*.[ch]pp", "*.cu", "*.hip"]
    names = subprocess.run(listing, cwd=ROOT, stdout=subprocess.PIPE, text=True).stdout
    roots = []
    for index, name in enumerate(names.splitlines()):
        copy = folder / str(index)
        copy.write_text(
            LAUNCH.sub(lambda launch: re.sub(r"[^\n\\]", " ", launch[0]), (ROOT / name).read_text())
        )
        roots.append({"type": "file", "name": str(ROOT / name), "external-contents": str(copy)})
    overlay = folder / "overlay.json"
    overlay.write_text(json.dumps({"version": 0, "use-external-names": False, "roots": roots}))
    return overlay


def main(build: str, *sources: str) -> int:
    paths = [Path(source).resolve() for source in sources]
    cache = cache_of(Path(build))
    on_host, missed_on_host = host_passes(Path(build), paths)
    on_device, missed_on_device = device_passes(cache, paths)
    passes, missed = on_device + on_host, missed_on_device + missed_on_host
    for name in missed:
        print(f"not in this build, so not checked: {name}")

    with tempfile.TemporaryDirectory() as folder:
        tidy = [f"clang-tidy-{VERSION}", "--quiet", f"--config-file={ROOT / '.clang-tidy'}"]
        without_launches = [f"--vfsoverlay={hide_launches(Path(folder))}"]

        def is_clean(unit: Path, flags: list[str]) -> bool:
            overlay = [] if (unit, flags) in on_device else without_launches
            command = [*tidy, *overlay, str(unit), "--", "-w", *flags]
            result = subprocess.run(command, capture_output=True, text=True)
            if result.returncode != 0:
                print(result.stdout or result.stderr, end="", flush=True)
            return result.returncode == 0

        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            clean = sum(pool.map(lambda each: is_clean(*each), passes))
    print(f"clang-tidy: {clean} of {len(passes)} passes are clean")
    requires_all = cache.get("ANYSHMEM_REQUIRE_ALL", "").upper() in ("ON", "TRUE", "YES", "1")
    return 1 if clean < len(passes) or (missed and requires_all) else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
