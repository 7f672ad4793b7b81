"""Compiles kernels against the device library ahead of time, which needs no GPU."""

import re
import sys
from pathlib import Path
from typing import Any
from unittest import mock

import anyshmem
import anyshmem.triton as shmem
import pytest
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget

import kernels

TARGETS = {"cuda": GPUTarget("cuda", 90, 32), "gfx942": GPUTarget("hip", "gfx942", 64)}


@pytest.fixture(autouse=True)
def cache(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))


def libraries_for(target: str) -> list[Path]:
    return list(anyshmem.prefix().glob(f"lib/*_device_{target}.bc"))


def compiled(kernel: Any, types: str, target: str = "cuda", **options: Any) -> Any:
    if not libraries_for(target):
        pytest.skip(f"needs the device library for {target}")
    signature = dict(zip(kernel.arg_names, types.split(), strict=True))
    return triton.compile(triton.compiler.ASTSource(kernel, signature), TARGETS[target], options)


@pytest.mark.parametrize(
    ("name", "types", "options", "target"),
    [
        ("pass_on", "*i16 *i16 *i16 *i16 *i64 i32 i32 i32", {}, "cuda"),
        ("apply_atomics", "*i32 *i32 *i32", {"num_warps": 32}, "cuda"),
        ("await_numbers", "*fp64 *i8 *u64 *i64", {}, "gfx942"),
        ("put_one", "*bf16 *bf16 i64", {"debug": True}, "cuda"),
        ("put_one", "*bf16 *bf16 i64", {"debug": True}, "gfx942"),
    ],
)
def test_a_kernel_is_whole_and_shows_its_state(
    name: str, types: str, options: dict[str, Any], target: str
) -> None:
    kernel = compiled(getattr(kernels, name), types, target, **options)
    assert not re.findall(r"^declare .*@(?!llvm\.)(.*)", kernel.asm["llir"], re.M)
    assert b"anyshmem_state\0" in kernel.kernel
    # Otherwise the compiler would take the state's first value for its only one.
    assert re.search(r"^@anyshmem_state = (?!internal).*externally_init", kernel.asm["llir"], re.M)
    if target == "cuda":
        assert not re.findall(r"^\s*\.shared .*", kernel.asm["ptx"], re.M)


@triton.jit
def without_calls(values: tl.tensor) -> None:
    tl.store(values, tl.erf(tl.load(values)))


def test_other_kernels_get_none_of_the_library() -> None:
    assert b"anyshmem_state" not in compiled(without_calls, "*fp32").kernel


@tl.core.extern
def rocshmem_putmem_wg(dest: Any, source: Any, size: Any, pe: Any, _semantic: Any = None) -> Any:
    """Declared as rocSHMEM's clients do: with integers for pointers, and a result."""
    symbols = {(tl.int64, tl.int64, tl.int64, tl.int32): ("rocshmem_putmem_wg", tl.int32)}
    arguments = [dest, source, size, pe]
    return tl.core.extern_elementwise("", "", arguments, symbols, False, _semantic=_semantic)


@triton.jit
def by_rocshmems_name(dest: tl.tensor, source: tl.tensor, size: tl.tensor) -> None:
    rocshmem_putmem_wg(dest.to(tl.int64), source.to(tl.int64), size, 1)


@pytest.mark.parametrize("target", TARGETS)
def test_a_kernel_can_name_the_library_itself(target: str) -> None:
    libraries = [("rocshmem", str(path)) for path in libraries_for(target)]
    kernel = compiled(by_rocshmems_name, "*i8 *i8 i64", target, extern_libs=dict(libraries))
    assert not re.findall(r"^declare .*@(?!llvm\.)(.*)", kernel.asm["llir"], re.M)
    assert b"anyshmem_state\0" in kernel.kernel


@triton.jit
def with_a_block(signal: tl.tensor) -> None:
    shmem.signal(signal + tl.arange(0, 4), 1, 0)


@triton.jit
def with_no_comparison(signal: tl.tensor) -> None:
    shmem.signal_wait(signal, "=", 1)


@pytest.mark.parametrize(
    ("kernel", "types", "message"),
    [
        (kernels.put_one, "*i32 *fp32 i32", "put: dest points at int32, but source at fp32"),
        (kernels.put_one, "i64 *i32 i32", "put: dest is int64, but must be a pointer"),
        (kernels.put_one, "*i32 *i32 fp32", "put: pe is fp32, but must be an integer"),
        (kernels.raise_own, "*i32", "signal: signal points at int32"),
        (kernels.take_ticket, "*fp32 *fp32", "atomic_fetch_add: target points at fp32"),
        (with_a_block, "*i64", "signal: signal is a block"),
        (with_no_comparison, "*i64", "signal_wait: cmp is '='"),
    ],
    ids=range(7),
)
def test_a_wrong_argument_is_named(kernel: Any, types: str, message: str) -> None:
    with pytest.raises(triton.CompilationError) as caught:
        compiled(kernel, types)
    cause: BaseException = caught.value
    while cause.__cause__ is not None:
        cause = cause.__cause__
    assert message in str(cause)


def test_a_program_of_several_work_groups_is_refused() -> None:
    with pytest.raises(anyshmem.Error, match="num_ctas=1"):
        compiled(kernels.take_ticket, "*i64 *i64", num_ctas=2)


def test_a_module_gets_the_state_once_in_each_job(monkeypatch: pytest.MonkeyPatch) -> None:
    events: list[object] = []
    gpu = mock.Mock()
    gpu.get_current_target.return_value = TARGETS["cuda"]
    gpu.utils.get_device_properties.return_value = {"max_shared_mem": 1 << 16}
    gpu.utils.load_binary.return_value = ("module", "function", 32, 0, 1024)
    gpu.launcher_cls.return_value = lambda *arguments: events.append("launch")
    monkeypatch.setattr(triton.runtime.driver, "_active", gpu)
    monkeypatch.setattr(sys.modules["anyshmem._core"], "module_init", events.append)

    compiled(kernels.await_one, "*i64")
    launch = compiled(kernels.await_one, "*i64")[(1, 1, 1)]  # This one is from the cache.
    for _ in range(2):
        with pytest.raises(anyshmem.Error, match="await_one: launched before anyshmem.init"):
            launch(0)
        anyshmem.init()
        launch(0)
        launch(0)
        anyshmem.finalize()
    assert events == ["module", "launch", "launch"] * 2
