"""Checks that includes run one way, and that each layer keeps to its job.

Prints a line for each breach, with its file and line number.
"""

import argparse
import os
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

CHECKED = ("include", "src", "python/src", "tools")
SEARCHED = ("include", "include/compat", "src", "tools")
SUFFIXES = (".c", ".cpp", ".cu", ".h", ".hip", ".hpp")

ABI = "include/anyshmem/abi"
DETAIL = "include/anyshmem/detail"
VERSION = "include/anyshmem/version.h"
HIP = "include/compat/hip"
C_INTERFACE = ("include/anyshmem/binding.h", "include/anyshmem/experts.h")

# What the files of a folder may include of ours. The innermost folder decides.
MAY_INCLUDE = {
    ABI: (ABI, VERSION),
    DETAIL: (DETAIL, ABI, VERSION, HIP),
    "include": ("include",),
    "src": ("src", "include"),
    "python/src": ("python/src", *C_INTERFACE, VERSION, HIP),
}
MAY_INCLUDE_MPI = ("src/transport/mpi", "include/rocshmem/rocshmem.hpp")


@dataclass(frozen=True)
class Ban:
    """Code that may not stand in `within`, unless it is in `unless`."""

    pattern: str
    within: tuple[str, ...]
    unless: tuple[str, ...]
    reason: str


BANS = (
    Ban(
        r"(?<![\w.])(?<!->)runtime\s*\(\s*\)|\bRuntime\s*::\s*current\b",
        CHECKED,
        ("src/api", "src/runtime"),
        "only src/api and src/runtime may use the global runtime",
    ),
    Ban(
        r"\bproxied_\w+\s*(<[^;()]*>\s*)?\(",
        (DETAIL,),
        (f"{DETAIL}/path",),
        "only path/ may call proxied_* functions",
    ),
    Ban(
        r"\banyshmem\s*::\s*detail\b|(?<![\w:])detail\s*::",
        ("python/src",),
        (),
        "the Python module may not name anyshmem::detail",
    ),
)

# A number is a token here so that its digit separators open no character literal.
TOKEN = re.compile(
    r"""(?P<kept>^[ \t]*\#[ \t]*include\w*[ \t]*[<"][^>"\n]*[>"] | \b\d[\w']*)
        | //[^\n]* | /\*.*?\*/
        | R"(?P<tag>\w*)\(.*?\)(?P=tag)" | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*'""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
INCLUDE = re.compile(r'^[ \t]*#[ \t]*include(?:_next)?[ \t]*([<"])([^>"\n]*)', re.MULTILINE)


def code_of(text: str) -> str:
    """Blanks comments and literals, and keeps all else where it stands."""
    return TOKEN.sub(lambda token: token["kept"] or re.sub(r"[^\n]", " ", token[0]), text)


def is_in(file: Path, *places: str) -> bool:
    return any(file.is_relative_to(place) for place in places)


@dataclass(frozen=True)
class Tree:
    root: Path
    layers: dict[str, Sequence[str]]  # The subfolders of a folder, lowest first.

    def files(self) -> list[Path]:
        found = (file for folder in CHECKED for file in (self.root / folder).rglob("*"))
        return sorted(file.relative_to(self.root) for file in found if file.suffix in SUFFIXES)

    def resolve(self, file: Path, bracket: str, name: str) -> Path | None:
        """The file of ours that an include names, if it names one."""
        for folder in (file.parent, *SEARCHED) if bracket == '"' else SEARCHED:
            target = Path(os.path.normpath(Path(folder, name)))
            if (self.root / target).is_file():
                return None if is_in(target, "third_party") else target
        return None

    def rank(self, file: Path, folder: str) -> int | None:
        """The place of the file's layer among those of the folder."""
        layers = enumerate(self.layers[folder])
        return next((rank for rank, layer in layers if is_in(file, f"{folder}/{layer}")), None)

    def objection(self, file: Path, target: Path) -> str | None:
        """Why the one file may not include the other."""
        home = max((folder for folder in MAY_INCLUDE if is_in(file, folder)), key=len, default=None)
        if home is None:
            return None
        if not is_in(target, *MAY_INCLUDE[home]):
            return f"{home} may include only {', '.join(MAY_INCLUDE[home])}"
        if home in self.layers:
            own, other = self.rank(file, home), self.rank(target, home)
            if own is not None and other is not None and other > own:
                return f"{self.layers[home][other]} comes after {self.layers[home][own]}"
        return None

    def breaches_in(self, file: Path) -> Iterator[tuple[int, str]]:
        for folder, layers in self.layers.items():
            if is_in(file, folder) and self.rank(file, folder) is None:
                yield 1, f"is in none of the layers of {folder}: {' '.join(layers)}"

        code = code_of((self.root / file).read_text(encoding="utf-8"))

        def line(match: re.Match[str]) -> int:
            return code.count("\n", 0, match.start()) + 1

        for include in INCLUDE.finditer(code):
            bracket, name = include.groups()
            if target := self.resolve(file, bracket, name):
                if objection := self.objection(file, target):
                    yield line(include), f"includes {target}, but {objection}"
            elif Path(name).name == "mpi.h" and not is_in(file, *MAY_INCLUDE_MPI):
                yield line(include), f"only {' and '.join(MAY_INCLUDE_MPI)} may include mpi.h"

        for ban in BANS:
            if is_in(file, *ban.within) and not is_in(file, *ban.unless):
                for match in re.finditer(ban.pattern, code):
                    yield line(match), ban.reason


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="the root of the checkout")
    parser.add_argument("--layers", nargs="+", required=True, help="of src, lowest first")
    parser.add_argument("--detail-layers", nargs="+", required=True, help=f"of {DETAIL}, likewise")
    arguments = parser.parse_args()

    tree = Tree(arguments.root, {"src": arguments.layers, DETAIL: arguments.detail_layers})
    files = tree.files()
    if not files:
        parser.error(f"{tree.root} has no sources")
    breaches = [(file, *breach) for file in files for breach in sorted(tree.breaches_in(file))]
    for file, line, reason in breaches:
        print(f"{file}:{line}: {reason}")
    return 1 if breaches else 0


if __name__ == "__main__":
    sys.exit(main())
