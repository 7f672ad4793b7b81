"""Writes a program of random launches, with the value that each must give.

Usage: generate_launches.py SEED COUNT FILE

Every device builds the same program. So nvcc and hipcc say that the launches are valid, and the
rewriter must accept them.
"""

import json
import random
import sys
from pathlib import Path

# Each table gives a spelling and its value.
CONSTANTS = {
    "5": 5,
    "1 << 3": 8,
    "kTwo << 1": 4,
    "(8 >> 1)": 4,
    "kTwo < 3": 1,
    "1 < kTwo": 1,
    "kTwo <= 1": 0,
    "sizeof(int) >= 4": 1,
    "(kTwo > 1) + 6": 7,
    "kOne<Pair<int>>": 1,
    "sum<2, 4>()": 6,
    "kTwo < 1 ? 2 : 3": 3,
    "int{9}": 9,
}
FUNCTIONS = {
    "plain": 1,
    "::plain": 1,
    "(plain)": 1,
    "(&plain)": 1,
    "(*table[0])": 1,
    "table[x - 3]": 1,
    "holder.kernel": 1,
    "(&holder)->kernel": 1,
    "Holder{}.kernel": 1,
    "(x > y ? plain : fixed<7>)": 7,
    "static_cast<Kernel>(fixed<6>)": 6,
    "defaulted": 2,
    "overloaded": 3,
    "(overloaded)": 3,
    "deduced": 4,
    "deduced<>": 4,
    "deduced<int>": 4,
}
OUTS = ["out", "&out[0]", "out + sum<0, 0>()", "owner", "Owner()", "sole", "Trivial{}"]
NUMBERS = {
    "0": 0,
    "7": 7,
    "x": 3,
    "sum<1, 4>()": 5,
    "int(x < y)": 1,
    "x > y ? 1 : 2": 2,
    "y >> 1": 2,
}
POINTERS = {"NULL": 0, "0": 0, "nullptr": 0, "out": 1, "sole": 1}
PAIRS = {"{3, 4}": 34, "{}": 0, "{kTwo, 0}": 20, "{sum<1, 2>(), kOne<int>,}": 31}
SIGNED_PAIRS = {"{y, x}": 43, "{x < y, y > x}": 11, "Pair<int>{x, 1}": 31, "pair": 56}
CONFIGURATIONS = [
    "1, 1",
    "dim3(1, 1), dim3{1}, 0, 0",
    "x >> 1, 1 << 0",
    "x < y, y > x",
    "sum<0, 1>(), kOne<Pair<int>> ",
    "1, 1, sizeof(Pair<Pair<int>>), nullptr",
]
STATEMENTS = [
    "@;",
    "if (x < y) @;",
    "if (x > y) {} else @;",
    "for (int i = 0; i < 1; ++i) @;",
    "do @; while (false);",
    "switch (x) case 3: @;",
    "(void)0, @;",
    "x < y ? @ : void();",
    "[&] { return @; }();",
    "[&](auto) { @; }(0);",
]


def launch(choose: random.Random) -> tuple[str, int]:
    def pick(table: dict[str, int]) -> tuple[str, int]:
        return choose.choice(list(table.items()))

    constant, value = pick(CONSTANTS)
    kernel, identity, rest = choose.choice(
        [
            (*pick(FUNCTIONS), ""),
            (*pick(FUNCTIONS), ""),
            (f"fixed<{constant}>", value, ""),
            (f"inner::packed<{constant}>", value + 3, ", 0, x"),
            (f"::inner::resized<{constant}>", value + 4, ""),
        ]
    )
    number, pointer = pick(NUMBERS), pick(POINTERS)
    pair = pick(PAIRS if "overloaded" in kernel else PAIRS | SIGNED_PAIRS)
    arguments = f"{choose.choice(OUTS)}, {number[0]}, {pointer[0]}, {pair[0]}{rest}"
    if choose.random() < 0.2:
        text = f"hipLaunchKernelGGL(({kernel}), 1, 1, 0, 0, {arguments})"
    else:
        gap = choose.choice(["", "", " ", "\n"])
        text = f"{kernel}{gap}<<<{choose.choice(CONFIGURATIONS)}>>>{gap}({arguments})"
    statements = STATEMENTS[:6] if text.startswith("hip") else STATEMENTS  # HIP's is a statement.
    expected = identity * 10000 + number[1] * 1000 + pointer[1] * 100 + pair[1]
    return choose.choice(statements).replace("@", text), expected


def main() -> None:
    choose = random.Random(int(sys.argv[1]))
    launches = [launch(choose) for _ in range(int(sys.argv[2]))]
    statements = "".join(f"  {text}\n  ++out;\n" for text, _ in launches)
    cases = "".join(f"  {{{expected}, {json.dumps(text)}}},\n" for text, expected in launches)
    Path(sys.argv[3]).write_text(f"""#include "launches.hpp"
void launch_all() {{
  int x = 3, y = 4;
  [[maybe_unused]] Kernel table[] = {{plain}};
  [[maybe_unused]] Holder holder;
  [[maybe_unused]] Owner owner;
  [[maybe_unused]] const SoleOwner sole;
  [[maybe_unused]] const Pair<int> pair{{5, 6}};
{statements}}}
const Case cases[] = {{
{cases}}};
int main() {{ return check(launch_all, cases); }}
""")


if __name__ == "__main__":
    main()
