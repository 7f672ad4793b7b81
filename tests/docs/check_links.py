"""Checks that each link in the README and the docs leads to a file, and to a heading in it.

Usage: check_links.py <root of the checkout>
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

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


def main(root: str) -> None:
    pages = [Path(root, "README.md"), *sorted(Path(root, "docs").glob("*.md"))]
    if broken := [link for page in pages for link in broken_links(page)]:
        sys.exit("\n".join(broken))


if __name__ == "__main__":
    main(*sys.argv[1:])
