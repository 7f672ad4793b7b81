"""Whole jobs of torch.distributed. The tests within a job are in in_torch/."""

import sys
from pathlib import Path

import anyshmem
import pytest
from launching import HERE, passes_in, run, run_ranks, torchrun

torch = pytest.importorskip("torch")


def test_every_rank_passes_its_tests() -> None:
    lines = torchrun(3, "-m", "pytest", "-xq", HERE / "in_torch")
    assert passes_in(lines) == 3


def test_the_backend_starts_in_each_way_and_needs_no_destroying() -> None:
    lines = torchrun(2, "-m", "in_torch.joining")
    ways = ["again", "beside gloo", "in the program's job"]
    assert [line for line in lines if "[Gloo]" not in line] == sorted(2 * [f"{w}: 3" for w in ways])


@pytest.fixture(scope="module")
def told(tmp_path_factory: pytest.TempPathFactory) -> list[list[str]]:
    return run_ranks([0, 0], tmp_path_factory.mktemp("job"), "-m", "in_torch.failing")


@pytest.mark.parametrize(
    ("case", "ranks", "phrases"),
    [
        ("size", [0, 1], ["PE 0", "PE 1", "4 elements of float32", "5 elements of float32"]),
        ("dtype", [0, 1], ["PE 0", "PE 1", "4 elements of float32", "4 elements of int32"]),
        ("absent", [0], ["timed out after 2 s", "for PE 1"]),
        ("silent", [0], ["rank 0: recv: timed out after 2 s for rank 1"]),
        ("unmade", [0], ["rank 0: making a process group: timed out after 0.2 s for rank 1"]),
        ("left_a_collective", [0], ["PE 1", "alltoall of 0 elements"]),
        ("left_a_receive", [0], ["rank 0: recv: rank 1 left the group"]),
        ("dead", [0], ["PE 1 has died"]),
    ],
)
def test_a_failure_names_the_rank(
    told: list[list[str]], case: str, ranks: list[int], phrases: list[str]
) -> None:
    for rank in ranks:
        message = "".join(line for line in told[rank] if line.startswith(f"{case}: "))
        assert all(phrase in message for phrase in phrases), told


def test_the_package_does_not_import_pytorch() -> None:
    program = "import anyshmem, sys; print('torch' in sys.modules)"
    assert run(sys.executable, "-c", program) == ["False"]


def test_the_example_gives_the_tokens_of_one_process(tmp_path: Path) -> None:
    transformers = pytest.importorskip("transformers")
    tokenizers = pytest.importorskip("tokenizers")
    # Two ranks cannot have whole groups of these heads. The weights are large enough that
    # attention decides the tokens.
    config = transformers.LlamaConfig(
        vocab_size=200,
        hidden_size=144,
        intermediate_size=101,
        num_hidden_layers=2,
        num_attention_heads=9,
        num_key_value_heads=3,
        initializer_range=0.2,
    )
    torch.manual_seed(0)
    transformers.LlamaForCausalLM(config).save_pretrained(tmp_path)
    words = tokenizers.Tokenizer(
        tokenizers.models.WordLevel({f"w{i}": i for i in range(200)}, "w0")
    )
    words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(tokenizer_object=words).save_pretrained(tmp_path)

    example = anyshmem.prefix() / "examples/python/tensor_parallel/generate.py"
    verdict, text = torchrun(
        2, example, "--model", tmp_path, "--prompt", "w5 w9 w77", "--tokens", 16
    )
    assert verdict == "2 ranks gave the same 16 tokens as one process"
    assert len(set(text.split())) > 8
