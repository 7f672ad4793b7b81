import anyshmem
import numpy as np
import pytest
from support import read, symmetric

# A call, its exception, and what that says. `a` is 4 symmetric int64s, and `f` 4 float32s.
CASES: list[tuple[str, type[Exception], str]] = [
    ("put(a, f, 0)", TypeError, "put: dest has dtype int64, but source has float32"),
    ("put(a, a[1:], 0)", ValueError, "dest has 4 elements, but must have 3"),
    ("put(a, np.arange(8)[::2], 0)", ValueError, "source is not contiguous"),
    ("put(a, np.zeros((2, 2), int).T, 0)", ValueError, "source is not contiguous"),
    ("put(np.arange(4), a, 0)", ValueError, "dest is not symmetric"),
    ("put(a, [1, 2, 3, 4], 0)", TypeError, "source has type list"),
    ("put(a, np.array(['a'] * 4), 0)", TypeError, "must be an array of numbers"),
    ("put(a, a, 99, stream='host')", anyshmem.Error, "put.*99"),
    ("put(a, a, -1, stream=0)", anyshmem.Error, "put.*-1"),
    ("put(a, a, 0, stream='gpu')", TypeError, "stream is 'gpu'"),
    ("put(a[1:], a[:3], my_pe())", ValueError, "put: dest and source overlap"),
    ("get(a[:3], a[1:], my_pe())", ValueError, "get: dest and source overlap"),
    ("get(a, np.arange(4), 0)", ValueError, "get: source is not symmetric"),
    ("get(np.frombuffer(bytes(32), int), a, 0)", ValueError, "dest is read-only"),
    ("peer(a, 99)", anyshmem.Error, "peer.*99"),
    ("signal(f[0], 1, 0)", TypeError, "signal has dtype float32, but .* uint64, int64"),
    ("signal(a, 1, 0)", ValueError, "signal has 4 elements, but must have one"),
    ("signal(a[0], -1, 0)", ValueError, "value is -1, which uint64 cannot hold"),
    ("signal(a[0], 1, 0, op='or')", ValueError, "op is 'or', but must be one of set, add"),
    ("atomic_or(f[0], 1, 0)", TypeError, "atomic_or: target has dtype float32"),
    ("atomic_add(a[0], 1.5, 0)", ValueError, "value is 1.5"),
    ("atomic_add(a[0], 2**63, 0, stream=0)", ValueError, "int64 cannot hold"),
    ("atomic_add(a[0], 1, 99, stream=0)", anyshmem.Error, "atomic_add.*99"),
    ("atomic_fetch(a[0], 0, out=f[0])", TypeError, "out has dtype float32"),
    ("wait_until(a[0], '=', 0)", ValueError, "cmp is '='"),
    ("wait_any(a, '==', 0, ignore=[4])", IndexError, "ignore holds 4"),
    ("test_any(a, '==', 0, ignore=[False] * 4)", TypeError, "must hold indices"),
    ("reduce(f, f, 'xor')", TypeError, "dest has dtype float32"),
    ("reduce(a[1:], a[:3])", ValueError, "overlap"),
    ("alltoallv(a, [], np.arange(4), [])", ValueError, "source is not symmetric"),
    ("alltoall_rows(a[:2], f, a[2:], a)", TypeError, "dest_rows has dtype float32"),
    ("reduce_rms_norm(f, f, f, f)", ValueError, "residual and source overlap"),
    ("reduce_rms_norm(f[:2], f[:2], f[2:], f[:2])", anyshmem.Error, "a row has 8 bytes"),
    ("WORLD.prepare(timeout=0)", ValueError, "must be above 0"),
    ("broadcast(a, a, 99, stream='host')", anyshmem.Error, "broadcast.*99"),
    ("broadcast(a, a, 99, stream=0)", anyshmem.Error, "broadcast.*99"),
    ("fcollect(a[:0], a[3:])", ValueError, "dest has 0 elements"),
    ("alltoallv(a[:2], [], a[2:], [])", ValueError, "dest_counts has 0 entries"),
    ("alltoallv(a[:2], [3] * n_pes(), a[2:], [])", ValueError, "more than the 2 elements"),
    ("WORLD.destroy()", ValueError, "cannot be destroyed"),
    ("empty(-1)", ValueError, r"shape \(-1,\) is negative"),
    ("empty((2**40, 2**40))", ValueError, "too large"),
    ("zeros(1, object)", ValueError, "zeros: dtype is 'object'"),
    ("zeros(1, np.dtype('>i4'))", ValueError, "dtype is '>i4'"),
    ("init(rank=0)", TypeError, "go together"),
]


@pytest.mark.parametrize(("call", "exception", "message"), CASES, ids=[case[0] for case in CASES])
def test_a_bad_call_is_named_and_does_nothing(
    call: str, exception: type[Exception], message: str
) -> None:
    array, floats = symmetric([1, 2, 3, 4]), symmetric([5, 6, 7, 8], "float32")
    with pytest.raises(exception, match=message):
        eval(call, vars(anyshmem) | {"np": np, "a": array, "f": floats})
    anyshmem.barrier(stream=0)
    assert (read(array), read(floats)) == ([1, 2, 3, 4], [5, 6, 7, 8])
