"""The tests that run on every path. As one module, they share each path's job."""

from .low_latency import *  # noqa: F403
from .model import *  # noqa: F403
from .normal import *  # noqa: F403
