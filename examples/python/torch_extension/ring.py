"""A PyTorch extension whose own kernel sends to another PE.

anyshmem-run -n 2 python ring.py
"""

from pathlib import Path

import anyshmem
import torch
from torch.utils import cpp_extension

SIZE = 1_000_003


def load_extension() -> None:
    """An ordinary extension: no -rdc, no device link step, and it may be loaded after init."""
    here = Path(__file__).parent
    cpp_extension.load(
        "anyshmem_ring",
        [str(here / "operator.cpp"), str(here / "kernel.cu")],
        extra_include_paths=anyshmem.include_dirs(),
        extra_cuda_cflags=anyshmem.compile_flags(),
        extra_ldflags=anyshmem.link_flags(),
        is_python_module=False,
    )


def values_of(pe: int) -> torch.Tensor:
    return torch.arange(SIZE, dtype=torch.float32, device="cuda") + pe


def main() -> None:
    anyshmem.init()
    load_extension()
    me, previous = anyshmem.my_pe(), (anyshmem.my_pe() - 1) % anyshmem.n_pes()
    inbox = torch.from_dlpack(anyshmem.zeros(SIZE, torch.float32))
    arrived = torch.from_dlpack(anyshmem.zeros(1, torch.int64))

    torch.ops.ring.scale_and_shift(inbox, values_of(me), 2.0, arrived)
    anyshmem.signal_wait(arrived, "==", SIZE)
    torch.testing.assert_close(inbox, 2 * values_of(previous), rtol=0, atol=0)

    print(f"PE {me} got {SIZE} values from the extension of PE {previous}")
    anyshmem.finalize()


if __name__ == "__main__":
    main()
