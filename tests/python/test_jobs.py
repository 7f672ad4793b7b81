"""Whole jobs: how they start and end. The tests within a job are in spmd/."""

import ast
import re
import shutil
import sys

import anyshmem
import numpy as np
import pytest
from launching import HERE, passes_in, run, torchrun

RUN = str(anyshmem.prefix() / "bin" / "anyshmem-run")
SPMD = ["-m", "pytest", "-xq", str(HERE / "spmd")]
NO_FRAMEWORKS = ["-k", "not frameworks"]

needs_mpi = pytest.mark.skipif(
    not shutil.which("mpirun") or not list(anyshmem.prefix().glob("lib/*mpi*")), reason="needs MPI"
)
needs_nvidia = pytest.mark.skipif(anyshmem.DEVICE != "cuda", reason="needs an NVIDIA GPU")
needs_bitcode = pytest.mark.skipif(
    anyshmem.DEVICE == "cpu" or not list(anyshmem.prefix().glob("lib/*.bc")),
    reason="needs a GPU and the device library",
)


def python_on(pes: int) -> list[object]:
    return [RUN, "-n", pes, sys.executable]


@pytest.mark.parametrize(
    ("pes", "options", "settings"),
    [
        pytest.param(1, NO_FRAMEWORKS, {}, id="alone"),
        pytest.param(3, NO_FRAMEWORKS, {}, id="direct"),
        pytest.param(3, NO_FRAMEWORKS, {"ANYSHMEM_PES_PER_NODE": "2"}, id="mixed", marks=needs_mpi),
        pytest.param(2, ["-k", "frameworks"], {}, id="frameworks"),
    ],
)
def test_every_pe_passes_its_tests(pes: int, options: list[str], settings: dict[str, str]) -> None:
    lines = run(*python_on(pes), *SPMD, *options, status=0, **settings)
    if options != NO_FRAMEWORKS and passes_in(lines) == 0:
        pytest.skip("needs PyTorch or CuPy")
    assert passes_in(lines) == pes, lines


def test_init_under_our_launcher_and_under_none() -> None:
    meet = [HERE / "programs/meet.py", "launcher"]
    assert run(sys.executable, *meet) == ["PE 0 of 1"] * 2
    assert run(*python_on(2), *meet) == ["PE 0 of 2"] * 2 + ["PE 1 of 2"] * 2


@pytest.mark.parametrize(("way", "processes", "jobs"), [("launcher", 2, 2), ("group", 3, 1)])
def test_init_under_torchrun(way: str, processes: int, jobs: int) -> None:
    pytest.importorskip("torch")
    lines = torchrun(processes, HERE / "programs/meet.py", way)
    assert [line for line in lines if line.startswith("PE")] == sorted(
        ["PE 0 of 2", "PE 1 of 2"] * jobs
    )


@needs_mpi
def test_init_from_mpi4py_communicators() -> None:
    pytest.importorskip("mpi4py")
    mpirun = ["mpirun", "-n", 3, sys.executable, HERE / "programs/meet.py", "communicator"]
    lines = run(
        *mpirun,
        OMPI_ALLOW_RUN_AS_ROOT="1",
        OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
        OMPI_MCA_rmaps_base_oversubscribe="1",
    )
    assert lines == ["PE 0 of 1", "PE 0 of 2", "PE 1 of 2"]


@needs_mpi
def test_mpi4py_under_our_launcher_is_refused() -> None:
    pytest.importorskip("mpi4py")
    program = "import mpi4py.MPI, anyshmem as a\ntry: a.init()\nexcept a.Error as e: print(e)"
    lines = run(*python_on(2), "-c", program)
    assert len(lines) == 2 and all(line.endswith("with mpirun or srun") for line in lines)


def test_a_nested_init_gets_no_other_job() -> None:
    assert run(*python_on(4), HERE / "programs/nest.py") == ["False"] * 4


def test_a_job_that_no_pe_finalizes_fails() -> None:
    program = "import anyshmem as a; a.init(); a.barrier(stream='host')"
    with pytest.raises(AssertionError, match="exit: status 0, without finalize"):
        run(*python_on(2), "-c", program)


@pytest.mark.skipif(anyshmem.DEVICE != "cpu", reason="a GPU's runtime does not survive a fork")
def test_child_processes_are_alone() -> None:
    assert run(*python_on(2), HERE / "programs/children.py") == ["2", "2"]


def test_a_timeout_names_the_line_of_the_call() -> None:
    program = """import anyshmem as a
a.init()
try: a.wait_until(a.zeros(1, "int64"), "==", 1)
except a.Error as error: print(error)"""
    [line] = run(sys.executable, "-c", program, ANYSHMEM_TIMEOUT="0.2")
    assert "timed out" in line and "[<string>:3]" in line


def test_ctrl_c_interrupts_blocking_calls() -> None:
    assert run(sys.executable, HERE / "programs/interrupt.py") == ["interrupted"] * 3


def test_a_running_call_keeps_the_job_and_the_heap_to_itself() -> None:
    assert run(*python_on(2), HERE / "programs/reenter.py") == ["refused"] * 2


def test_daemon_threads_may_be_in_calls_at_exit() -> None:
    assert run(sys.executable, HERE / "programs/daemons.py") == ["done"]


def test_global_exit_keeps_what_was_printed() -> None:
    program = "import anyshmem as a; a.init(); print('why'); a.global_exit(3)"
    assert run(sys.executable, "-c", program, status=3) == ["why"]


def test_calls_before_init_are_exceptions() -> None:
    program = "import anyshmem as a\ntry: a.{}({})\nexcept a.Error as error: print(error)"
    for call in ("barrier", "dump_stats", "reset_stats", "module_init"):
        arguments = "0" if call == "module_init" else ""
        [line] = run(sys.executable, "-c", program.format(call, arguments))
        assert line.startswith(f"{call}: called before anyshmem.init")


def test_survivors_catch_a_death_and_start_again() -> None:
    command = [RUN, "--no-mps", "-n", 3, sys.executable, HERE / "programs/survive.py"]
    assert run(*command, status=9, ANYSHMEM_ON_ERROR="return") == ["PE 0 has 3", "PE 1 has 3"]


def test_an_exception_on_one_pe_ends_the_job() -> None:
    program = "import anyshmem as a; a.init(); assert a.my_pe() == 0; a.barrier(); a.synchronize()"
    assert (
        run(RUN, "--no-mps", "-n", 2, sys.executable, "-c", program + "; print(1)", status=1) == []
    )


def test_init_nests_and_views_outlive_the_job() -> None:
    with pytest.raises(ValueError, match="unique_id has 2 bytes"):
        anyshmem.init(unique_id=b"id", rank=0, size=1)
    anyshmem.init(host_heap=True)
    anyshmem.init()
    anyshmem.finalize()
    view, team = np.from_dlpack(anyshmem.zeros(1 << 16, "int32")), anyshmem.WORLD.split(0, 1, 1)
    view += 3
    anyshmem.finalize()
    assert not anyshmem.is_initialized()

    anyshmem.init()
    fresh = anyshmem.zeros(1 << 16, "int32")
    view += 1
    assert (view == 4).all() and anyshmem.test_all(fresh, "==", 0)
    with pytest.raises(ValueError, match="dest is not symmetric"):
        anyshmem.put(view, fresh, 0)
    with pytest.raises(ValueError, match="destroyed"):
        assert team and team.my_pe
    anyshmem.finalize()


def test_a_bad_setting_is_an_exception() -> None:
    program = "try: import anyshmem; anyshmem.init()\nexcept Exception as e: print(repr(e))"
    [line] = run(sys.executable, "-c", program, ANYSHMEM_DEVICE="tpu")
    assert re.match("ImportError.*ANYSHMEM_DEVICE is 'tpu'", line)
    [line] = run(sys.executable, "-c", program, ROCSHMEM_HEAP_SIZE="much")
    assert re.match("Error.*ROCSHMEM_HEAP_SIZE", line)


@needs_nvidia
@pytest.mark.parametrize("example", ["torch_extension/ring.py", "triton_signal.py"])
def test_example(example: str) -> None:
    pytest.importorskip("torch")
    lines = run(*python_on(2), anyshmem.prefix() / "examples/python" / example)
    assert [line[:8] for line in lines] == ["PE 0 got", "PE 1 got"]


@needs_bitcode
@pytest.mark.parametrize(
    ("pes", "settings"),
    [
        pytest.param(1, {"ANYSHMEM_ON_ERROR": "return"}, id="single"),
        pytest.param(3, {}, id="mapped"),
        pytest.param(2, {"ROCSHMEM_BACKEND": "ro"}, id="proxied", marks=needs_mpi),
    ],
)
def test_calls_from_triton(pes: int, settings: dict[str, str]) -> None:
    pytest.importorskip("torch")
    tests = HERE / "in_triton/test_launches.py"
    lines = run(*python_on(pes), "-m", "pytest", "-xq", tests, status=0, **settings)
    assert passes_in(lines) == pes, lines


@needs_bitcode
def test_the_product_from_triton_is_pytorchs() -> None:
    pytest.importorskip("torch")
    lines = run(*python_on(2), anyshmem.prefix() / "examples/python/triton_matmul.py")
    assert [line[:8] for line in lines] == ["PE 0 got", "PE 1 got"]


def test_the_stub_has_the_modules_names_and_parameters() -> None:
    def parameters(function: ast.FunctionDef) -> tuple[list[str], list[str]]:
        return [a.arg for a in function.args.args], [a.arg for a in function.args.kwonlyargs]

    module = sys.modules["anyshmem._core"]
    stub = ast.parse((anyshmem.prefix() / "_core.pyi").read_text())
    declared = {
        node.name: parameters(node) for node in stub.body if isinstance(node, ast.FunctionDef)
    }
    bound = {}
    for name, function in vars(module).items():
        if hasattr(function, "__nb_signature__"):
            [node] = ast.parse(f"def {function.__doc__.splitlines()[0]}: ...").body
            assert isinstance(node, ast.FunctionDef)
            bound[name] = parameters(node)
    assert declared == bound
    assert (anyshmem.prefix() / "py.typed").exists()
