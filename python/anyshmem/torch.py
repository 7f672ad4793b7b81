"""The backend "anyshmem" of torch.distributed, and the operators of torch.ops.anyshmem.

Importing this module registers both.
"""

import torch.distributed as dist

from . import _torch_operators
from ._torch_group import Group
from ._torch_group_base import BACKEND
from ._torch_group_base import Options as Options
from ._torch_pool import memory_pool as memory_pool

dist.Backend.register_backend(BACKEND, Group, extended_api=True, devices=["cpu", "cuda"])
_torch_operators.register()
