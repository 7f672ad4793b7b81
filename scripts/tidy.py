"""Runs clang-tidy once on each C++ source, as the cpu device compiles it where there is a choice.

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


def choose_units(build: Path, sources: list[Path]) -> dict[Path, list[str]]:
    units = flags_by_unit(build)
    unit_of = {
        Path(source).resolve(): unit
        for unit in units
        if unit.is_relative_to(build.resolve()) and unit.exists()
        for source in re.findall(r'#include "(.*)"', unit.read_text())
    }
    chosen = {}
    for source in sources:
        unit = unit_of.get(source, source)
        if unit in units:
            flags = units[unit]
            # Only a GPU's compiler knows threadIdx and its like, but the cpu device declares them.
            needs_gpu_compiler = for_gpu(flags) and "threadIdx" in unit.read_text()
            chosen[unit] = ["-std=c++20", *INCLUDES] if needs_gpu_compiler else flags
        elif source.name.endswith("_fuzzer.cpp") or source.is_relative_to(ROOT / "tests/install"):
            chosen[unit] = [] if source.suffix == ".c" else ["-std=c++20"]
            chosen[unit] += INCLUDES
        else:
            print(f"not in this build, so not checked: {source.relative_to(ROOT)}")
    return chosen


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
    units = choose_units(Path(build), [Path(source).resolve() for source in sources])
    with tempfile.TemporaryDirectory() as folder:
        tidy = [f"clang-tidy-{VERSION}", "--quiet", f"--config-file={ROOT / '.clang-tidy'}"]
        tidy.append(f"--vfsoverlay={hide_launches(Path(folder))}")

        def is_clean(unit: Path) -> bool:
            language = "c" if unit.suffix == ".c" else "c++"
            command = [*tidy, str(unit), "--", "-x", language, "-w", *units[unit]]
            result = subprocess.run(command, capture_output=True, text=True)
            if result.returncode != 0:
                print(result.stdout or result.stderr, end="", flush=True)
            return result.returncode == 0

        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            clean = sum(pool.map(is_clean, units))
    print(f"clang-tidy: {clean} of {len(units)} translation units are clean")
    return 0 if clean == len(units) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
