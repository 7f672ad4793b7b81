"""Collectives on a team's channels that go wrong."""

from cases import RETURN, case, settings
from jobs import OWN_FAILURE, Job

USUAL = "sum reduce of 8 elements of float32"
MISMATCHES = {
    "size": (USUAL, "sum reduce of 1048576 elements of float32"),
    "dtype": (USUAL, "sum reduce of 8 elements of int32"),
    "unprepared": ("the preparation of the team's channels", "barrier"),
}


@case(*MISMATCHES, "dtype mixed")
def a_mismatch_on_channels_shows_both_sides(job: Job, words: str) -> None:
    job.launch(3, f"on_channels {words}", settings(words))
    job.ends_with(OWN_FAILURE)
    usual, odd = MISMATCHES[words.split()[0]]
    first, second = f"PE [01] is in {usual}", f"PE 2 is in {odd}"
    job.says(f"^anyshmem: PE .*mismatch: ({first}, but {second}|{second}, but {first})")


@case("", "large", "mixed")
def a_teams_timeout_names_the_absent_member(job: Job, words: str) -> None:
    job.launch(3, f"on_channels absent {words}", settings(words))
    job.ends_with(OWN_FAILURE)
    job.says(
        r"^anyshmem: PE .*timed out after 0.5 s \(the team's timeout\) waiting for PE 2, which"
    )


@case()
def two_streams_in_one_team_are_named(job: Job, _: str) -> None:
    job.launch(2, "on_channels streams")
    job.ends_with(OWN_FAILURE)
    job.says("^anyshmem: PE 0: .*another thread, work-group or stream of this PE")


COUNTS = {
    "overflow": "the count from PE 2 is 2 rows, but must be from 0 to 1, .* of dest",
    "negative": "the count for PE 2 is -1 rows, but must be from 0 to 2, .* of source",
}


@case(*COUNTS)
def a_count_that_does_not_fit_is_named(job: Job, words: str) -> None:
    job.launch(3, f"on_channels {words}")
    job.ends_with(OWN_FAILURE)
    job.says(f"^anyshmem: PE 2: .*{COUNTS[words]}")


@case()
def scratch_beyond_the_limit_is_refused_and_comes_back(job: Job, _: str) -> None:
    job.launch(2, "exhaust_channels", RETURN)
    job.ends_with(0)
    job.says(r"^(3\d|40) teams: .*the channels of \1 teams fill the 62 MiB", times=4)
