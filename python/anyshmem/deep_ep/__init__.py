"""Expert parallelism with the interface of DeepEP's first version."""

from ._checks import topk_idx_t
from ._config import Config
from .buffer import Buffer
from .utils import EventHandle, EventOverlap

__all__ = ["Buffer", "Config", "EventHandle", "EventOverlap", "topk_idx_t"]
