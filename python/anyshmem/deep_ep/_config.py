"""How the bytes that a caller asks for become the sizes of exchanges, and the other way round.

A hint is a static function, so it assumes nodes of eight ranks that push their tokens.
"""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

from .._installation import DEVICE
from ._checks import MAX_TOP_K, RUN

_NODE_RANKS = 8

_SPARE = RUN
"""The room for a token's routes and weights, in values."""

_LONG_ROW = 16384

_NORMAL_ROUND_TOKENS = 32 if DEVICE == "cpu" else 4096
_NORMAL_MOST_HIDDEN = 8192
"""Callers often give a round number of bytes, of which they get only what such a round needs."""

_NORMAL_MOST_BYTES = 960 << 20
"""Fewer rounds are quicker, but the buffer of a subgroup must fit in the 1 GiB that teams have."""


class Sizes(NamedTuple):
    """Fields of anyshmem_experts_options."""

    round_tokens: int
    hidden: int
    top_k: int
    whole_calls: bool


def _factor(ranks: int, top_k: int, sets: int, masks: bool) -> int:
    """The bytes for each value of a round's tokens, by the table in docs/experts-cpp.md.

    It allows for `masks` within one node only. Across nodes they take more.
    """
    near, far_nodes = min(ranks, _NODE_RANKS), (ranks - 1) // _NODE_RANKS
    rows = top_k + near + far_nodes if far_nodes or masks else max(top_k, near)
    return 2 * (sets * rows + far_nodes * (sets // 2 + top_k))


def _normal_factor(ranks: int) -> int:
    return _factor(ranks, min(ranks, MAX_TOP_K), sets=2, masks=False)


def _low_latency_factor(ranks: int) -> int:
    return _factor(ranks, MAX_TOP_K, sets=4, masks=True)


def _long_rows(size: int, factor: int) -> int:
    """Bytes tell only the product of tokens and hidden size. A round takes any such pair."""
    return max(-(-size // (_LONG_ROW * factor)), 1)


def normal_bytes(hidden: int, ranks: int) -> int:
    return min(_NORMAL_ROUND_TOKENS * (hidden + _SPARE) * _normal_factor(ranks), _NORMAL_MOST_BYTES)


def normal_sizes(size: int, ranks: int, beside: int, bytes_of: Callable[[Sizes], int]) -> Sizes:
    """Leaves room for the bytes that low-latency mode takes `beside` it."""
    room = max(_NORMAL_MOST_BYTES - beside, _NORMAL_MOST_BYTES // 4)
    size = min(size, room, normal_bytes(_NORMAL_MOST_HIDDEN, ranks))
    rows = _long_rows(size, _normal_factor(ranks))
    sizes = Sizes(rows, _LONG_ROW, min(ranks, MAX_TOP_K), whole_calls=True)
    # Smaller nodes need more bytes for each token. A slight excess is better than another round.
    fitting = int(rows * size * 1.03 / bytes_of(sizes))
    return sizes._replace(round_tokens=max(min(rows, fitting), 1))


def low_latency_bytes(tokens: int, hidden: int, ranks: int) -> int:
    return tokens * (hidden + _SPARE) * _low_latency_factor(ranks)


def low_latency_sizes(size: int, ranks: int) -> Sizes:
    rows = _long_rows(size, _low_latency_factor(ranks))
    return Sizes(rows, _LONG_ROW, MAX_TOP_K, whole_calls=False)


@dataclasses.dataclass
class Config:
    """Normal mode uses at most `num_sms` multiprocessors. DeepEP's other fields have no effect."""

    num_sms: int = 20
    num_max_nvl_chunked_send_tokens: int = 6
    num_max_nvl_chunked_recv_tokens: int = 256
    num_max_rdma_chunked_send_tokens: int = 6
    num_max_rdma_chunked_recv_tokens: int = 256

    def get_nvl_buffer_size_hint(self, hidden_bytes: int, num_ranks: int) -> int:
        return normal_bytes(-(-hidden_bytes // (2 * RUN)) * RUN, num_ranks)

    def get_rdma_buffer_size_hint(self, hidden_bytes: int, num_ranks: int) -> int:
        """The same buffers serve all paths."""
        return 0
