"""The symmetric buffers through which tensors are sent: each PE has a slot for each sender."""

import array
from typing import NamedTuple

import torch
from torch import Tensor

from . import _core
from ._arrays import empty, zeros

_ALL_SLOTS_BYTES = 4 << 20
_LEAST_SLOT_BYTES = 16 << 10

# An envelope names a dtype by its place in this list.
DTYPES = sorted({v for v in vars(torch).values() if isinstance(v, torch.dtype)}, key=str)


class Envelope(NamedTuple):
    """What precedes a message: the key of its group, its tag and what it holds."""

    key: int
    tag: int
    dtype: int
    elements: int


class _Slots:
    def __init__(self) -> None:
        self._me, self._n_pes = _core.my_pe(), _core.n_pes()
        self._slot_bytes = max(_ALL_SLOTS_BYTES // self._n_pes // 256 * 256, _LEAST_SLOT_BYTES)
        self._slots = empty((self._n_pes, self._slot_bytes), "uint8")
        # A sender signals the first of these at the receiver, and the receiver the second back.
        self._filled, self._emptied = zeros(self._n_pes, "uint64"), zeros(self._n_pes, "uint64")

    def pieces(self, data: Tensor) -> list[Tensor]:
        """Cuts bytes into pieces that fit a slot. There is always at least one."""
        return list(data.split(self._slot_bytes))

    def _fill(self, pe: int, piece: Tensor, value: int, stream: object) -> None:
        slot = self._slots[self._me][: len(piece)]
        _core.put_signal(slot, piece, self._filled[self._me], value, pe, stream=stream)

    def _empty(self, pe: int, piece: Tensor, value: int, stream: object) -> None:
        _core.get(piece, self._slots[pe][: len(piece)], self._me, stream=stream)
        _core.signal(self._emptied[self._me], value, pe, stream=stream)


class HostSlots(_Slots):
    """Slots that one host thread serves without ever waiting. Their signals count the pieces."""

    def __init__(self) -> None:
        super().__init__()
        self._envelopes = empty((self._n_pes, len(Envelope._fields)), "int64")
        self._closed = zeros(self._n_pes, "uint64")
        self._given, self._taken = [0] * self._n_pes, [0] * self._n_pes

    def has_room(self, pe: int) -> bool:
        return _core.test(self._emptied[pe], "==", self._given[pe], stream="host")

    def announce(self, pe: int, envelope: Envelope) -> None:
        _core.put(self._envelopes[self._me], array.array("q", envelope), pe, stream="host")
        _core.fence(stream="host")

    def give(self, pe: int, piece: Tensor) -> None:
        self._given[pe] += 1
        self._fill(pe, piece, self._given[pe], "host")

    def has_piece(self, pe: int) -> bool:
        return _core.test(self._filled[pe], ">", self._taken[pe], stream="host")

    def envelope(self, pe: int) -> Envelope:
        fields = array.array("q", [0] * len(Envelope._fields))
        _core.get(fields, self._envelopes[pe], self._me, stream="host")
        return Envelope(*fields)

    def take(self, pe: int, piece: Tensor) -> None:
        self._taken[pe] += 1
        self._empty(pe, piece, self._taken[pe], "host")

    def close(self, pe: int, key: int) -> None:
        """Tells a PE, after all the pieces so far, that this one has left a group."""
        _core.fence(stream="host")
        _core.signal(self._closed[self._me], key, pe, stream="host")

    def has_closed(self, pe: int, key: int) -> bool:
        return _core.test(self._closed[pe], "==", key, stream="host")


class GraphSlots(_Slots):
    """Slots that streams serve. A graph replays its values, so the signals return to zero."""

    def send(self, pe: int, data: Tensor, stream: object) -> None:
        for piece in self.pieces(data):
            _core.signal_wait(self._emptied[pe], "==", 0, stream=stream)
            _core.signal(self._emptied[pe], 1, self._me, stream=stream)
            _core.quiet(stream=stream)
            self._fill(pe, piece, 1, stream)

    def receive(self, pe: int, data: Tensor, stream: object) -> None:
        for piece in self.pieces(data):
            _core.signal_wait(self._filled[pe], "==", 1, stream=stream)
            _core.signal(self._filled[pe], 0, self._me, stream=stream)
            _core.quiet(stream=stream)
            self._empty(pe, piece, 0, stream)
