"""The last PE dies. The others catch that, and carry on as a smaller job with their data."""

import os

import anyshmem
import numpy as np
import pytest

anyshmem.init(host_heap=True)
me, survivors = anyshmem.my_pe(), anyshmem.n_pes() - 1
spare_id = np.from_dlpack(anyshmem.empty(128, "uint8"))
spare_id[:] = np.frombuffer(anyshmem.unique_id(), np.uint8)
anyshmem.broadcast(spare_id, spare_id, 0, stream="host")
data = np.from_dlpack(anyshmem.zeros(1, "int64"))
data[0] = me + 1

with pytest.raises(anyshmem.Error, match=f"PE {survivors}"):
    anyshmem.barrier(stream="host")
    if me == survivors:
        os._exit(9)
    anyshmem.barrier(stream="host")
anyshmem.finalize()

anyshmem.init(unique_id=spare_id.tobytes(), rank=me, size=survivors, host_heap=True)
total = np.from_dlpack(anyshmem.empty(1, "int64"))
total[:] = data
anyshmem.reduce(total, total, stream="host")
os.write(1, f"PE {me} has {total[0]}\n".encode())
anyshmem.finalize()
