"""Roll calls: every PE says where it waits, and one last line names the root."""

import os
import re
import signal
import time

from cases import case, settings, start_late
from jobs import OWN_FAILURE, Job, require

ROOT = "^anyshmem: likeliest root: "
FREE = "which is in no wait of the library"


def ends_with_root(job: Job, pattern: str) -> None:
    job.says(ROOT, times=1)
    last = job.lines("^anyshmem: ")[-1]
    require(re.search(ROOT + pattern, last) is not None, f"the last line is not {pattern!r}")


def place(job: Job) -> str:
    """The place that the scenario has announced."""
    return rf"\[tangles\.hpp:{job.lines('calls on line')[0].split()[-1]}\]"


@case(
    "host",
    "kernel",
    "stream",
    "kernel pointer",
    "kernel return",
    "host chaos +cpu",
    "kernel proxied",
    "host mixed +cpu",
)
def a_timeout_does_not_hide_its_cause(job: Job, words: str) -> None:
    job.launch(3, f"forgotten_flag {words}", settings(words, timeout=job.seconds(1.5)))
    job.ends_with(0 if "return" in words else OWN_FAILURE, within=20)
    for pe in 0, 2:
        job.says(f"^anyshmem: PE {pe}: rocshmem_barrier_all: .* for PE 1, which has not", times=1)
    has_site = "pointer" not in words and not ("stream" in words and job.setup.on_gpu)
    site = place(job) if has_site else ""
    job.says(f"^anyshmem: PE 1: [a-z_]*wait_until.* for the value at .*{site}", times=1)
    ends_with_root(job, f"PE 1 waits in [a-z_]*wait_until.*{site} for the value at")


@case("", "proxied +cpu")
def a_cycle_is_named(job: Job, words: str) -> None:
    job.launch(3, "crossed_barriers", settings(words, timeout=job.seconds(1.5)))
    job.ends_with(OWN_FAILURE, within=20)
    ends_with_root(job, "the cycle PE 0 -> PE 1 -> PE 0; PE 0 .*_all .*; PE 1 .*barrier_all_wg")


@case("+cpu")
def a_cycle_may_pass_through_a_lock(job: Job, words: str) -> None:
    job.launch(3, "lock_into_barrier", settings(words, timeout=job.seconds(1.5)))
    job.ends_with(OWN_FAILURE, within=20)
    ends_with_root(job, f"the cycle PE 0 -> PE 1 -> PE 0; .* in shmem_set_lock {place(job)}")


@case("host barrier", "kernel wait", "kernel barrier mixed +cpu")
def a_stall_names_the_pe_that_is_in_no_wait(job: Job, words: str) -> None:
    start_late(job, words, stall_report=job.seconds(1))
    job.await_lines(ROOT, within=20)
    job.cue()
    job.ends_with(0)
    job.says("^anyshmem: PE 2: is in no wait of the library", times=1)
    ends_with_root(job, f"PE 2, {FREE}" if "barrier" in words else f"PE [01] waits .*PE 2, {FREE}")


@case("0 +cpu", "2 +cpu", "0 proxied +cpu", "2 return +cpu", "2 return proxied +cpu")
def a_stopped_pe_is_named_and_the_job_ends(job: Job, words: str) -> None:
    pe = int(words.split()[0])
    os.kill(start_late(job, f"host barrier {words}", timeout=job.seconds(2))[pe], signal.SIGSTOP)
    require(job.statuses(within=30) != [0], "the job has succeeded")
    job.says(f"{ROOT}PE {pe}, which has not answered", times=1)


@case("misuse kernel wait", "misuse host barrier proxied +cpu")
def a_failure_is_the_root_of_the_waits_that_it_ends(job: Job, words: str) -> None:
    start_late(job, words)
    time.sleep(float(job.seconds(1)))  # A PE says that it is ready before it begins to wait.
    job.cue()
    job.ends_with(OWN_FAILURE, within=20)
    job.says("^anyshmem: PE [01]: rocshmem_.*: still waiting", times=2)
    ends_with_root(job, "PE 2 has failed: rocshmem_long_p: PE 77 is out of range")


@case("", "return +cpu")
def a_wrong_argument_gives_its_line(job: Job, words: str) -> None:
    job.start_alone("wrong_pe", settings(words))
    job.ends_with(0 if "return" in words else OWN_FAILURE)
    job.says(f"^anyshmem: PE 0: rocshmem_long_p: PE 77 is out of range 0 to 0 {place(job)}$")


@case(
    "test host",
    "test host sleepy +cpu",
    "test_any host +cpu",
    "fetch host proxied +cpu",
    "swap host +cpu",
    "test kernel crowd",
    "signal_fetch kernel",
    "fetch kernel",
    "compare_swap kernel chaos",
)
def a_loop_of_the_program_reports_itself_and_never_times_out(job: Job, words: str) -> None:
    job.launch(2, f"own_loop {words}", settings(words, timeout=job.seconds(1)))
    job.await_lines(f"{ROOT}PE 0 waits .*PE 1, {FREE}", within=20)
    job.cue()
    job.ends_with(0)
    call = words.split()[0]
    job.says(
        rf"^anyshmem: PE 0: rocshmem_\w*{call}: .* it is 7, .* loop of its own.* \[tangles\.hpp:",
        times=1,
    )


@case("host barrier +cpu", "kernel barrier")
def a_loop_of_the_program_can_be_the_root_of_a_timeout(job: Job, words: str) -> None:
    job.launch(2, f"own_loop {words}", settings(words, timeout=job.seconds(1)))
    job.ends_with(OWN_FAILURE, within=20)
    last = job.lines("^anyshmem: ")[-1]
    require(re.search(f"{ROOT}PE 0 waits in rocshmem_long_test", last) is not None, "another root")


@case("works +cpu", "counts +cpu", "succeeds +cpu", "counts kernel", "succeeds kernel")
def a_healthy_loop_draws_no_word(job: Job, words: str) -> None:
    job.start_alone(f"healthy_loop {words}", settings(words, stall_report="0.4"))
    job.ends_with(0)
    job.says("anyshmem", times=0)
