"""Programs with a bug: PEs that disagree, and wrong arguments."""

import signal

from cases import RETURN, case, settings
from jobs import OWN_FAILURE, Job

MISMATCHES = {
    "malloc": ("malloc of 100 bytes", "malloc of 67108864 bytes"),
    "free": ("free of .* allocation 1", "free of .* allocation 2"),
    "kind": ("broadcast of 32 bytes from root 0", "barrier"),
    "count": ("broadcast of 32 bytes", "broadcast of 32000 bytes"),
    "large": ("broadcast of 3200000 bytes", "broadcast of 4000000 bytes"),
    "root": ("broadcast .* root 0", "broadcast .* root 1"),
    "finalize": ("barrier", "finalize"),
    "split": ("team split into rows of 2", "team split into rows of 1"),
    "operation": ("sum reduce of 3 elements", "max reduce of 3 elements"),
    "tile": ("broadcast of a tile of 48 bytes", "broadcast of a tile of 48 bytes"),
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
    "tile mixed",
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
