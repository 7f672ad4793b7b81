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

_NORMAL_ROUND_TOKENS = 32 if DEVICE == "cpu" else 1024
_NORMAL_MOST_HIDDEN = 8192
"""Callers often give a round number of bytes, of which more than this would gain nothing."""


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
    long_row = 2 * _NORMAL_MOST_HIDDEN
    return Sizes(max(-(-size // (long_row * _bytes_of_value(top_k, ranks))), 1), long_row, top_k)


def normal_bytes(hidden: int, ranks: int) -> int:
    return _NORMAL_ROUND_TOKENS * (hidden + _SPARE) * _bytes_of_value(min(ranks, MAX_TOP_K), ranks)


def normal_sizes(size: int, ranks: int) -> Sizes:
    return _sizes(min(size, normal_bytes(_NORMAL_MOST_HIDDEN, ranks)), min(ranks, MAX_TOP_K), ranks)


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
