"""Starts the backend in each of its ways under torchrun, and ends without destroying the last."""

import anyshmem
import torch.distributed as dist

from .ranks import DEVICE, RANK, SIZE, full


def show_sum(way: str, group: dist.ProcessGroup | None = None) -> None:
    tensor = full(RANK + 1, 1)
    dist.all_reduce(tensor, group=group)
    print(f"{way}: {int(tensor)}\n", end="")  # One write keeps the ranks' lines apart.


dist.init_process_group("gloo")
show_sum("beside gloo", dist.new_group(backend="anyshmem"))
dist.destroy_process_group()
assert not anyshmem.is_initialized()

# The program's own job has the ranks in another order.
store, _, _ = next(dist.rendezvous("env://"))
if RANK == 0:
    store.set("id", anyshmem.unique_id().hex())
anyshmem.init(unique_id=bytes.fromhex(store.get("id").decode()), rank=SIZE - 1 - RANK, size=SIZE)
dist.init_process_group("anyshmem")
show_sum("in the program's job")
dist.destroy_process_group()
anyshmem.finalize()

dist.init_process_group("anyshmem", device_id=DEVICE if DEVICE.type == "cuda" else None)
show_sum("again")
