"""A chosen build of NCCL, called through ctypes beside the one that PyTorch has loaded."""

import ctypes
import os
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint, c_void_p
from pathlib import Path
from types import SimpleNamespace

import torch
import torch.distributed as dist
from verdicts import ALL_GATHER, ALL_REDUCE, ALLTOALL, REDUCE_SCATTER

OLDEST_VERSION = 23200

# These values are those of nccl.h.
BFLOAT16, SUM, SYMMETRIC_WINDOW = 9, 0, 1
MAGIC, UNSET = 0xCAFEBEEF, -(1 << 31)
FUNCTIONS = {
    ALL_REDUCE: ("ncclAllReduce", [BFLOAT16, SUM]),
    REDUCE_SCATTER: ("ncclReduceScatter", [BFLOAT16, SUM]),
    ALL_GATHER: ("ncclAllGather", [BFLOAT16]),
    ALLTOALL: ("ncclAlltoAll", [BFLOAT16]),
}

SETTINGS = {
    "NCCL_MULTI_RANK_GPU_ENABLE": "1",
    "NCCL_NVLS_ENABLE": "0",  # Ranks that share a GPU cannot use it.
    "NCCL_GRAPH_MIXING_SUPPORT": "0",  # Its graphs need no events, as no other call overlaps them.
    "NCCL_SOCKET_IFNAME": "lo",
    "NCCL_IB_DISABLE": "1",
    "NCCL_RAS_ENABLE": "0",
}


class UniqueId(ctypes.Structure):
    _fields_ = [("bytes", ctypes.c_ubyte * 128)]


class Config(ctypes.Structure):
    """The start of ncclConfig_t. NCCL takes its defaults for all that lies beyond `size`."""

    _fields_ = [("size", c_size_t), ("magic", c_uint), ("version", c_uint)] + [
        (name, c_int) for name in ("blocking", "cluster_size", "min_ctas", "max_ctas")
    ]


class Library:
    def __init__(self, path: Path) -> None:
        for name, value in SETTINGS.items():
            os.environ.setdefault(name, value)
        # NCCL calls some of its own exported functions, which would bind to a global copy.
        # PyTorch's is local.
        if hasattr(ctypes.CDLL(None), "ncclGetVersion"):
            raise RuntimeError("another NCCL is loaded globally, as by LD_PRELOAD")
        self.functions = ctypes.CDLL(str(path.resolve()), os.RTLD_LOCAL)
        self.functions.ncclGetErrorString.restype = c_char_p
        self.functions.ncclGetLastError.restype = c_char_p
        version = c_int()
        self.call("ncclGetVersion", byref(version))
        self.version = version.value
        if self.version < OLDEST_VERSION:
            raise ValueError(f"{path} is {self}, but must be 2.32 or later")

    def __str__(self) -> str:
        return f"NCCL {self.version // 10000}.{self.version // 100 % 100}.{self.version % 100}"

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self.functions, name)(*arguments):
            reasons = (
                self.functions.ncclGetErrorString(status),
                self.functions.ncclGetLastError(None),
            )
            raise RuntimeError(f"{name}: {b': '.join(reasons).decode()}")


class Communicator:
    """It lasts as long as the process, and so do its windows."""

    def __init__(self, library: Library, wide: bool) -> None:
        """NCCL picks the number of work-groups, unless it is `wide` and must use all that fit."""
        self.library = library
        unique = UniqueId()
        if dist.get_rank() == 0:
            library.call("ncclGetUniqueId", byref(unique))
        dist.broadcast(torch.frombuffer(unique, dtype=torch.uint8), src=0)

        share = torch.cuda.get_device_properties(torch.cuda.current_device()).multi_processor_count
        most = min(64, 1 << (share.bit_length() - 1))
        # Clusters would leave some multiprocessors of a share unused.
        cluster_size, least = (0, most) if wide else (UNSET, UNSET)
        size = ctypes.sizeof(Config)
        config = Config(size, MAGIC, library.version, UNSET, cluster_size, least, most)
        self.handle = c_void_p()
        ranks = dist.get_world_size(), unique, dist.get_rank()
        library.call("ncclCommInitRankConfig", byref(self.handle), *ranks, byref(config))

    def window(self, count: int) -> torch.Tensor:
        """Collective. A tensor in a symmetric window."""
        address, window = c_void_p(), c_void_p()
        size = c_size_t(2 * count + -2 * count % 4096)
        self.library.call("ncclMemAlloc", byref(address), size)
        self.library.call(
            "ncclCommWindowRegister", self.handle, address, size, byref(window), SYMMETRIC_WINDOW
        )
        if not window:
            raise RuntimeError("NCCL has no symmetric windows on this machine")
        layout = {"shape": (count,), "typestr": "<i2", "data": (address.value, False), "version": 2}
        memory = SimpleNamespace(__cuda_array_interface__=layout)
        return torch.as_tensor(memory, device="cuda").view(torch.bfloat16)

    def launch(self, call: str, dest: torch.Tensor, source: torch.Tensor, count: int) -> None:
        """`count` is that of one PE's piece, except for an all-reduce."""
        name, constants = FUNCTIONS[call]
        buffers = c_void_p(source.data_ptr()), c_void_p(dest.data_ptr())
        stream = c_void_p(torch.cuda.current_stream().cuda_stream)
        self.library.call(name, *buffers, c_size_t(count), *constants, self.handle, stream)
