"""Does what a page of the docs tells its reader to do.

Usage: run_page.py <page>

A code block whose first line is a comment with a file's name is saved under that name. In a console
block, each command must succeed and print the lines that follow it, in any order.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"(?://|#) (\w+\.\w+)\n")


def run_session(session: str, folder: str) -> int:
    steps = re.split(r"^\$ ", session, flags=re.MULTILINE)[1:]
    for step in steps:
        command, *expected = step.splitlines()
        print("$", command, flush=True)
        result = subprocess.run(command, shell=True, cwd=folder, stdout=subprocess.PIPE, text=True)
        if result.returncode != 0 or sorted(result.stdout.splitlines()) != sorted(expected):
            sys.exit(f"status {result.returncode} and output:\n{result.stdout}expected: {expected}")
    return len(steps)


def main(page: str) -> None:
    os.environ.pop("PYTHONUNBUFFERED", None)  # It would let the PEs' lines break into each other.
    commands = 0
    with tempfile.TemporaryDirectory() as folder:
        for language, text in BLOCK.findall(Path(page).read_text()):
            if language == "console":
                commands += run_session(text, folder)
            elif name := FILE_NAME.match(text):
                Path(folder, name[1]).write_text(text)
    if commands == 0:
        sys.exit(f"{page} has no commands")


if __name__ == "__main__":
    main(*sys.argv[1:])
