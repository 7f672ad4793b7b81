"""Communication from Triton kernels.

A whole program makes each call, with scalar arguments, and the call acts once. A program's loads,
stores and calls are ordered as if one thread made them. Counts are in elements.
"""

from typing import Any

import triton
import triton.language as tl

from . import _triton_calls as _calls
from . import _triton_link as _link

_link.install()
_DIGEST = tl.constexpr(_link.digest())
_SET = tl.constexpr("set")


def load(kernel: Any, *arguments: Any, **keywords: Any) -> None:
    """Compiles and loads a kernel for these arguments, without launching it.

    Loading waits for running kernels. So a kernel must be loaded before one that waits for it runs.
    """
    compiled = kernel.warmup(*arguments, grid=(1,), **keywords)
    for each in compiled if isinstance(compiled, list) else [compiled]:  # An autotuner has several.
        _link.load(each)


@triton.jit
def my_pe() -> tl.tensor:
    return _calls.nullary(_DIGEST, "my_pe")


@triton.jit
def n_pes() -> tl.tensor:
    return _calls.nullary(_DIGEST, "n_pes")


@triton.jit
def peer(pointer: tl.tensor, pe: tl.tensor) -> tl.tensor:
    """A pointer to the PE's copy, or a null one if loads and stores cannot reach it."""
    return _calls.peer(_DIGEST, pointer, pe)


@triton.jit
def put(dest: tl.tensor, source: tl.tensor, count: tl.tensor, pe: tl.tensor) -> None:
    """Copies to the PE's dest. The source is free on return; quiet() completes the put."""
    _calls.transfer(_DIGEST, "put", dest, source, count, pe)


@triton.jit
def put_nbi(dest: tl.tensor, source: tl.tensor, count: tl.tensor, pe: tl.tensor) -> None:
    """A put whose source is in use until quiet()."""
    _calls.transfer(_DIGEST, "put_nbi", dest, source, count, pe)


@triton.jit
def get(dest: tl.tensor, source: tl.tensor, count: tl.tensor, pe: tl.tensor) -> None:
    """Copies from the PE's source."""
    _calls.transfer(_DIGEST, "get", dest, source, count, pe)


@triton.jit
def get_nbi(dest: tl.tensor, source: tl.tensor, count: tl.tensor, pe: tl.tensor) -> None:
    """A get whose data is there after quiet()."""
    _calls.transfer(_DIGEST, "get_nbi", dest, source, count, pe)


@triton.jit
def put_signal(
    dest: tl.tensor,
    source: tl.tensor,
    count: tl.tensor,
    signal: tl.tensor,
    value: tl.tensor,
    pe: tl.tensor,
    op: tl.constexpr = _SET,
) -> None:
    """A put, after whose data the PE's signal is set to the value, or has it added."""
    _calls.put_signal(_DIGEST, "put_signal", dest, source, count, signal, value, pe, op)


@triton.jit
def put_signal_nbi(
    dest: tl.tensor,
    source: tl.tensor,
    count: tl.tensor,
    signal: tl.tensor,
    value: tl.tensor,
    pe: tl.tensor,
    op: tl.constexpr = _SET,
) -> None:
    """The same, with a source that is in use until quiet()."""
    _calls.put_signal(_DIGEST, "put_signal_nbi", dest, source, count, signal, value, pe, op)


@triton.jit
def signal(signal: tl.tensor, value: tl.tensor, pe: tl.tensor, op: tl.constexpr = _SET) -> None:
    """Updates the PE's signal, after this program's earlier puts and stores to that PE."""
    _calls.signal(_DIGEST, signal, value, pe, op)


@triton.jit
def signal_fetch(signal: tl.tensor) -> tl.tensor:
    return _calls.signal_fetch(_DIGEST, signal)


@triton.jit
def signal_wait(signal: tl.tensor, cmp: tl.constexpr, value: tl.tensor) -> None:
    """Waits until this PE's signal compares as asked, unsigned."""
    _calls.wait(_DIGEST, "signal_wait", signal, cmp, value)


@triton.jit
def wait_until(variable: tl.tensor, cmp: tl.constexpr, value: tl.tensor) -> None:
    """Waits until this PE's variable compares as asked."""
    _calls.wait(_DIGEST, "wait_until", variable, cmp, value)


@triton.jit
def atomic_set(target: tl.tensor, value: tl.tensor, pe: tl.tensor) -> None:
    _calls.atomic(_DIGEST, "set", target, value, pe)


@triton.jit
def atomic_add(target: tl.tensor, value: tl.tensor, pe: tl.tensor) -> None:
    _calls.atomic(_DIGEST, "add", target, value, pe)


@triton.jit
def atomic_and(target: tl.tensor, value: tl.tensor, pe: tl.tensor) -> None:
    _calls.atomic(_DIGEST, "and", target, value, pe)


@triton.jit
def atomic_or(target: tl.tensor, value: tl.tensor, pe: tl.tensor) -> None:
    _calls.atomic(_DIGEST, "or", target, value, pe)


@triton.jit
def atomic_xor(target: tl.tensor, value: tl.tensor, pe: tl.tensor) -> None:
    _calls.atomic(_DIGEST, "xor", target, value, pe)


@triton.jit
def atomic_fetch(target: tl.tensor, pe: tl.tensor) -> tl.tensor:
    return _calls.atomic(_DIGEST, "fetch", target, 0, pe)


@triton.jit
def atomic_swap(target: tl.tensor, value: tl.tensor, pe: tl.tensor) -> tl.tensor:
    return _calls.atomic(_DIGEST, "swap", target, value, pe)


@triton.jit
def atomic_fetch_add(target: tl.tensor, value: tl.tensor, pe: tl.tensor) -> tl.tensor:
    return _calls.atomic(_DIGEST, "fetch_add", target, value, pe)


@triton.jit
def atomic_fetch_and(target: tl.tensor, value: tl.tensor, pe: tl.tensor) -> tl.tensor:
    return _calls.atomic(_DIGEST, "fetch_and", target, value, pe)


@triton.jit
def atomic_fetch_or(target: tl.tensor, value: tl.tensor, pe: tl.tensor) -> tl.tensor:
    return _calls.atomic(_DIGEST, "fetch_or", target, value, pe)


@triton.jit
def atomic_fetch_xor(target: tl.tensor, value: tl.tensor, pe: tl.tensor) -> tl.tensor:
    return _calls.atomic(_DIGEST, "fetch_xor", target, value, pe)


@triton.jit
def atomic_compare_swap(
    target: tl.tensor, expected: tl.tensor, value: tl.tensor, pe: tl.tensor
) -> tl.tensor:
    return _calls.atomic(_DIGEST, "compare_swap", target, value, pe, expected)


@triton.jit
def fence() -> None:
    """Orders earlier puts, atomics and signals before later ones at each PE."""
    _calls.nullary(_DIGEST, "fence")


@triton.jit
def quiet() -> None:
    """Completes earlier puts, gets, atomics and signals."""
    _calls.nullary(_DIGEST, "quiet")


@triton.jit
def barrier() -> None:
    """A quiet, and a wait for all PEs. One program of each PE calls it."""
    _calls.nullary(_DIGEST, "barrier")
