"""Has Triton link the device library into the kernels that call it, and gives them the job.

Triton's hooks can neither add a library nor stop a launch, so two of its methods are wrapped.
Kernels that make no call of ours compile, are cached and launch as before.
"""

import dataclasses
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import triton
from triton.backends import backends
from triton.compiler import CompiledKernel

from . import _core
from ._installation import prefix

SYMBOL_PREFIX = "anyshmem_triton_"


def library_for(architecture: str, checked: bool) -> Path:
    """The architecture is Triton's, such as sm90 or gfx942."""
    name = "cuda" if architecture.startswith("sm") else architecture
    plain = "libanyshmem_device" if name == "cuda" else "librocshmem_device"
    path = prefix() / "lib" / f"{'libanyshmem_checked' if checked else plain}_{name}.bc"
    if not path.exists():
        raise _core.Error(
            f"triton: this build has no {path.name}; "
            f"build anyshmem with clang 17 or later and -DANYSHMEM_BITCODE={name}"
        )
    return path


def digest() -> str:
    """Covers all that goes into a kernel and that Triton's cache does not know of."""
    files = [*(prefix() / "lib").glob("*.bc"), *prefix().glob("*triton*.py")]
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()


def _link_on_demand(add_stages: Callable[..., None]) -> Callable[..., None]:
    def wrapper(backend: Any, stages: dict[str, Any], options: Any, *rest: Any) -> None:
        add_stages(backend, stages, options, *rest)
        lower_alone = stages.get("llir")

        def lower(module: Any, metadata: dict[str, Any]) -> Any:
            assert lower_alone is not None
            if SYMBOL_PREFIX not in str(module):
                return lower_alone(module, metadata)
            # AMD's back end links a library only if its name is part of an undefined symbol's.
            ours = (SYMBOL_PREFIX, str(library_for(options.arch, bool(options.debug))))
            linked = dataclasses.replace(options, extern_libs=(*options.extern_libs, ours))
            linked_stages: dict[str, Any] = {}
            add_stages(backend, linked_stages, linked, *rest)
            result = linked_stages["llir"](module, metadata)
            # Either would break the rule that one whole work-group makes each call.
            if options.num_ctas != 1 or metadata["num_warps"] != options.num_warps:
                raise _core.Error(
                    "triton: a kernel with calls of anyshmem needs num_ctas=1 and no "
                    "warp specialization"
                )
            return result

        if lower_alone is not None:
            stages["llir"] = lower

    return wrapper


class _Launcher:
    """Stands in for a kernel's launcher, and first gives its module the state of each new job."""

    def __init__(self, kernel: Any) -> None:
        self._launch, self._module, self._name = kernel._run, kernel.module, kernel.name
        self._job = -1

    def __getattr__(self, name: str) -> Any:
        return getattr(self._launch, name)

    def prepare(self) -> None:
        job = _core._job_serial()
        if job == 0:
            raise _core.Error(f"{self._name}: launched before anyshmem.init() or after finalize()")
        _core.module_init(self._module)
        self._job = job

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if _core._job_serial() != self._job:
            self.prepare()
        return self._launch(*arguments, **keywords)


def _prepare_on_load(init_handles: Callable[[Any], None]) -> Callable[[Any], None]:
    def wrapper(kernel: Any) -> None:
        if kernel.module is not None:
            return
        init_handles(kernel)
        # The binary tells, since a kernel from the cache has passed through no stage.
        if b"anyshmem_state\0" in kernel.kernel:
            kernel._run = _Launcher(kernel)

    return wrapper


def load(kernel: Any) -> None:
    """Does for a compiled kernel all that its first launch would do beforehand."""
    if isinstance(launcher := kernel.run, _Launcher):
        launcher.prepare()


def install() -> None:
    if tuple(map(int, triton.__version__.split(".")[:2])) < (3, 5):
        raise ImportError(f"anyshmem.triton needs Triton 3.5 or later, not {triton.__version__}")
    for name in backends.keys() & {"nvidia", "amd"}:
        compiler = backends[name].compiler
        compiler.add_stages = _link_on_demand(compiler.add_stages)
    CompiledKernel._init_handles = _prepare_on_load(CompiledKernel._init_handles)
