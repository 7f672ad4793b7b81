"""Memory, settings and other limits."""

import re

from cases import case, settings
from jobs import OWN_FAILURE, PEER_FAILURE, Job, require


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
    job.ends_with(PEER_FAILURE, PEER_FAILURE)  # The scenario exits so when init returns an error.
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
