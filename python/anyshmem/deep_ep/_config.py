"""How the bytes that a caller asks for become the sizes of exchanges, and the other way round.

A hint is a static function, so it assumes the topology that needs the most of the usual ones.
"""

import dataclasses
from typing import NamedTuple

from .._installation import DEVICE
from ._checks import MAX_TOP_K, RUN

_NODE_RANKS = 8

_NORMAL_ROUND_TOKENS = 32 if DEVICE == "cpu" else 1024
_NORMAL_MOST_HIDDEN = 8192
"""Callers often give a round number of bytes, of which more than this would gain nothing."""

_LOW_LATENCY_ROUND_TOKENS = 4096


class Sizes(NamedTuple):
    """The first fields of anyshmem_experts_options."""

    round_tokens: int
    hidden: int
    top_k: int


def _bytes_of_value(top_k: int, ranks: int) -> int:
    """What an exchange takes for each value of a round's tokens, by the formula of experts.h."""
    return 4 * 2 * (top_k + min(ranks, _NODE_RANKS) + (ranks - 1) // _NODE_RANKS)


def normal_sizes(size: int, ranks: int) -> Sizes:
    top_k = min(ranks, MAX_TOP_K)
    hidden = size // _bytes_of_value(top_k, ranks) // _NORMAL_ROUND_TOKENS // RUN * RUN
    return Sizes(_NORMAL_ROUND_TOKENS, min(max(hidden, RUN), _NORMAL_MOST_HIDDEN), top_k)


def low_latency_bytes(tokens: int, hidden: int, ranks: int) -> int:
    return tokens * hidden * _bytes_of_value(MAX_TOP_K, ranks)


def low_latency_sizes(size: int, ranks: int) -> Sizes:
    """The bytes tell only the product of tokens and hidden size, so a round takes any such pair."""
    runs = max(-(-size // low_latency_bytes(1, RUN, ranks)), 1)
    tokens = min(runs, _LOW_LATENCY_ROUND_TOKENS)
    return Sizes(tokens, -(-runs // tokens) * RUN, MAX_TOP_K)


@dataclasses.dataclass
class Config:
    """Normal mode uses at most `num_sms` multiprocessors. DeepEP's other fields have no effect."""

    num_sms: int = 20
    num_max_nvl_chunked_send_tokens: int = 6
    num_max_nvl_chunked_recv_tokens: int = 256
    num_max_rdma_chunked_send_tokens: int = 6
    num_max_rdma_chunked_recv_tokens: int = 256

    def get_nvl_buffer_size_hint(self, hidden_bytes: int, num_ranks: int) -> int:
        hidden = -(-hidden_bytes // (2 * RUN)) * RUN
        top_k = min(num_ranks, MAX_TOP_K)
        return _NORMAL_ROUND_TOKENS * hidden * _bytes_of_value(top_k, num_ranks)

    def get_rdma_buffer_size_hint(self, hidden_bytes: int, num_ranks: int) -> int:
        """The same buffers serve all paths."""
        return 0
