"""How the bytes that a caller asks for become the sizes of exchanges, and the other way round.

A hint is a static function, so it assumes the topology that needs the most of the usual ones.
"""

import dataclasses
from typing import NamedTuple

from .._installation import DEVICE
from ._checks import MAX_TOP_K, RUN

_NODE_RANKS = 8

_SPARE = RUN
"""The room for a token's routes and weights, in values."""

_LONG_ROW = 16384

_NORMAL_ROUND_TOKENS = 32 if DEVICE == "cpu" else 4096
_NORMAL_MOST_BYTES = (64 if DEVICE == "cpu" else 960) << 20
"""Fewer rounds are quicker, but the buffer of a subgroup must fit in the 1 GiB that teams have."""


class Sizes(NamedTuple):
    """The first fields of anyshmem_experts_options."""

    round_tokens: int
    hidden: int
    top_k: int


def _bytes_of_value(top_k: int, ranks: int) -> int:
    """What an exchange takes for each value of a round's tokens, by the formula of experts.h."""
    return 4 * 2 * (top_k + min(ranks, _NODE_RANKS) + (ranks - 1) // _NODE_RANKS)


def _sizes(size: int, top_k: int, ranks: int) -> Sizes:
    """Bytes tell only the product of tokens and hidden size. A round takes any such pair."""
    return Sizes(max(-(-size // (_LONG_ROW * _bytes_of_value(top_k, ranks))), 1), _LONG_ROW, top_k)


def normal_bytes(hidden: int, ranks: int) -> int:
    values = _NORMAL_ROUND_TOKENS * (hidden + _SPARE)
    return min(values * _bytes_of_value(min(ranks, MAX_TOP_K), ranks), _NORMAL_MOST_BYTES)


def normal_sizes(size: int, ranks: int) -> Sizes:
    return _sizes(min(size, _NORMAL_MOST_BYTES), min(ranks, MAX_TOP_K), ranks)


def low_latency_bytes(tokens: int, hidden: int, ranks: int) -> int:
    return tokens * (hidden + _SPARE) * _bytes_of_value(MAX_TOP_K, ranks)


def low_latency_sizes(size: int, ranks: int) -> Sizes:
    return _sizes(size, MAX_TOP_K, ranks)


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
