"""Starts scenarios as jobs, watches them, and checks that they leave nothing behind."""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

Settings = Mapping[str, str]
DEFAULTS: Settings = {}

OWN_FAILURE = 1
PEER_FAILURE = 70
#: What no job may print: a sanitizer's report, a scenario's own complaint, or the last resort.
FORBIDDEN = r"Sanitizer|runtime error|^wrong: |terminate called|ignored SIGTERM"


@dataclass(frozen=True)
class Setup:
    program: Path
    patience: float  #: Stretches every time limit.

    @property
    def on_gpu(self) -> bool:
        return not self.program.name.endswith("-cpu")


class Failure(Exception):
    pass


def require(holds: bool, complaint: str) -> None:
    if not holds:
        raise Failure(complaint)


class Job:
    """The processes of one case. They run in a folder of their own, which identifies them."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.processes: list[subprocess.Popen[bytes]] = []
        self._folder = tempfile.TemporaryDirectory(prefix="anyshmem-test-")
        self.folder = Path(self._folder.name).resolve()
        (self.folder / "tmp").mkdir()
        (self.folder / "output").touch()

    def seconds(self, seconds: float) -> str:
        """A time limit for a setting."""
        return str(seconds * self.setup.patience)

    def launch(
        self, pes: int, scenario: str, settings: Settings = DEFAULTS, mps: bool = False
    ) -> None:
        """Starts the job with anyshmem-run."""
        launcher = [str(self.setup.program.with_name("anyshmem-run")), "-n", str(pes)]
        self._start(launcher + ([] if mps else ["--no-mps"]), scenario, settings)

    def start_alone(self, scenario: str, settings: Settings = DEFAULTS) -> None:
        self._start([], scenario, settings)

    def start_by_id(
        self, pes: int, scenario: str, settings: Settings = DEFAULTS, absent: int = -1
    ) -> None:
        """Starts a process for each PE, with no launcher."""
        self.make_id()
        for pe in range(pes):
            if pe != absent:
                place = {"SCENARIO_PE": str(pe), "SCENARIO_PES": str(pes)}
                self._start([], scenario, {**settings, **place})

    def make_id(self) -> None:
        self.start_alone("make_id")
        self.ends_with(0)
        self.processes.clear()

    def _start(self, launcher: list[str], scenario: str, settings: Settings) -> None:
        environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("ANYSHMEM_", "ROCSHMEM_"))
        }
        # The driver makes one context at a time, and one with 32 queues takes it over a second.
        environment["CUDA_DEVICE_MAX_CONNECTIONS"] = "8"
        # A PE that fails ends without joining its threads.
        environment["TSAN_OPTIONS"] = "report_thread_leaks=0 " + environment.get("TSAN_OPTIONS", "")
        with (self.folder / "output").open("ab") as output:
            process = subprocess.Popen(
                [*launcher, self.setup.program, *scenario.split()],
                cwd=self.folder,
                env={**environment, "TMPDIR": str(self.folder / "tmp"), **settings},
                stdin=subprocess.PIPE,  # Stays open and silent, like a terminal.
                stdout=output,
                stderr=output,
            )
        self.processes.append(process)

    @property
    def output(self) -> str:
        return (self.folder / "output").read_text(errors="replace")

    def lines(self, pattern: str) -> list[str]:
        return [line for line in self.output.splitlines() if re.search(pattern, line)]

    def says(self, pattern: str, times: int | None = None) -> None:
        found = len(self.lines(pattern))
        wanted = "some" if times is None else times
        require(
            found > 0 if times is None else found == times,
            f"{found} lines match {pattern!r}, not {wanted}",
        )

    def _await(self, condition: Callable[[], bool], seconds: float, what: str) -> None:
        limit = seconds * self.setup.patience
        deadline = time.monotonic() + limit
        while not condition():
            self.says("SUMMARY: .*Sanitizer|^wrong: ", times=0)  # The rest may wait for ever.
            require(time.monotonic() < deadline, f"waited {limit} s for {what}")
            time.sleep(0.02)

    def await_lines(self, pattern: str, times: int = 1, within: float = 60) -> None:
        def settled() -> bool:
            return self._has_ended() or len(self.lines(pattern)) >= times

        self._await(settled, within, f"{times} lines that match {pattern!r}")
        require(len(self.lines(pattern)) >= times, f"the job ended without {pattern!r}")

    def await_ready(self, pes: int) -> dict[int, int]:
        """Returns each PE's process id."""
        self.await_lines("is ready as process", pes)
        found = re.findall(r"PE (\d+) is ready as process (\d+)", self.output)
        return {int(pe): int(process) for pe, process in found}

    def cue(self) -> None:
        (self.folder / "go").touch()

    def _has_ended(self) -> bool:
        return all(process.poll() is not None for process in self.processes)

    def statuses(self, within: float = 60) -> list[int]:
        self._await(self._has_ended, within, "the job to end")
        return [process.returncode for process in self.processes]

    def ends_with(self, *statuses: int, within: float = 60) -> None:
        found = self.statuses(within)
        require(found == list(statuses), f"the statuses are {found}, not {list(statuses)}")

    def _strays(self) -> list[int]:
        strays = []
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if (entry / "cwd").readlink() == self.folder:
                    strays.append(int(entry.name))
        return strays

    def check_aftermath(self) -> None:
        require(self._has_ended(), "the case did not wait for its job")
        self.says(FORBIDDEN, times=0)
        require(not (strays := self._strays()), f"processes {strays} were left behind")
        files = [path.name for path in (self.folder / "tmp").iterdir()]
        require(not files, f"files {files} were left behind")

    def close(self) -> None:
        # Gently at first, for the sake of an MPS server.
        for process in self.processes:
            process.terminate()
        with contextlib.suppress(Failure):
            self.statuses(within=30 if self.setup.on_gpu else 5)
        for stray in self._strays():
            with contextlib.suppress(ProcessLookupError):
                os.kill(stray, signal.SIGKILL)
        for process in self.processes:
            process.communicate()
        self._folder.cleanup()
