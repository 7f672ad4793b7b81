"""Four PEs make nested inits, for their own job and for others."""

import anyshmem
import numpy as np
import pytest

anyshmem.init(host_heap=True)
me = anyshmem.my_pe()


def id_from(pe: int) -> bytes:
    made = np.from_dlpack(anyshmem.empty(128, "uint8"))
    made[:] = np.frombuffer(anyshmem.unique_id(), np.uint8)
    anyshmem.barrier(stream="host")
    theirs = np.empty(128, np.uint8)
    anyshmem.get(theirs, made, pe, stream="host")
    anyshmem.barrier(stream="host")
    return bytes(theirs)


with pytest.raises(anyshmem.Error, match=f"another job: to be PE {me % 2} of 2"):
    anyshmem.init(unique_id=id_from(me // 2 * 2), rank=me % 2, size=2)
with pytest.raises(anyshmem.Error, match="nested init asks for another job"):
    anyshmem.init(unique_id=id_from(0), rank=[0, 1, 3, 2][me], size=4)
anyshmem.init(unique_id=id_from(0), rank=me, size=4)
anyshmem.finalize()
anyshmem.barrier(stream="host")
anyshmem.finalize()
print(anyshmem.is_initialized())
