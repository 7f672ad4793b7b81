"""What must happen in each scenario. In those that wait, the job has 3 PEs and PE 2 is late."""

import os
import random
import re
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass

from jobs import OWN_FAILURE, PEER_FAILURE, Job, Settings, require

Check = Callable[[Job, str], None]


@dataclass(frozen=True)
class Case:
    name: str
    tags: frozenset[str]
    run: Callable[[Job], None]


CASES: list[Case] = []
PATHS: dict[str, Settings] = {
    "proxied": {"ROCSHMEM_BACKEND": "ro"},
    "mixed": {"ANYSHMEM_PES_PER_NODE": "2"},
    "chaos": {"ANYSHMEM_CHAOS": "1"},  # The proxy, without MPI.
}
RETURN = {"ANYSHMEM_ON_ERROR": "return"}


def case(*variants: str) -> Callable[[Check], None]:
    """Makes a case of each variant: words for the scenario and the check, and tags after a +."""

    def register(check: Check) -> None:
        def add(words: str, *tags: str) -> None:
            needs = {"mpi"} if re.search("proxied|mixed", words) else set()
            needs |= {"gpu", "alone"} if "mps" in words else set()
            name = f"{check.__name__}({words})"
            CASES.append(Case(name, frozenset({*tags, *needs}), lambda job: check(job, words)))

        for variant in variants or [""]:
            add(*map(str.strip, variant.split("+")))

    return register


def settings(words: str, **more: str) -> Settings:
    """Those that the words ask for, and more, named without their ANYSHMEM_."""
    chosen = {f"ANYSHMEM_{name.upper()}": value for name, value in more.items()}
    for word in words.split():
        chosen.update(RETURN if word == "return" else PATHS.get(word, {}))
    return chosen


def start_late(job: Job, words: str, scenario: str = "late", **more: str) -> dict[int, int]:
    if "by_id" in words:
        job.start_by_id(3, f"{scenario} {words}", settings(words, **more))
    else:
        job.launch(3, f"{scenario} {words}", settings(words, **more), mps="mps" in words)
    return job.await_ready(3)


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
    require(all(len(job.lines(f"^anyshmem: PE {pe}:")) <= 1 for pe in range(3)), "a PE said more")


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


MISMATCHES = {
    "malloc": ("malloc of 100 bytes", "malloc of 67108864 bytes"),
    "free": ("free of .* allocation 1", "free of .* allocation 2"),
    "kind": ("broadcast of 32 bytes from root 0", "barrier"),
    "count": ("broadcast of 32 bytes", "broadcast of 32000 bytes"),
    "large": ("broadcast of 3200000 bytes", "broadcast of 4000000 bytes"),
    "root": ("broadcast .* root 0", "broadcast .* root 1"),
    "finalize": ("barrier", "finalize"),
    "split": ("team split .* size 2", "team split .* size 1"),
    "operation": ("sum reduce of 3 elements", "max reduce of 3 elements"),
}


@case(
    *MISMATCHES,
    "kind kernel",
    "count kernel",
    "root kernel",
    "kind stream",
    "count stream",
    "large stream",
    "root stream mixed",
    "malloc return",
    "count kernel return",
    "malloc proxied +cpu",
    "finalize mixed",
    "count kernel mixed",
)
def a_mismatch_shows_both_sides(job: Job, words: str) -> None:
    job.launch(3, f"mismatch {words}", settings(words))
    job.ends_with(0 if "return" in words else OWN_FAILURE)
    usual, odd = MISMATCHES[words.split()[0]]
    first, second = f"PE [01] is in {usual}", f"PE 2 is in {odd}"
    both = f"mismatch: ({first}.*, but {second}|{second}.*, but {first})"
    job.says(f"^anyshmem: PE .*{both}")
    job.says(f"^PE . error: .*{both}", times=3 if "return" in words else 0)


@case()
def an_alltoallv_shows_both_counts(job: Job, _: str) -> None:
    job.launch(2, "mismatch pair")
    job.ends_with(OWN_FAILURE)
    job.says("^anyshmem: PE 1: .*mismatch: PE 1 expects 24 bytes, but PE 0 sends 16")


@case("host", "groups", "threads")
def a_second_caller_in_one_team_is_named(job: Job, words: str) -> None:
    job.launch(2, f"two_callers {words}")
    job.ends_with(OWN_FAILURE)
    job.says("^anyshmem: PE 0: rocshmem_barrier_all.*: another thread, work-group or stream of")


@case()
def an_alltoall_in_place_is_refused(job: Job, _: str) -> None:
    job.launch(2, "alltoall_in_place")
    job.ends_with(OWN_FAILURE)
    job.says("^anyshmem: PE .*rocshmem_ctx_long_alltoall: dest, .*, overlaps source")


FAULTS = {
    "pe": "PE 77 is out of range 0 to 0",
    "outside": r"16 bytes at 0x\w+: that is outside the symmetric heap",
    "overrun": r"16 bytes .* offset 504 of allocation 1 \(512 bytes\), so they run past its end",
    "source_overrun": "16 bytes .* offset 504 of allocation 1 .* past its end",
    "null_source": "a null pointer was given for 16 bytes",
    "negative": "the count is negative",
    "freed": r"offset 0 of allocation 2 \(80 bytes\), which has been freed",
    "misaligned": r"address 0x\w+4 is misaligned: it must be a multiple of 8",
    "comparison": "unknown comparison 77",
    "context": r"context 0x\w+ is invalid or has been destroyed",
    "finalized": "called before init, or after finalize",
    "double_free": "not the start of a live allocation: .* has been freed",
}
IN_KERNELS = [f"{fault} kernel" for fault in list(FAULTS)[:-2]]


@case(
    *(f"{fault} +cpu" for fault in FAULTS),
    "overrun +gpu",
    *IN_KERNELS,
    "finalized kernel +cpu",
    "pe kernel no_finalize",
)
def a_wrong_argument_gives_one_line(job: Job, words: str) -> None:
    job.start_alone(f"misuse {words}")
    job.ends_with(OWN_FAILURE)
    where = "work-group 3: " if "kernel" in words else ""
    job.says(rf"^anyshmem: PE 0: rocshmem_\w+: {where}.*{FAULTS[words.split()[0]]}")
    job.says("", times=1)


@case("pe", "freed +cpu", "double_free +cpu", "pe kernel")
def a_wrong_argument_can_return(job: Job, words: str) -> None:
    job.start_alone(f"misuse {words}", RETURN)
    job.ends_with(0)
    job.says(f"^PE 0 error: anyshmem: PE 0: .*{FAULTS[words.split()[0]]}")
    job.says(f"then reads {0 if 'kernel' in words else 5}")  # A kernel's fault fails the job.


@case("+cpu")
def a_split_that_fails_says_why(job: Job, _: str) -> None:
    job.start_alone("bad_splits")
    job.ends_with(OWN_FAILURE)
    for cause in (
        r"team 0x\w+ is invalid or has been destroyed",
        "start 0, stride 1 and size 0 make no team: the size must be at least 1",
        "start 0, stride 0 and size 2 make no team: a stride of 0 needs a size of 1",
        "start 0, stride 1 and size 2 make no team: the parent's PEs are 0 to 0",
    ):
        job.says(f"^anyshmem: PE 0: rocshmem_team_split_strided: {cause}")
    job.says("sum_reduce: the team is ROCSHMEM_TEAM_INVALID")
    job.says("", times=5)


@case()
def right_arguments_draw_no_word(job: Job, _: str) -> None:
    for scenario in ("misuse kernel", "divergent", "divergent stack"):
        job.start_alone(scenario)
    job.ends_with(0, 0, 0)
    job.says("anyshmem", times=0)


@case()
def a_call_before_init_is_refused(job: Job, _: str) -> None:
    job.start_alone("before_init")
    job.ends_with(OWN_FAILURE)
    job.says("^anyshmem: PE 0: rocshmem_malloc: called before init")


@case("leave", "dest", "source", "leave wave", "dest wave")
def threads_that_disagree_are_noticed(job: Job, words: str) -> None:
    job.start_alone(f"divergent {words}")
    job.ends_with(OWN_FAILURE)
    scope = "wave" if "wave" in words else "work-group"
    job.says(f"put_w.*: work-group 0: not all threads of the {scope} made this call", times=1)


@case("+gpu")
def a_host_dereference_is_explained(job: Job, _: str) -> None:
    job.start_alone("dereference")
    job.start_alone("dereference", settings("", heap="host"))
    job.ends_with(-signal.SIGSEGV, 0)
    job.says("^anyshmem: PE 0: host code dereferenced .* ANYSHMEM_HEAP=host", times=1)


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
    status = {"kill": -signal.SIGKILL, "abort": -signal.SIGABRT, "exit": 0}[words.split()[0]]
    if "by_id" in words:
        job.ends_with(PEER_FAILURE, PEER_FAILURE, status, within=5)
    else:
        job.ends_with(128 - status if status != 0 else PEER_FAILURE, within=5)
    job.says("^anyshmem: PE 2: exit: status 0, without finalize", times=int(status == 0))
    job.says("^anyshmem: PE", times=2 + int(status == 0))


@case("+cpu")
def a_job_in_which_no_pe_finalizes_says_so(job: Job, _: str) -> None:
    job.launch(3, "no_finalize")
    require(job.statuses() in ([0], [PEER_FAILURE]), "a PE was blamed for a failure")
    job.says("^anyshmem: PE .: exit: status 0, without finalize")


@case("+cpu")
def a_lone_pe_and_a_forked_child_need_not_finalize(job: Job, _: str) -> None:
    job.start_alone("no_finalize")
    job.launch(2, "no_finalize child")
    job.ends_with(0, 0)
    job.says("anyshmem", times=0)


@case("host wait by_id", "kernel barrier by_id", "kernel wait", "kernel wait mps")
def an_exit_with_an_error_ends_the_kernels_that_would_hold_it_up(job: Job, words: str) -> None:
    start_late(job, f"exit_3 busy {words}")
    job.cue()
    job.await_lines("^anyshmem: PE [01]: PE 2 has failed: exit: status 3, ", times=2, within=2)
    job.ends_with(*([PEER_FAILURE, PEER_FAILURE, 3] if "by_id" in words else [3]), within=5)
    job.says("^anyshmem: PE", times=3)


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


@case("64M", "0.0625g +cpu", "67108864 +cpu", "64MiB proxied +cpu")
def a_full_heap_gives_null_and_says_why(job: Job, words: str) -> None:
    job.launch(2, "exhaust_heap", {"ROCSHMEM_HEAP_SIZE": words.split()[0], **settings(words)})
    job.ends_with(0)
    why = "rocshmem_malloc: out of memory: 30 MiB asked for, with 40.* in use and a limit of 64 MiB"
    job.says(f"^anyshmem: PE [01]: {why}", times=2)
    job.says(f"^PE [01] error: .*{why}", times=2)


@case("+cpu")
def a_bad_setting_is_refused_and_an_unknown_one_draws_a_warning(job: Job, _: str) -> None:
    job.start_alone("misuse", settings("", timeout="soon"))
    job.start_alone("misuse", settings("", timout="5"))
    job.ends_with(OWN_FAILURE, 0)
    job.says('^anyshmem: PE 0: rocshmem_init: ANYSHMEM_TIMEOUT is "soon"')
    job.says("^anyshmem: PE 0: .*ANYSHMEM_TIMOUT.* nearest is ANYSHMEM_TIMEOUT")


@case("+cpu")
def pes_with_different_settings_say_which(job: Job, _: str) -> None:
    job.make_id()
    for pe, words in enumerate(("", "chaos")):
        job.start_alone("late", {**settings(words), "SCENARIO_PE": str(pe), "SCENARIO_PES": "2"})
    job.statuses()
    job.says("^anyshmem: PE .: rocshmem_init_attr: ANYSHMEM_CHAOS differs", times=2)


@case("+cpu")
def too_many_pes_are_refused_at_once(job: Job, _: str) -> None:
    job.start_alone("too_many_pes")
    job.ends_with(0, within=10)
    job.says("^PE 0 error: .*from 1 to 65536 PEs, not 65537")


@case("+cpu +heavy")
def one_team_too_many_is_refused(job: Job, _: str) -> None:
    job.start_alone("exhaust_teams")
    job.ends_with(0)
    job.says("rocshmem_team_split_strided: no room for another team", times=1)
    job.says(r"made \d{6} teams")


@case("200 +cpu +heavy", "200 mps", "200 chaos +cpu +heavy", "200 proxied +cpu")
def init_and_finalize_leak_nothing(job: Job, words: str) -> None:
    job.launch(2, f"cycles {words}", settings(words), mps="mps" in words)
    job.ends_with(0, within=120)
    # A new thread may make malloc reserve addresses for an arena; one window is 1 GiB or more.
    slack = {"descriptors": 0, "threads": 0, "addresses": 900 << 20, "malloc": 32 << 10}
    if "proxied" in words:
        slack["malloc"] = 256 << 10  # MPI keeps the buffers of its busiest moment.
    if job.setup.on_gpu:
        slack |= {"malloc": 1 << 20, "device": 16 << 20}
    for pe in range(2):
        early, late = (
            dict(re.findall(r"(\w+)=(\d+)", line)) for line in job.lines(f"PE {pe} uses")
        )
        for name, allowed in slack.items():
            growth = int(late[name]) - int(early[name])
            require(growth <= allowed, f"PE {pe} has leaked: {name} grew by {growth}")


@case("10 +cpu", "10 chaos +cpu")
def a_job_can_live_many_times(job: Job, words: str) -> None:
    job.launch(3, f"cycles {words}", settings(words))
    job.ends_with(0)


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
        job.says(f"^anyshmem: PE {pe}: ", times=1)
