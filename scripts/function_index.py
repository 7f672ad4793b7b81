#!/usr/bin/env python3
"""Writes docs/functions/: every public function with its signature, as the headers declare it.

The headers are preprocessed as for a GPU, so that each function shows where it can be called. Empty
files stand in for the headers of the system and of the GPU's toolkit, so the result is the same on
every machine. A function is public unless it is in a namespace `detail`.
"""

import argparse
import difflib
import itertools
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE = ROOT / "include"
INDEX = ROOT / "docs" / "functions"


@dataclass(frozen=True)
class Interface:
    name: str
    headers: tuple[str, ...]
    languages: tuple[str, ...] = ("c++",)
    macros: tuple[str, ...] = ()
    note: str = ""


# A function that several of these declare is listed under the first.
INTERFACES = (
    Interface("anyshmem", ("anyshmem/anyshmem.hpp",)),
    Interface("binding", ("anyshmem/binding.h",), ("c",)),
    Interface(
        "rocshmem",
        ("rocshmem/rocshmem.hpp",),
        macros=("HAVE_EXTERNAL_MPI",),
        note="They are in namespace rocshmem. Those that take an MPI_Comm need HAVE_EXTERNAL_MPI.",
    ),
    Interface(
        "rocshmem-extensions",
        ("rocshmem/extensions.hpp",),
        note="They are in namespace rocshmem.",
    ),
    Interface(
        "nvshmem",
        ("nvshmem/nvshmemx.h",),
        note="The templates are in namespace nvshmemx, and the others have C linkage.",
    ),
    Interface("collectives", ("anyshmem/collectives.hpp",)),
    Interface(
        "experts",
        ("anyshmem/experts.hpp",),
        note="Those without the prefix anyshmem_ are in namespace anyshmem::experts.",
    ),
    Interface(
        "openshmem",
        ("shmem.h", "shmemx.h"),
        ("c", "c++"),
        note="A name with a line for each type is an overload in C++, and a generic macro in C11.",
    ),
)

STRUCTURE = re.compile(r"""[{}();]|"(?:\\.|[^"\\])*"|\B'(?:\\.|[^'\\])*'""")
SCOPE = re.compile(r'(?:inline )?namespace\b ?([\w:]*)|extern "C(?:\+\+)?"$')
NO_FUNCTION = re.compile(r"\b(?:typedef|using|static_assert|operator)\b|=")
PARENTHESES = r"\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"
DECORATION = re.compile(
    rf"\b(?:__attribute__|__asm__|asm) ?{PARENTHESES}|\[\[.*?\]\]"
    r'|\b(?:inline|static|constexpr|extern(?: "C")?|__host__|__device__|__forceinline__)(?!\w)'
)
TEMPLATE = re.compile(r"template ?<((?:[^<>]|<[^<>]*>)*)> ?")
FUNCTION = re.compile(rf"(.*[\s*&])(\w+) ?({PARENTHESES})(?: noexcept)?")
NOT_DEDUCED = re.compile(r"(?:\w+::)*detail::Value<([^<>]*)>")


@dataclass(frozen=True, order=True)
class Function:
    name: str
    signature: str
    side: str


def preprocess(compiler: str, interface: Interface, language: str) -> str:
    """Returns the text of the headers, with no directives."""
    source = "".join(f"#include <{header}>\n" for header in interface.headers)
    with tempfile.TemporaryDirectory() as stand_ins:
        command = [compiler, "-x", language, "-std=c11" if language == "c" else "-std=c++17"]
        command += ["-nostdinc", f"-I{INCLUDE}", f"-I{stand_ins}", "-D__HIP__"]
        command += [f"-D{macro}" for macro in interface.macros]

        def run(*options: str) -> str:
            return subprocess.check_output([*command, *options, "-"], input=source, text=True)

        for header in run("-M", "-MG").split()[1:]:
            if header != "\\" and not os.path.isabs(header):
                Path(stand_ins, header).parent.mkdir(parents=True, exist_ok=True)
                Path(stand_ins, header).touch()
        return " ".join(line for line in run("-E").splitlines() if not line.startswith("#"))


def declarations(text: str) -> Iterator[tuple[list[str], str]]:
    """Yields each declaration of namespace scope, less its body, with the namespaces around it."""
    scopes: list[str] = []
    depth = parentheses = start = 0
    for token in STRUCTURE.finditer(text):
        mark = token[0]
        parentheses += (mark == "(") - (mark == ")")
        if parentheses > 0 or mark not in "{};":
            continue
        if depth > 0:
            depth += (mark == "{") - (mark == "}")
        elif mark == "}":
            scopes.pop()
        else:
            head = " ".join(text[start : token.start()].split())
            if mark == "{" and (scope := SCOPE.match(head)):
                scopes.append(scope[1] or "")
            else:
                depth = int(mark == "{")
                yield re.findall(r"\w+", " ".join(scopes)), head
        start = token.end()


def side_of(declaration: str) -> str:
    def marked(side: str) -> bool:
        return bool(re.search(rf"\(\( ?{side} ?\)\)|\b__{side}__\b", declaration))

    return "host" if not marked("device") else "both" if marked("host") else "device"


def tidy(text: str) -> str:
    """Gives the spacing of the project's own code, whatever the macros and the compiler left."""
    text = re.sub(r" (?=[,)>*&])|(?<=[(<]) ", "", " ".join(text.split()))
    return re.sub(r"(,|[*&]+(?=\w)) ?", r"\1 ", text)


def function_of(namespaces: list[str], declaration: str) -> Function | None:
    text = tidy(DECORATION.sub(" ", declaration))
    template = ""
    if head := TEMPLATE.match(text):
        text = text[head.end() :]
        if not all("=" in parameter for parameter in head[1].split(",")):
            template = f"template <{head[1]}> "
        elif default := re.fullmatch(r"class T = (.*)", head[1]):
            text = re.sub(r"\bT\b", default[1], text)
    match = FUNCTION.fullmatch(text)
    if "detail" in namespaces or not match or NO_FUNCTION.search(match[1]):
        return None
    result, name, parameters = match.groups()
    if namespaces == ["anyshmem"]:
        name = f"anyshmem::{name}"
    signature = NOT_DEDUCED.sub(r"\1", f"{template}{result}{name}{parameters}")
    return Function(name, signature.replace("(void)", "()"), side_of(declaration))


def functions_of(compiler: str, interface: Interface) -> set[Function]:
    return {
        function
        for language in interface.languages
        for namespaces, declaration in declarations(preprocess(compiler, interface, language))
        if (function := function_of(namespaces, declaration))
    }


def page(interface: Interface, functions: set[Function]) -> str:
    headers = " and ".join(f"<{header}>" for header in interface.headers)
    preface = [
        f"The functions of {headers}. Each line starts with the side that can call it.",
        interface.note,
        "scripts/function_index.py writes this file from the headers.",
    ]
    lines = [f"{function.side:<7}{function.signature};" for function in sorted(functions)]
    return "\n".join([*(f"// {line}" for line in preface if line), "", *lines, ""])


def pages(compiler: str) -> Iterator[tuple[Path, str]]:
    listed: set[Function] = set()
    for interface in INTERFACES:
        if (INCLUDE / interface.headers[0]).exists():
            functions = functions_of(compiler, interface) - listed
            if not functions:
                sys.exit(f"found no function in <{interface.headers[0]}>")
            listed |= functions
            yield INDEX / f"{interface.name}.txt", page(interface, functions)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing; fail if it is stale")
    parser.add_argument("--compiler", default="c++", help="g++ or clang++ (default: c++)")
    options = parser.parse_args()
    for path, text in pages(options.compiler):
        if not options.check:
            path.parent.mkdir(exist_ok=True)
            path.write_text(text)
        elif (stored := path.read_text() if path.exists() else "") != text:
            changes = difflib.unified_diff(stored.splitlines(), text.splitlines(), lineterm="", n=0)
            print(*itertools.islice(changes, 2, 20), sep="\n")
            sys.exit(f"{path.relative_to(ROOT)} is stale; run scripts/function_index.py")


if __name__ == "__main__":
    main()
