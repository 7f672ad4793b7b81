"""One-sided communication between processes, on the arrays of NumPy, PyTorch and CuPy."""

from ._installation import DEVICE as DEVICE
from ._installation import compile_flags as compile_flags
from ._installation import include_dirs as include_dirs
from ._installation import link_flags as link_flags
from ._installation import prefix as prefix

# isort: split
# These need _core, which _installation has loaded.
from ._arrays import empty as empty
from ._arrays import zeros as zeros
from ._core import *  # noqa: F403
from ._job import init as init
