#!/usr/bin/env python3
"""Stands in for anyshmem-bench, with one case that hangs and one that crashes.

With only its first case, it fails after the last row.
"""

import argparse
import json
import signal
import sys

parser = argparse.ArgumentParser()
parser.add_argument("--only", default="first,hangs,crashes,last")
parser.add_argument("--list", action="store_true")
parser.add_argument("--json", action="store_true")
options = parser.parse_args()
points = [(name, size) for name in options.only.split(",") for size in (8, 64)]
if options.list:
    print("\n".join(f"{name} {size} a case" for name, size in points))
    sys.exit()

print('a warning\n{"format": 1, "library": "unreliable", "pes": 2, "rows": [')
for name, size in points:
    if (name, size) == ("hangs", 64):
        signal.pause()
    if name == "crashes":
        sys.exit(3)
    row = {"name": name, "bytes": size, "unit": "us", "median": 1, "verified": True}
    print("," + json.dumps(row), flush=True)
print("]}")
sys.exit(4 if options.only == "first" else 0)
