"""Finds the register copies that LLVM has put where no lane of an AMD wave runs them.

Where divergent paths join, the first instruction must turn their lanes on again. LLVM's register
allocator can put its copies and spills before that one, and the values are then lost.

As a command, it checks programs, libraries or objects of one HIP source each:

    LLVM_TOOLS=/opt/rocm/llvm/bin python3 lanes.py gfx942 kernels.o
"""

import re
import sys
from collections.abc import Iterator

from binaries import code_object
from listing import Function

ALL_LANES_ON = r"s_or_saveexec_b(32|64) \S+, -1"
MASK_PUT_BACK = r"s_mov_b(32|64) exec\w*, .*"
JOIN = r"s_or_b(32|64) exec\w*, exec\w*, .*|s_or_saveexec_b(32|64) .*"
COPY = r"(v_mov_b|v_dual_mov_b|v_pk_mov_b|v_accvgpr_|scratch_|buffer_load|buffer_store).*"
# These neither depend on the mask, nor change it, nor leave the block.
NEUTRAL = r"v_(read|write)lane_b32 .*|s_(?!c?branch|\w+pc_b64|endpgm|\w+ exec|\w+saveexec).*"


def reached_with_no_lane(function: Function) -> Iterator[int]:
    for index, text in enumerate(function.instructions):
        operation, _, label = text.partition(" ")
        if operation == "s_cbranch_execz":
            yield function.labels[label]
        elif operation == "s_cbranch_execnz":
            yield index + 1


def copies_before_join(function: Function, start: int) -> list[str]:
    copies: list[str] = []
    whole_wave = False
    for text in function.instructions[start:]:
        if whole_wave:
            whole_wave = not re.fullmatch(MASK_PUT_BACK, text)
        elif re.fullmatch(ALL_LANES_ON, text):
            whole_wave = True
        elif re.fullmatch(JOIN, text):
            return copies
        elif re.fullmatch(COPY, text):
            copies.append(text)
        elif not re.fullmatch(NEUTRAL, text):
            break
    return []


def lost_copies(function: Function) -> list[str]:
    return [
        f"{function.name}: {copy}"
        for start in sorted(set(reached_with_no_lane(function)))
        for copy in copies_before_join(function, start)
    ]


def main() -> int:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    architecture, *files = sys.argv[1:]
    lost = [
        f"{file}: {copy}"
        for file in files
        for function in code_object(file, architecture).functions.values()
        for copy in lost_copies(function)
    ]
    print("\n".join(lost) or "no copy is lost")
    return 1 if lost else 0


if __name__ == "__main__":
    sys.exit(main())
