"""PEs that die, exit or never arrive."""

import os
import random
import signal
import time

from cases import case, settings, start_late
from jobs import OWN_FAILURE, PEER_FAILURE, Job, require


@case(
    "kill host barrier",
    "kill kernel wait",
    "kill kernel barrier by_id",
    "kill kernel poll by_id",
    "kill stream wait chaos by_id",
    "abort kernel wait",
    "exit host wait by_id",
    "exit busy kernel wait",
)
def survivors_name_a_dead_peer_within_two_seconds(job: Job, words: str) -> None:
    processes = start_late(job, words)
    os.kill(processes[2], signal.SIGKILL) if "kill" in words else job.cue()
    job.await_lines("^anyshmem: PE [01]: PE 2 has died", times=2, within=2)
    status = {"kill": -signal.SIGKILL, "abort": -signal.SIGABRT, "exit": OWN_FAILURE}[
        words.split()[0]
    ]
    if "by_id" in words:
        job.ends_with(PEER_FAILURE, PEER_FAILURE, status, within=5)
    else:
        job.ends_with(128 - status if status < 0 else status, within=5)
    job.says("^anyshmem: PE 2: exit: status 0, without finalize", times=int(status > 0))
    job.says("^anyshmem: PE [01]: .*(: still waiting|is in no wait)", times=2)
    job.says("^anyshmem: PE", times=4 + int(status > 0))
    job.says("^anyshmem: likeliest root: PE 2 has died", times=1)


@case("+cpu")
def a_job_in_which_no_pe_finalizes_says_so(job: Job, _: str) -> None:
    job.launch(3, "no_finalize")
    require(job.statuses() in ([OWN_FAILURE], [PEER_FAILURE]), "the job has not failed")
    job.says("^anyshmem: PE .: exit: status 0, without finalize")


@case("+cpu")
def a_lone_pe_and_a_forked_child_need_not_finalize(job: Job, _: str) -> None:
    job.start_alone("no_finalize")
    # A child has its parent's blocks, but not the threads that hold them.
    job.launch(2, "no_finalize child", {"LSAN_OPTIONS": "detect_leaks=0"})
    job.ends_with(0, 0)
    job.says("anyshmem", times=0)


@case("host wait by_id", "kernel barrier by_id", "kernel wait", "kernel wait mps")
def an_exit_with_an_error_ends_the_kernels_that_would_hold_it_up(job: Job, words: str) -> None:
    start_late(job, f"exit_3 busy {words}")
    job.cue()
    job.await_lines("^anyshmem: PE [01]: PE 2 has failed: exit: status 3, ", times=2, within=2)
    job.ends_with(*([PEER_FAILURE, PEER_FAILURE, 3] if "by_id" in words else [3]), within=5)
    job.says("^anyshmem: PE .: .*: still waiting", times=3)
    job.says("^anyshmem: PE", times=6)


@case("busy +cpu", "exit_3 +cpu", "proxied +cpu")
def a_static_destructor_may_make_calls_and_finalize(job: Job, words: str) -> None:
    job.launch(2, f"finalize_in_exit {words}", settings(words))
    job.ends_with(3 if "exit_3" in words else 0)
    job.says("^PE . error: anyshmem: PE .: rocshmem_malloc: out of memory: 1 EiB", times=4)
    job.says("^anyshmem: PE", times=4)


@case("kernel wait proxied", "host barrier mixed +cpu")
def a_death_ends_a_job_under_mpi(job: Job, words: str) -> None:
    os.kill(start_late(job, words)[2], signal.SIGKILL)
    job.ends_with(128 + signal.SIGKILL, within=15)
    job.says("PE 2 was killed")


@case("misuse kernel wait by_id")
def peers_repeat_the_cause_of_a_failure(job: Job, words: str) -> None:
    start_late(job, words)
    job.cue()
    job.ends_with(PEER_FAILURE, PEER_FAILURE, OWN_FAILURE, within=5)
    job.says("^anyshmem: PE [01]: PE 2 has failed: rocshmem_long_p: PE 77 is out", times=2)


@case(
    "host barrier",
    "kernel wait by_id",
    "kernel poll by_id",
    "stream barrier by_id",
    "kernel barrier chaos by_id",
)
def survivors_go_on_in_a_smaller_job(job: Job, words: str) -> None:
    job.make_id()
    os.kill(start_late(job, f"{words} return", "survive")[2], signal.SIGKILL)
    job.await_lines("^PE [01] error: anyshmem: PE [01]: PE 2 has died", times=2, within=2)
    job.ends_with(*([0, 0, -signal.SIGKILL] if "by_id" in words else [128 + signal.SIGKILL]))
    job.says("has survived", times=2)


@case("+cpu")
def a_pe_that_never_arrives_is_named(job: Job, _: str) -> None:
    times = settings("", stall_report=job.seconds(1), init_timeout=job.seconds(1.5))
    job.start_by_id(3, "late", times, absent=1)
    job.ends_with(PEER_FAILURE, PEER_FAILURE, within=10)
    job.says("^anyshmem: PE [02]: rocshmem_init_attr: PE 1 did not arrive at init within", times=2)
    job.says(r"rocshmem_init_attr: still waiting after \S+ s for PE 1, which has not arr", times=1)


@case(
    "global_exit_5 kernel wait",
    "global_exit_0 host barrier",
    "global_exit_5 host wait reading by_id",
    "global_exit_5 kernel wait reading by_id",
    "global_exit_5 kernel poll by_id",
    "global_exit_5 busy kernel wait mps",
    "global_exit_5 kernel wait proxied",
    "global_exit_0 host barrier mixed",
)
def a_global_exit_ends_every_pe_with_its_status(job: Job, words: str) -> None:
    start_late(job, words)
    time.sleep(0.3)
    job.cue()
    status = 5 if "global_exit_5" in words else 0
    job.ends_with(*[status] * len(job.processes), within=8)
    job.says("^anyshmem: PE|error$", times=0)
    job.says("^unflushed words", times=3)


@case("host", "kernel")
def a_global_exit_does_not_wait_for_a_thread_that_reads_a_pipe(job: Job, words: str) -> None:
    start_late(job, f"global_exit_5 {words} wait piping by_id")
    time.sleep(0.3)
    job.cue()
    job.ends_with(5, 5, 5, within=10)
    job.says("^unflushed words", times=3)


@case("", "proxied +cpu")
def all_pes_may_call_global_exit(job: Job, words: str) -> None:
    job.launch(3, "all_exit", settings(words))
    job.ends_with(5)
    job.says("^anyshmem: PE", times=0)


@case("host barrier +cpu", "kernel wait", "kernel poll mps", "kernel barrier proxied")
def ctrl_c_ends_the_job(job: Job, words: str) -> None:
    start_late(job, words)
    time.sleep(0.3)
    job.processes[0].send_signal(signal.SIGINT)
    job.ends_with(128 + signal.SIGINT, within=10)
    job.says("no error", times=0)  # No PE went on as if its wait were over.


@case(*(f"{seed} +cpu" + (" +heavy" if seed >= 8 else "") for seed in range(100)))
def a_kill_at_a_random_moment_hangs_nobody(job: Job, seed: str) -> None:
    draw = random.Random(int(seed))
    words = " ".join(word for word in ("by_id", "return", "chaos") if draw.random() < 0.5)
    # A PE that is killed between two jobs is one that never arrives.
    processes = start_late(job, words, "churn", init_timeout=job.seconds(2))
    victim = draw.randrange(3)
    time.sleep(draw.uniform(0, 0.1))
    os.kill(processes[victim], signal.SIGKILL)
    statuses = job.statuses(within=10)
    job.says(f"PE [^{victim}] has died", times=0)
    if "by_id" not in words:
        require(statuses == [128 + signal.SIGKILL], f"the launcher's status is {statuses}")
        job.says(f"PE {victim} was killed")
        return
    del statuses[victim]
    allowed = {0, PEER_FAILURE} if "return" in words else {PEER_FAILURE}
    require(set(statuses) <= allowed, f"the survivors' statuses are {statuses}")
    for pe in {0, 1, 2} - {victim}:
        job.says(f"^anyshmem: PE {pe}: (?!is in no wait|.*still waiting)", times=1)
