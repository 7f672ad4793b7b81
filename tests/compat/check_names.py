"""Checks that names.hip uses every name that the cpu device's HIP headers offer.

The build compiles that file for the cpu device and for cuda, so cuda then has each of them too.
"""

import argparse
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+|::|->|\S""")
OWN = re.compile(r"_*anyshmem|ANYSHMEM_|Is[A-Z]|\d")
CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}
SCOPES = {"namespace", "struct", "class", "union", "enum", "extern"}
AFTER_A_NAME = {"(", "[", "{", "}", "=", ",", ";", ":"}
KEYWORDS = SCOPES | {"alignas", "__attribute__", "decltype", "static_assert", "operator", "void"}
KEYWORDS |= {
    "const",
    "default",
    "noexcept",
    "final",
    "override",
    "public",
    "int",
    "unsigned",
    "float",
    "bool",
}


def preprocess(compiler: str, source: str, *flags: str) -> str:
    command = [compiler, "-std=c++17", "-E", "-dD", *flags, "-x", "c++", "-"]
    result = subprocess.run(command, input=source, stdout=subprocess.PIPE, text=True, check=True)
    return result.stdout


def lines_from(output: str, place: str) -> Iterator[str]:
    """The preprocessor's output for the files whose names begin with `place`."""
    inside = False
    for line in output.splitlines():
        if marker := re.match(r'# \d+ "(.*)"', line):
            inside = marker[1].startswith(place)
        elif inside:
            yield line


def skip(tokens: Iterator[str], opener: str) -> None:
    """Passes over the rest of a bracket."""
    for token in tokens:
        if token == CLOSERS[opener]:
            return
        if token in "([{" or token == opener:
            skip(tokens, token)


def declared(tokens: Iterator[str], public: bool = True) -> Iterator[str]:
    """The public names that a namespace, class or enum declares, up to its closing brace."""
    head: list[str] = []  # The declaration so far, without what stands in brackets.
    in_value = False
    for token in tokens:
        if token == ":" and head in (["public"], ["protected"], ["private"]):
            public, head = head == ["public"], []
            continue
        name = head[-1] if head else ""
        is_new = name.isidentifier() and name not in KEYWORDS and "::" not in head[-2:]
        if is_new and public and not in_value and token in AFTER_A_NAME and "operator" not in head:
            yield name
        if token == "}":
            return
        if token == "{" and SCOPES & set(head) and "=" not in head:
            members = list(declared(tokens, "class" not in head or "enum" in head))
            if public and head[:2] != ["namespace", "anyshmem"]:
                yield from members
        elif token in "([{" or (token == "<" and not in_value and name != "operator"):
            skip(tokens, token)
        if token == ";" or (token == "{" and not (in_value and "=" in head)):
            head, in_value = [], False
            continue
        # A value is an initializer, a list of bases, or a constructor's list of members.
        if token in ("=", ":") and "operator" not in head:
            in_value = True
        elif token == "," and ":" not in head:
            in_value = False
        head.append(token)


def offered(compiler: str, include: Path) -> set[str]:
    compat = include / "compat"
    source = "".join(f"#include <hip/{header.name}>\n" for header in (compat / "hip").glob("*.h"))
    names = set()
    code = []
    for line in lines_from(
        preprocess(compiler, source, f"-I{include}", f"-I{compat}"), f"{compat}/"
    ):
        if macro := re.match(r"#define (\w+)", line):
            names.add(macro[1])
        elif not line.startswith("#"):
            code += TOKEN.findall(line)
    names.update(declared(iter(code)))
    return {name for name in names if not OWN.match(name)}


def used(compiler: str, listing: Path) -> set[str]:
    """The names in the list's code, once its own macros are expanded."""
    source, conditions = re.subn(r"(?m)^\s*#\s*if", "", listing.read_text())
    if conditions:
        sys.exit(f"{listing}: an #if would let the devices compile different lists")
    output = preprocess(compiler, re.sub(r"(?m)^#include.*", "", source))
    code = (line for line in lines_from(output, "<stdin>") if not line.startswith("#"))
    return {token for line in code for token in TOKEN.findall(line)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("compiler", help="the host's C++ compiler")
    parser.add_argument("include", type=Path, help="the folder that holds compat/")
    parser.add_argument("listing", type=Path, help="names.hip")
    arguments = parser.parse_args()

    names = offered(arguments.compiler, arguments.include.resolve())
    missing = sorted(names - used(arguments.compiler, arguments.listing))
    for name in missing:
        print(f"{arguments.listing.name} does not use {name}")
    print(f"the cpu device offers {len(names)} names")
    return 1 if missing or not names else 0


if __name__ == "__main__":
    sys.exit(main())
