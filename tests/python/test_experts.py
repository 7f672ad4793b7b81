"""Whole jobs with anyshmem.deep_ep. The tests within a job are in in_experts/."""

import os
import re
import signal
import sys

import anyshmem
import pytest
from launching import HERE, PYTHONPATH, passes_in, run, run_ranks

pytest.importorskip("torch")


def test_every_rank_passes_its_tests(tmp_path):
    for lines in run_ranks([0] * 4, tmp_path, "-m", "pytest", "-xq", HERE / "in_experts"):
        assert passes_in(lines) == 1


@pytest.fixture(scope="module")
def told(tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    return run_ranks([0, -signal.SIGKILL, 0], folder, "-m", "in_experts.failing")


@pytest.mark.parametrize(
    ("case", "phrases"),
    [
        ("expert_in_decode", ["token 2 of rank 1 chooses expert 77"]),
        ("expert_in_prefill", ["token 2 of rank 1 chooses expert 77"]),
        ("hidden", ["the hidden size", "rank 1 has 256", "has 128"]),
        ("handle", ["the handle", "stale", "rank 1 has"]),
    ],
)
def test_a_failure_names_the_rank_and_the_value(told, case, phrases):
    for lines in told:
        message = "".join(line for line in lines if line.startswith(f"{case}: "))
        assert all(phrase in message for phrase in phrases), told


def test_after_a_failure_by_a_kill_the_others_mask_the_rank_and_decode_on(told):
    for lines in told[0], told[2]:
        masks = re.findall(r"step \d: (\[.*?\])", " ".join(lines))
        assert masks == ["[0, 0, 0]"] * 2 + ["[0, 1, 0]"] * 4
        assert any("rank 1 (PE 1) has died; dispatch and combine mask it" in s for s in lines)


def test_the_home_makes_it_deep_ep():
    [home] = run(anyshmem.prefix() / "bin/anyshmem-info", "--home", "deep_ep")
    program = (
        "import anyshmem.deep_ep as ours, deep_ep.buffer, deep_ep.utils\n"
        "print(*(getattr(deep_ep, name) is getattr(ours, name) for name in ours.__all__))\n"
        "print(deep_ep.utils.EventHandle is ours.EventHandle, deep_ep.buffer.Buffer is ours.Buffer)"
    )
    lines = run(sys.executable, "-c", program, PYTHONPATH=os.pathsep.join([home, PYTHONPATH]))
    assert " ".join(lines).split() == ["True"] * 7
