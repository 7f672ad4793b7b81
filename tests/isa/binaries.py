"""Reads the shared libraries that hipcc makes, with the tools of the LLVM behind it."""

import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from listing import Function, parse_amdgpu


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def llvm(tool: str, *arguments: str | Path) -> str:
    return output_of(Path(os.environ["LLVM_TOOLS"]) / tool, *arguments)


@dataclass
class CodeObject:
    functions: dict[str, Function]
    exports: list[str]
    kernels: dict[str, dict[str, str]]  # The metadata of each, by its name.


@cache
def code_object(library: str, architecture: str) -> CodeObject:
    """That of a library with one HIP source."""
    with tempfile.TemporaryDirectory() as folder:
        bundle, code = Path(folder, "bundle"), Path(folder, "code")
        llvm("llvm-objcopy", "-O", "binary", "--only-section=.hip_fatbin", library, bundle)
        target = f"--targets=hipv4-amdgcn-amd-amdhsa--{architecture}"
        files = (f"--input={bundle}", f"--output={code}")
        llvm("clang-offload-bundler", "--unbundle", "--type=o", target, *files)
        disassembly = llvm("llvm-objdump", "--disassemble", "--symbolize-operands", code)
        exports = llvm("llvm-nm", "--dynamic", "--defined-only", "--just-symbol-name", code)
        notes = llvm("llvm-readelf", "--notes", code)
    kernels = [
        dict(re.findall(r"^(?:    )?\.(\w+): +(\S+)$", entry, re.MULTILINE))
        for entry in re.split(r"^  - ", notes, flags=re.MULTILINE)
    ]
    named = {kernel["name"]: kernel for kernel in kernels if "name" in kernel}
    return CodeObject(parse_amdgpu(disassembly), exports.split(), named)


def constructors(library: str) -> list[str]:
    """The functions that the dynamic loader calls, in its order."""
    symbols = re.findall(r"^(\w+) t (.*)$", llvm("llvm-nm", "--demangle", library), re.MULTILINE)
    names = {int(address, 16): name for address, name in symbols}
    section = re.findall(r"\.init_array +(\w+) (\w+)", llvm("llvm-objdump", "-h", library))[0]
    size, start = (int(number, 16) for number in section)
    relocations = re.findall(
        r"(\w+) \w+RELATIVE +\*ABS\*\+(\w+)", llvm("llvm-objdump", "-R", library)
    )
    targets = {int(place, 16): int(target, 16) for place, target in relocations}
    return [names[targets[place]] for place in range(start, start + size, 8)]
