"""The instructions of compiled functions, and the paths that a thread can take through them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

BRANCH = re.compile(r"(@\S+ )?(s_branch|s_cbranch_\w+|bra|bra\.uni) (\S+)")
END = r"s_endpgm|s_setpc_b64 .*|ret|exit|trap"


@dataclass
class Function:
    """Patterns are regular expressions, each of which must match a whole instruction."""

    name: str
    instructions: list[str] = field(default_factory=list)
    labels: dict[str, int] = field(default_factory=dict)

    def find(self, pattern: str) -> list[str]:
        return [text for text in self.instructions if re.fullmatch(pattern, text)]

    def successors(self, index: int) -> list[int]:
        """A call counts as one instruction, so nothing that its function does is relied on."""
        text = self.instructions[index]
        if re.fullmatch(END, text):
            return []
        if text.startswith("brx"):
            raise NotImplementedError(f"{self.name} has a table of branches")
        following = [index + 1] if index + 1 < len(self.instructions) else []
        if not (branch := BRANCH.fullmatch(text)):
            return following
        is_conditional = branch[1] or branch[2].startswith("s_cbranch")
        return [self.labels[branch[3]], *(following if is_conditional else [])]

    def require_on_every_path(self, start: str, steps: Sequence[str], end: str) -> None:
        """Fails unless some path leads from `start` to `end`, and each has the steps in order.

        The start may itself be the first step.
        """
        starts = [i for i, text in enumerate(self.instructions) if re.fullmatch(start, text)]
        waiting = [(index, 0) for index in starts]
        seen = set(waiting)
        arrived = False
        while waiting:
            index, taken = waiting.pop()
            if taken < len(steps) and re.fullmatch(steps[taken], self.instructions[index]):
                taken += 1
            for successor in self.successors(index):
                text = self.instructions[successor]
                if re.fullmatch(end, text):
                    arrived = True
                    if taken < len(steps):
                        raise AssertionError(
                            f"{self.name}: a path from /{start}/ reaches '{text}' without "
                            f"/{steps[taken]}/, step {taken + 1} of {list(steps)}"
                        )
                elif (successor, taken) not in seen:
                    seen.add((successor, taken))
                    waiting.append((successor, taken))
        if not arrived:
            raise AssertionError(f"{self.name}: no path leads from /{start}/ to /{end}/")


def parse_amdgpu(disassembly: str) -> dict[str, Function]:
    """Reads the output of llvm-objdump --disassemble --symbolize-operands."""
    functions: dict[str, Function] = {}
    function = Function("")
    for line in disassembly.splitlines():
        if symbol := re.search(r"<(\S+)>:$", line):
            if re.fullmatch(r"L\d+", symbol[1]):
                function.labels[symbol[1]] = len(function.instructions)
            else:
                function = functions[symbol[1]] = Function(symbol[1])
        elif line.startswith("\t"):
            function.instructions.append(" ".join(line.partition("//")[0].split()))
    return functions


def parse_ptx(ptx: str) -> dict[str, Function]:
    functions = {}
    definition = (
        r"\.(?:entry|func)\s+(?:\([^)]*\)\s*)?(\w+)\([^{;]*\n\{\n(.*?)\n\}\n(?=\s*(?:\.|$))"
    )
    for name, body in re.findall(definition, re.sub(r"//.*", "", ptx), re.DOTALL):
        function = functions[name] = Function(name)
        for label, statement in re.findall(r"(\$\w+):|([^\s{}][^;]*);", body):
            if label:
                function.labels[label] = len(function.instructions)
            else:
                function.instructions.append(" ".join(statement.split()))
    return functions
