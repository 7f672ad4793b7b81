"""Checks that each page of the manual is short, and that its links lead to files and headings.

Usage: check_pages.py <root of the checkout>
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

MOST_WORDS = 3000
MAY_BE_LONG = {"reference.md"}

BLOCK = re.compile(r"^```.*?^```$", re.MULTILINE | re.DOTALL)
CODE = re.compile(r"`[^`]*`")
HEADING = re.compile(r"^#+ (.*)$", re.MULTILINE)
LINK = re.compile(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)")


def prose(page: Path) -> str:
    return BLOCK.sub("", page.read_text())


def anchors(page: Path) -> set[str]:
    headings = HEADING.findall(prose(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def broken_links(page: Path) -> Iterator[str]:
    for path, anchor in LINK.findall(CODE.sub("", prose(page))):
        target = page.parent / path if path else page
        if not target.exists():
            yield f"{page.name}: there is no {path}"
        elif anchor and anchor not in anchors(target):
            yield f"{page.name}: {target.name} has no heading #{anchor}"


def faults(page: Path) -> Iterator[str]:
    yield from broken_links(page)
    words = len(page.read_text().split())
    if words > MOST_WORDS and page.name not in MAY_BE_LONG:
        yield f"{page.name}: {words} words are more than {MOST_WORDS}; cut it, or split it by topic"


def main(root: str) -> None:
    pages = [Path(root, "README.md"), Path(root, "CONTRIBUTING.md")]
    pages += sorted(Path(root, "docs").rglob("*.md"))
    if found := [fault for page in pages for fault in faults(page)]:
        sys.exit("\n".join(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
