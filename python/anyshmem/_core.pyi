# The types of the extension modules _cpu, _cuda and _hip. The chosen one is loaded under this name.

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Final, Literal, NoReturn, SupportsFloat, SupportsIndex, TypeAlias, final

# An Array, or any array that offers DLPack or the buffer protocol.
_Data: TypeAlias = object
# None for the current stream, "host", a stream of PyTorch, CuPy or cuda.core, or a raw handle.
_Stream: TypeAlias = object
_Number: TypeAlias = SupportsIndex | SupportsFloat
_Comparison: TypeAlias = Literal["==", "!=", ">", ">=", "<", "<="]
_SignalOp: TypeAlias = Literal["set", "add"]
_Reduction: TypeAlias = Literal["sum", "avg", "max", "min", "prod", "and", "or", "xor"]

class Error(RuntimeError): ...

@final
class Array:
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> str: ...
    @property
    def size(self) -> int: ...
    @property
    def nbytes(self) -> int: ...
    @property
    def address(self) -> int: ...
    def __len__(self) -> int: ...
    def __getitem__(self, index: SupportsIndex | slice, /) -> Array: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...
    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any: ...

@final
class Team:
    @property
    def my_pe(self) -> int: ...
    @property
    def n_pes(self) -> int: ...
    @property
    def handle(self) -> int: ...
    def split(self, start: int, stride: int, size: int) -> Team | None: ...
    def translate(self, pe: int, to: Team) -> int | None: ...
    def prepare(
        self, *, multiprocessors: int | None = None, timeout: float | None = None
    ) -> None: ...
    def destroy(self) -> None: ...

WORLD: Final[Team]
SHARED: Final[Team]
NODE: Final[Team]
SAME_LOCAL_RANK: Final[Team]

# The job
def _init(
    unique_id: bytes | None, rank: int, size: int, mpi_comm: int, host_heap: bool
) -> None: ...
def finalize() -> None: ...
def is_initialized() -> bool: ...
def unique_id() -> bytes: ...
def my_pe() -> int: ...
def n_pes() -> int: ...
def synchronize(*, stream: _Stream = None) -> None: ...
def global_exit(status: int) -> NoReturn: ...
def module_init(module: int) -> None: ...
def _job_serial() -> int: ...
def _gpu() -> int: ...
def dump_stats() -> None: ...
def reset_stats() -> None: ...

# Arrays
def _allocate(call: str, shape: Sequence[int], dtype: str, zeroed: bool) -> Array: ...
def free(array: Array) -> None: ...
def collect() -> int: ...
def peer(array: _Data, pe: int) -> Array | None: ...

# The allocator of PyTorch's memory pools
_POOL_ALIGNMENT: Final[int]

def _offer_to_pools(array: Array) -> None: ...
def _pool_functions() -> tuple[int, int]: ...

# Transfers and signals
def put(dest: _Data, source: _Data, pe: int, *, stream: _Stream = None) -> None: ...
def get(dest: _Data, source: _Data, pe: int, *, stream: _Stream = None) -> None: ...
def put_signal(
    dest: _Data,
    source: _Data,
    signal: _Data,
    value: SupportsIndex,
    pe: int,
    *,
    op: _SignalOp = "set",
    stream: _Stream = None,
) -> None: ...
def signal(
    signal: _Data, value: SupportsIndex, pe: int, *, op: _SignalOp = "set", stream: _Stream = None
) -> None: ...
def signal_wait(
    signal: _Data, cmp: _Comparison, value: SupportsIndex, *, stream: _Stream = None
) -> None: ...
def fence(*, stream: _Stream = None) -> None: ...
def quiet(*, stream: _Stream = None) -> None: ...

# Atomics. Those that fetch return an int or a float, as the dtype says, or None if given out.
def atomic_set(target: _Data, value: _Number, pe: int, *, stream: _Stream = None) -> None: ...
def atomic_add(target: _Data, value: _Number, pe: int, *, stream: _Stream = None) -> None: ...
def atomic_and(target: _Data, value: SupportsIndex, pe: int, *, stream: _Stream = None) -> None: ...
def atomic_or(target: _Data, value: SupportsIndex, pe: int, *, stream: _Stream = None) -> None: ...
def atomic_xor(target: _Data, value: SupportsIndex, pe: int, *, stream: _Stream = None) -> None: ...
def atomic_fetch(target: _Data, pe: int, *, out: _Data = None, stream: _Stream = None) -> Any: ...
def atomic_swap(
    target: _Data, value: _Number, pe: int, *, out: _Data = None, stream: _Stream = None
) -> Any: ...
def atomic_fetch_add(
    target: _Data, value: _Number, pe: int, *, out: _Data = None, stream: _Stream = None
) -> Any: ...
def atomic_fetch_and(
    target: _Data, value: SupportsIndex, pe: int, *, out: _Data = None, stream: _Stream = None
) -> Any: ...
def atomic_fetch_or(
    target: _Data, value: SupportsIndex, pe: int, *, out: _Data = None, stream: _Stream = None
) -> Any: ...
def atomic_fetch_xor(
    target: _Data, value: SupportsIndex, pe: int, *, out: _Data = None, stream: _Stream = None
) -> Any: ...
def atomic_compare_swap(
    target: _Data,
    expected: SupportsIndex,
    value: SupportsIndex,
    pe: int,
    *,
    out: _Data = None,
    stream: _Stream = None,
) -> Any: ...

# Waits
def wait_until(
    variable: _Data, cmp: _Comparison, value: _Number, *, stream: _Stream = None
) -> Any: ...
def test(variable: _Data, cmp: _Comparison, value: _Number, *, stream: _Stream = None) -> bool: ...
def wait_all(
    variables: _Data,
    cmp: _Comparison,
    value: _Number,
    *,
    ignore: Iterable[int] = (),
    stream: _Stream = None,
) -> None: ...
def wait_any(
    variables: _Data,
    cmp: _Comparison,
    value: _Number,
    *,
    ignore: Iterable[int] = (),
    stream: _Stream = None,
) -> int | None: ...
def wait_some(
    variables: _Data,
    cmp: _Comparison,
    value: _Number,
    *,
    ignore: Iterable[int] = (),
    stream: _Stream = None,
) -> list[int]: ...
def test_all(
    variables: _Data,
    cmp: _Comparison,
    value: _Number,
    *,
    ignore: Iterable[int] = (),
    stream: _Stream = None,
) -> bool: ...
def test_any(
    variables: _Data,
    cmp: _Comparison,
    value: _Number,
    *,
    ignore: Iterable[int] = (),
    stream: _Stream = None,
) -> int | None: ...
def test_some(
    variables: _Data,
    cmp: _Comparison,
    value: _Number,
    *,
    ignore: Iterable[int] = (),
    stream: _Stream = None,
) -> list[int]: ...

# Collectives
def _join_team(pes: Sequence[int], allgather: Callable[[bytes], Sequence[bytes]]) -> Team: ...
def barrier(*, team: Team = ..., stream: _Stream = None) -> None: ...
def broadcast(
    dest: _Data, source: _Data, root: int, *, team: Team = ..., stream: _Stream = None
) -> None: ...
def fcollect(dest: _Data, source: _Data, *, team: Team = ..., stream: _Stream = None) -> None: ...
def alltoall(dest: _Data, source: _Data, *, team: Team = ..., stream: _Stream = None) -> None: ...
def alltoallv(
    dest: _Data,
    dest_counts: Sequence[int],
    source: _Data,
    source_counts: Sequence[int],
    *,
    team: Team = ...,
    stream: _Stream = None,
) -> None: ...
def reduce(
    dest: _Data, source: _Data, op: _Reduction = "sum", *, team: Team = ..., stream: _Stream = None
) -> None: ...
def reduce_scatter(
    dest: _Data, source: _Data, op: _Reduction = "sum", *, team: Team = ..., stream: _Stream = None
) -> None: ...
def alltoall_rows(
    dest: _Data,
    dest_rows: _Data,
    source: _Data,
    source_rows: _Data,
    *,
    check: bool = False,
    team: Team = ...,
    stream: _Stream = None,
) -> None: ...
def reduce_rms_norm(
    dest: _Data,
    source: _Data,
    residual: _Data,
    weight: _Data,
    epsilon: float = 1e-6,
    *,
    team: Team = ...,
    stream: _Stream = None,
) -> None: ...

# What anyshmem.deep_ep calls. The names are those of anyshmem/experts.h, and arrays are addresses.

_NO_STREAM: int
_Scales = tuple[int, int, int, int]

class _Routing:
    experts: int
    top_k: int
    tokens: int
    def __init__(
        self, grouping: int, experts: int, top_k: int, tokens: int, max_tokens: int, /
    ) -> None: ...
    def bytes(self, ranks: int, /) -> int: ...
    def place(self, memory: int, /) -> None: ...

class _Exchange:
    def __init__(
        self,
        team: Team,
        round_tokens: int,
        hidden: int,
        top_k: int,
        whole_calls: bool,
        movement: int,
        mask_after_s: float,
        counts_traffic: bool,
        /,
    ) -> None: ...
    @staticmethod
    def bytes(
        team: Team, round_tokens: int, hidden: int, top_k: int, whole_calls: bool, movement: int, /
    ) -> int: ...
    def destroy(self) -> None: ...
    def describe(self) -> tuple[int, int, int]: ...
    def layout(
        self, stream: int, experts: int, top_k: int, tokens: int, /, *arrays: int
    ) -> None: ...
    def count(
        self, stream: int, experts: int, tokens: int, per_expert: int, per_rank: int, /
    ) -> tuple[list[int], int, int]: ...
    def dispatch(
        self,
        stream: int,
        routing: _Routing,
        format: int,
        hidden: int,
        values: int,
        capacity: int,
        out_values: int,
        **fields: int | _Scales,
    ) -> int: ...
    def combine(
        self,
        stream: int,
        routing: _Routing,
        hidden: int,
        values: int,
        capacity: int,
        out_values: int,
        **fields: int,
    ) -> int: ...
    def receive(self, stream: int, pending: int, /) -> None: ...
    def set_mask(self, stream: int, rank: int, masked: bool, /) -> None: ...
    def get_mask(self, stream: int, masked: int, /) -> None: ...
    def traffic(self) -> list[list[int]]: ...
