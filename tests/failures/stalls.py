"""Waits that last: their reports and timeouts."""

import time

from cases import case, settings, start_late
from jobs import OWN_FAILURE, Job


def waiter(words: str) -> str:
    """The call and the work-group, as a report of the scenario `late` gives them."""
    if "kernel" in words:
        call = "rocshmem_barrier_all_wg" if "barrier" in words else "rocshmem_long_wait_until"
        return call + r": work-group \d"
    if "stream" in words:
        return r"[^:]*on.(a )?stream: work-group 0"
    return "rocshmem_barrier_all" if "barrier" in words else "rocshmem_long_wait_until"


def awaited(words: str) -> str:
    if "barrier" in words:
        return "for PE 2, which has not arrived"
    return r"for the value at offset 16 of allocation 1 \(512 bytes\) to be == 42; it is 7"


SIDES = [f"{side} {call}" for side in ("host", "kernel", "stream") for call in ("wait", "barrier")]


@case(
    *SIDES,
    "kernel wait chaos",
    "kernel wait proxied",
    "host barrier proxied",
    "kernel barrier mixed",
    "stream barrier proxied +cpu",
)
def a_stall_is_reported_once_and_the_job_goes_on(job: Job, words: str) -> None:
    start_late(job, words, stall_report=job.seconds(1))
    report = rf"^anyshmem: PE [01]: {waiter(words)}: still waiting after \S+ s {awaited(words)}"
    job.await_lines(report, times=2)
    time.sleep(0.3)
    job.cue()
    job.ends_with(0)
    job.says(report, times=2)
    if "kernel wait" in words:
        job.says(r"\d+ more threads are waiting", times=2)
    job.says("no error", times=3)


@case("two_threads +cpu")
def a_summary_counts_one_thread_in_the_singular(job: Job, words: str) -> None:
    start_late(job, words, stall_report=job.seconds(0.2))
    job.await_lines(r"\(1 more thread is waiting\)", within=10)
    job.cue()
    job.ends_with(0)


@case("team", "active_set", "team proxied +cpu", "active_set proxied +cpu")
def a_stall_in_a_subset_names_the_pe_by_its_number_in_the_job(job: Job, words: str) -> None:
    job.launch(3, f"late_in_subset {words}", settings(words, stall_report=job.seconds(0.5)))
    job.await_lines(r"PE 0: rocshmem_ctx_long_sum_\w+: still waiting .* for PE 2, which has not")
    job.cue()
    job.ends_with(0)


@case(*SIDES, "kernel wait mps", "kernel barrier proxied", "host wait mixed +cpu")
def a_timeout_fails_the_job(job: Job, words: str) -> None:
    start_late(job, words, timeout=job.seconds(2))
    job.ends_with(OWN_FAILURE, within=10)
    job.says(rf"^anyshmem: PE [01]: {waiter(words)}: timed out after .* waiting {awaited(words)}")
    job.says("no error", times=0)
    job.says(f"^anyshmem: PE [01]: {waiter(words)}: .* {awaited(words)}", times=2)
    job.says("^anyshmem: PE 2: is in no wait of the library", times=1)


@case("host", "kernel", "stream")
def a_dlopen_that_is_stuck_holds_up_no_report(job: Job, words: str) -> None:
    limits = settings(words, stall_report=job.seconds(1), timeout=job.seconds(2))
    job.start_alone(f"wait_beside_dlopen {words}", limits)
    job.ends_with(OWN_FAILURE, within=20)
    job.says("^anyshmem: PE 0: .*: still waiting after")
    job.says("^anyshmem: PE 0: .*: timed out after", times=1)


@case("host wait", "kernel wait", "kernel barrier", "stream wait chaos", "kernel wait proxied")
def a_timeout_can_return(job: Job, words: str) -> None:
    start_late(job, f"{words} return", timeout=job.seconds(2))
    job.await_lines(f"^PE [01] error: anyshmem: .*timed out .*{awaited(words)}", times=2, within=10)
    job.cue()
    job.ends_with(0, within=10)


@case()
def a_grid_that_waits_on_itself_is_explained(job: Job, _: str) -> None:
    job.start_alone("crowded", settings("", timeout="0.5"))
    job.ends_with(OWN_FAILURE, within=20)
    job.says(r"The grid has 100000 work-groups, but only (about )?\d+ can be resident", times=1)
