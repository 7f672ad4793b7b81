"""Makes symmetric arrays from the ways in which Python's libraries spell shapes and types."""

import operator
from collections.abc import Iterable
from typing import SupportsIndex

from . import _core

Shape = SupportsIndex | Iterable[SupportsIndex]

# Python's own types, and NumPy's bool before version 2.
_ALIASES = {"int": "int64", "float": "float64", "complex": "complex128", "bool_": "bool"}


def _allocate(call: str, shape: Shape, dtype: object, zeroed: bool) -> _core.Array:
    extents = shape if isinstance(shape, Iterable) else [shape]
    name = dtype.__name__ if isinstance(dtype, type) else str(dtype).removeprefix("torch.")
    return _core._allocate(
        call, [operator.index(n) for n in extents], _ALIASES.get(name, name), zeroed
    )


def empty(shape: Shape, dtype: object = "float32") -> _core.Array:
    """A symmetric array. Collective. The dtype is a name, or NumPy's, CuPy's or PyTorch's."""
    return _allocate("empty", shape, dtype, zeroed=False)


def zeros(shape: Shape, dtype: object = "float32") -> _core.Array:
    """Like empty(). On return it is zero on every PE."""
    return _allocate("zeros", shape, dtype, zeroed=True)
