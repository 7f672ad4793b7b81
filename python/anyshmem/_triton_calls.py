"""Turns the arguments of anyshmem.triton into those of the device library, at compile time."""

from typing import Any

import triton.language as tl
from triton.language.core import builtin

from ._triton_link import SYMBOL_PREFIX

# The codes of the device library.
_COMPARISONS = {"==": 0, "!=": 1, ">": 2, ">=": 3, "<": 4, "<=": 5}
_SIGNAL_OPS = {"set": 0, "add": 1}
_ATOMIC_OPS = {
    "fetch": 0,
    "set": 1,
    "swap": 2,
    "add": 3,
    "and": 4,
    "or": 5,
    "xor": 6,
    "compare_swap": 7,
}

_SIGNALS = (tl.int64, tl.uint64)
_WIDE_INTEGERS = (tl.int32, tl.uint32, *_SIGNALS)
_WIDE = (*_WIDE_INTEGERS, tl.float32, tl.float64)
_WAITABLE = (tl.int8, tl.uint8, tl.int16, tl.uint16, *_WIDE)


def _plain(value: Any) -> Any:
    return value.value if isinstance(value, tl.constexpr) else value


def _bits_of(dtype: Any) -> Any:
    return tl.dtype(f"uint{dtype.primitive_bitwidth}")


def _bytes_of(dtype: Any) -> int:
    return max(int(dtype.primitive_bitwidth) // 8, 1)


class _Call:
    """One call of the library. Each conversion raises if its argument is not what it must be."""

    def __init__(self, name: Any, semantic: Any) -> None:
        self.name, self.semantic = _plain(name), semantic

    def scalar(self, argument: str, value: Any) -> Any:
        tensor = self.semantic.to_tensor(_plain(value))
        if tensor.type.is_block():
            raise TypeError(f"{self.name}: {argument} is a block, but must be a scalar")
        return tensor

    def integer(self, argument: str, value: Any, dtype: Any = tl.int32) -> Any:
        tensor = self.scalar(argument, value)
        if not tensor.dtype.is_int():
            raise TypeError(f"{self.name}: {argument} is {tensor.dtype}, but must be an integer")
        return self.semantic.cast(tensor, dtype)

    def address(self, argument: str, pointer: Any, dtypes: tuple[Any, ...] = ()) -> Any:
        tensor = self.scalar(argument, pointer)
        if not tensor.dtype.is_ptr():
            raise TypeError(f"{self.name}: {argument} is {tensor.dtype}, but must be a pointer")
        if dtypes and tensor.dtype.element_ty not in dtypes:
            raise TypeError(
                f"{self.name}: {argument} points at {tensor.dtype.element_ty}, "
                f"but must point at one of {', '.join(map(str, dtypes))}"
            )
        return self.semantic.cast(tensor, tl.int64)

    def element(self, argument: str, value: Any, dtype: Any) -> Any:
        """The value as a `dtype`, in the low bits of a word."""
        if dtype.is_int():
            typed = self.integer(argument, value, dtype)
        elif isinstance(_plain(value), float):  # Triton would round it to float32 first.
            typed = self.semantic.full([], _plain(value), dtype)
        else:
            typed = self.semantic.cast(self.scalar(argument, value), dtype)
        return self.semantic.cast(self.semantic.bitcast(typed, _bits_of(dtype)), tl.uint64)

    def code(self, argument: str, word: Any, codes: dict[str, int]) -> int:
        if _plain(word) not in codes:
            raise ValueError(
                f"{self.name}: {argument} is {_plain(word)!r}, but must be one of {list(codes)}"
            )
        return codes[_plain(word)]

    def span(self, dest: Any, source: Any, count: Any) -> list[Any]:
        """The two addresses and the number of bytes."""
        addresses = [self.address("dest", dest), self.address("source", source)]
        dtype, other = dest.dtype.element_ty, source.dtype.element_ty
        if dtype != other:
            raise TypeError(f"{self.name}: dest points at {dtype}, but source at {other}")
        elements = self.integer("count", count, tl.int64)
        # Like an empty mask, a count below zero moves nothing.
        elements = self.semantic.maximum(
            elements, self.integer("", 0, tl.int64), tl.PropagateNan.NONE
        )
        return [*addresses, self.semantic.mul(elements, _bytes_of(dtype), False)]

    def update(self, signal: Any, value: Any, op: Any) -> list[Any]:
        return [
            self.address("signal", signal, _SIGNALS),
            self.integer("value", value, tl.uint64),
            self.code("op", op, _SIGNAL_OPS),
        ]

    def emit(self, symbol: str, *arguments: Any, result: Any = tl.int32) -> Any:
        builder = self.semantic.builder
        handles = [self.semantic.to_tensor(argument).handle for argument in arguments]
        value = builder.create_extern_elementwise(
            "", "", SYMBOL_PREFIX + symbol, handles, result.to_ir(builder), False
        )
        return tl.tensor(value, result)


# Each of these takes the library's digest. Triton hashes the constants that a function names, so
# its cache then misses when the library changes.


@builtin
def nullary(digest: Any, name: Any, _semantic: Any = None) -> Any:
    call = _Call(name, _semantic)
    return call.emit(call.name)


@builtin
def peer(digest: Any, pointer: Any, pe: Any, _semantic: Any = None) -> Any:
    call = _Call("peer", _semantic)
    arguments = call.address("pointer", pointer), call.integer("pe", pe)
    return _semantic.cast(call.emit("peer", *arguments, result=tl.int64), pointer.dtype)


@builtin
def transfer(
    digest: Any, name: Any, dest: Any, source: Any, count: Any, pe: Any, _semantic: Any = None
) -> None:
    call = _Call(name, _semantic)
    verb = call.name.removesuffix("_nbi")
    call.emit(verb, *call.span(dest, source, count), call.integer("pe", pe), int(verb == call.name))


@builtin
def put_signal(
    digest: Any,
    name: Any,
    dest: Any,
    source: Any,
    count: Any,
    signal: Any,
    value: Any,
    pe: Any,
    op: Any,
    _semantic: Any = None,
) -> None:
    call = _Call(name, _semantic)
    arguments = call.span(dest, source, count) + call.update(signal, value, op)
    call.emit("put_signal", *arguments, call.integer("pe", pe), int(call.name == "put_signal"))


@builtin
def signal(digest: Any, signal: Any, value: Any, pe: Any, op: Any, _semantic: Any = None) -> None:
    call = _Call("signal", _semantic)
    call.emit("signal", *call.update(signal, value, op), call.integer("pe", pe))


@builtin
def signal_fetch(digest: Any, signal: Any, _semantic: Any = None) -> Any:
    call = _Call("signal_fetch", _semantic)
    address = call.address("signal", signal, _SIGNALS)
    return call.emit("signal_fetch", address, result=signal.dtype.element_ty)


@builtin
def wait(
    digest: Any, name: Any, variable: Any, cmp: Any, value: Any, _semantic: Any = None
) -> None:
    call = _Call(name, _semantic)
    is_signal = call.name == "signal_wait"
    address = call.address("variable", variable, _SIGNALS if is_signal else _WAITABLE)
    dtype = tl.uint64 if is_signal else variable.dtype.element_ty
    c_name = {"fp32": "float", "fp64": "double"}.get(dtype.name, dtype.name)
    arguments = call.code("cmp", cmp, _COMPARISONS), call.element("value", value, dtype)
    call.emit(f"wait_until_{c_name}", address, *arguments)


@builtin
def atomic(
    digest: Any,
    name: Any,
    target: Any,
    value: Any,
    pe: Any,
    expected: Any = 0,
    _semantic: Any = None,
) -> Any:
    call = _Call(f"atomic_{_plain(name)}", _semantic)
    op = _plain(name).removeprefix("fetch_")
    fetches = _plain(name) not in ("set", "add", "and", "or", "xor")
    dtypes = _WIDE if op in ("fetch", "set", "swap") else _WIDE_INTEGERS
    address, dtype = call.address("target", target, dtypes), target.dtype.element_ty
    old = call.emit(
        "atomic",
        *(_ATOMIC_OPS[op], _bytes_of(dtype), int(fetches), address),
        *(call.element("value", value, dtype), call.element("expected", expected, dtype)),
        call.integer("pe", pe),
        result=tl.uint64,
    )
    return _semantic.bitcast(_semantic.cast(old, _bits_of(dtype)), dtype)
