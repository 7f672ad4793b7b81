#!/usr/bin/env python3
"""Writes a program that calls every name of the interface on each side that has it.

The table below is written from the interface's description, not from the library's header, so it
also finds a name that the header forgot. Usage: every_name.py OUTPUT.cpp
"""

import itertools
import re
import sys
from collections.abc import Iterator
from pathlib import Path

SIZED = "int8 int16 int32 int64 uint8 uint16 uint32 uint64 size ptrdiff"
C_TYPES = {
    "schar": "signed char",
    "longlong": "long long",
    "ulonglong": "unsigned long long",
    "half": "__half",
    "bfloat16": "__hip_bfloat16",
    **{f"u{name}": f"unsigned {name}" for name in ("char", "short", "int", "long")},
    **{name: f"{name}_t" for name in SIZED.split()},
}
RMA = "char schar short int long longlong uchar ushort uint ulong ulonglong float double"
BITWISE = "uint ulong ulonglong int32 int64 uint32 uint64"
STANDARD = f"int long longlong size ptrdiff {BITWISE}"
INTEGERS = "short int long longlong"
REALS = f"{INTEGERS} float double half bfloat16"

# A row is: sides (host, device or both), name, result, arguments. In a name, {a,b} gives each of
# the choices and T each type. A name with `ctx_` gets a context first; one that ends in _wave or
# _wg exists only on the device. Arguments are members of the Operands below.
COPY = "{,ctx_}%s{,_nbi}{,_wave,_wg}"
SCOPES = "{,_wave,_wg}"
SET = "x, n, status, i"
SOME = "x, n, indices, status, i"
REDUCTIONS = [
    ("hd", f"ctx_T_%s_reduce{{,_scatter}}{SCOPES}", "int", "team, x, in, i"),
    ("d", "ctx_T_%s_wg_reduce", "int", "team, x, in, i"),
    ("h", "ctx_T_%s_to_all", "void", "x, in, i, i, i, i, x, sync"),
    ("h", "{,ctx_}T_%s_reduce_on_stream", "int", "team, x, in, n, stream"),
]
TABLE = {
    f"{RMA} {SIZED} half bfloat16": [
        ("hd", COPY % "T_{put,get}", "void", "x, in, n, i"),
        ("hd", COPY % "T_put_signal", "void", "x, in, n, signal, word, i, i"),
        ("hd", "{,ctx_}T_p", "void", "x, value, i"),
        ("hd", "{,ctx_}T_g", "T", "in, i"),
    ],
    RMA: [
        ("hd", "ctx_T_broadcast", "void", "team, x, in, i, i"),
        ("hd", "ctx_T_{alltoall,fcollect}", "void", "team, x, in, i"),
        ("d", "{,ctx_}T_broadcast_wg", "void", "team, x, in, i, i"),
        ("d", "{,ctx_}T_{alltoall,fcollect}_wg", "void", "team, x, in, i"),
        ("d", "{,ctx_}T_broadcast_wave", "WaveResult", "team, x, in, i, i"),
        ("d", "{,ctx_}T_{alltoall,fcollect}_wave", "WaveResult", "team, x, in, i"),
        ("d", "T_alltoallv_wg", "void", "team, x, sizes, sizes, x, sizes, sizes"),
        ("hd", f"ctx_T_alltoallv{SCOPES}", "void", "team, x, sizes, sizes, in, sizes, sizes"),
        ("h", "ctx_T_broadcast", "void", "x, in, i, i, i, i, i, sync"),
        ("d", "ctx_T_wg_broadcast", "void", "team, x, in, i, i"),
        ("d", "ctx_T_wg_{alltoall,fcollect}", "void", "team, x, in, i"),
    ],
    f"{RMA} uint64": [
        ("hd", "T_wait_until", "void", "x, i, value"),
        ("hd", "T_test", "int", "x, i, value"),
        *(
            ("hd", name + suffix, result, f"{arguments}, {last}")
            for suffix, last in (("", "value"), ("_vector", "x"))
            for name, result, arguments in (
                ("T_wait_until_all", "void", SET),
                ("T_test_all", "int", SET),
                ("T_{wait_until,test}_any", "size_t", SET),
                ("T_{wait_until,test}_some", "size_t", SOME),
            )
        ),
    ],
    f"{STANDARD} float double": [
        ("hd", "{,ctx_}T_atomic_fetch", "T", "x, i"),
        ("hd", "{,ctx_}T_atomic_set", "void", "x, value, i"),
        ("hd", "{,ctx_}T_atomic_swap", "T", "x, value, i"),
    ],
    STANDARD: [
        ("hd", "{,ctx_}T_atomic_add", "void", "x, value, i"),
        ("hd", "{,ctx_}T_atomic_fetch_add", "T", "x, value, i"),
        ("hd", "{,ctx_}T_atomic_inc", "void", "x, i"),
        ("hd", "{,ctx_}T_atomic_fetch_inc", "T", "x, i"),
        ("hd", "{,ctx_}T_atomic_compare_swap", "T", "x, value, value, i"),
    ],
    BITWISE: [
        ("hd", "{,ctx_}T_atomic_{and,or,xor}", "void", "x, value, i"),
        ("hd", "{,ctx_}T_atomic_fetch_{and,or,xor}", "T", "x, value, i"),
    ],
    INTEGERS: [(s, name % "{and,or,xor}", r, a) for s, name, r, a in REDUCTIONS],
    REALS: [(s, name % "{sum,min,max,prod}", r, a) for s, name, r, a in REDUCTIONS],
    "char": [  # The calls with no type.
        ("hd", COPY % "{put,get}mem", "void", "x, in, n, i"),
        ("hd", COPY % "putmem_signal", "void", "x, in, n, signal, word, i, i"),
        ("hd", "ctx_broadcastmem", "void", "team, x, in, i, i"),
        ("hd", "ctx_{alltoall,fcollect}mem", "void", "team, x, in, i"),
        ("d", "{,ctx_}broadcastmem_wg", "void", "team, x, in, i, i"),
        ("d", "{,ctx_}{alltoall,fcollect}mem_wg", "void", "team, x, in, i"),
        ("d", "{,ctx_}broadcastmem_wave", "WaveResult", "team, x, in, i, i"),
        ("d", "{,ctx_}{alltoall,fcollect}mem_wave", "WaveResult", "team, x, in, i"),
        ("hd", f"barrier{SCOPES}", "void", ""),
        ("hd", f"{{barrier,sync}}{SCOPES}", "void", "team"),
        ("hd", "team_sync", "void", "team"),
        ("hd", "{,ctx_}signal_{set,add}", "void", "signal, word, i"),
        ("hd", "query_{lds_stage,tdm_lds}_bytes", "size_t", ""),
        ("d", "set_{lds_stage,tdm_lds}", "void", "x, n"),
        ("h", "query_backend_type", "BackendType", ""),
        ("h", "info_get_version", "void", "level, level"),
        ("h", "info_get_name", "void", "x"),
        ("h", "vendor_get_version_info", "void", "level, level, level"),
        ("h", "team_split_2d", "int", "team, i, config, i, new_team, config, i, new_team"),
        ("h", "{quiet,sync_all}_on_stream", "void", "stream"),
        ("h", "{barrier,team_sync}_on_stream", "void", "team, stream"),
        ("h", "signal_{set,add}_on_stream", "void", "signal, word, i, stream"),
        ("hd", f"{{barrier,sync}}_all{SCOPES}", "void", ""),
        ("hd", f"ctx_{{barrier,sync}}{SCOPES}", "void", "team"),
        ("hd", "{,ctx_}{fence,quiet}", "void", ""),
        ("hd", "{,ctx_}fence", "void", "i"),
        ("hd", "{,ctx_}pe_quiet", "void", "status, n"),
        ("hd", f"signal_fetch{SCOPES}", "uint64_t", "signal"),
        ("hd", "signal_wait_until", "uint64_t", "signal, i, word"),
        ("hd", "{,ctx_}{my_pe,n_pes}", "int", ""),
        ("hd", "team_{my_pe,n_pes}", "int", "team"),
        ("hd", "team_translate_pe", "int", "team, i, team"),
        ("hd", "query_thread", "void", "level"),
        ("hd", "ptr", "void*", "in, i"),
        ("d", "{,ctx_}{threadfence_system,wg_barrier_all,wg_sync_all}", "void", ""),
        ("d", "{,ctx_}wg_team_sync", "void", "team"),
        ("d", "wg_{init,finalize}", "void", ""),
        ("d", "wg_init_thread", "void", "i, level"),
        ("d", "wg_ctx_create", "int", "i, handle"),
        ("d", "wg_team_create_ctx", "int", "team, i, handle"),
        ("d", "wg_ctx_destroy", "void", "handle"),
        ("h", "{init,finalize,dump_stats,reset_stats}", "void", ""),
        ("h", "init_thread", "int", "i, level"),
        ("h", "get_uniqueid", "int", "id"),
        ("h", "set_attr_uniqueid_args", "int", "i, i, id, attr"),
        ("h", "init_attr", "int", "i, attr"),
        ("h", "malloc", "void*", "n"),
        ("h", "{calloc,align}", "void*", "n, n"),
        ("h", "free", "void", "x"),
        ("h", "ctx_create", "int", "i, handle"),
        ("h", "ctx_destroy", "void", ""),
        ("h", "team_create_ctx", "int", "team, i, handle"),
        ("h", "team_split_strided", "int", "team, i, i, i, config, i, new_team"),
        ("h", "team_destroy", "void", "team"),
        ("h", "get_device_ctx", "void*", ""),
        ("h", "barrier_all_on_stream", "void", "stream"),
        ("h", "{alltoall,fcollect}mem_on_stream", "void", "team, x, in, n, stream"),
        ("h", "broadcastmem_on_stream", "void", "team, x, in, n, i, stream"),
        ("h", "{put,get}mem_on_stream", "void", "x, in, n, i, stream"),
        ("h", "putmem_signal_on_stream", "void", "x, in, n, signal, word, i, i, stream"),
        ("h", "signal_wait_until_on_stream", "void", "signal, i, word, stream"),
        ("h", "global_exit", "void", "i"),
    ],
}

PROLOGUE = """\
#include <rocshmem/rocshmem.hpp>
#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>
#include <type_traits>
using namespace rocshmem;
namespace detail { struct Own {}; }
detail::Own own;  // The library brings no such name with it.

template <typename T>
struct Operands {
  T* x; const T* in; T value; int i; size_t n; uint64_t word; uint64_t* signal; long* sync;
  int* level; const int* status; size_t* indices; const size_t* sizes; hipStream_t stream;
  rocshmem_ctx_t ctx; rocshmem_ctx_t* handle; rocshmem_team_t team; rocshmem_team_t* new_team;
  const rocshmem_team_config_t* config; rocshmem_uniqueid_t* id; rocshmem_init_attr_t* attr;
};
#define CALL(Result, ...) \\
  static_assert(std::is_same_v<decltype(__VA_ARGS__), Result>); (void)__VA_ARGS__;

static_assert(std::is_trivial_v<rocshmem_ctx_t> && std::is_trivially_copyable_v<rocshmem_team_t>);
static_assert(std::is_same_v<rocshmem_uniqueid_t, std::array<uint8_t, 128>>);
static_assert(VERSION[0] - '0' == ROCSHMEM_VENDOR_MAJOR_VERSION);
static_assert(VERSION[2] - '0' == ROCSHMEM_VENDOR_MINOR_VERSION);
static_assert(VERSION[4] - '0' == ROCSHMEM_VENDOR_PATCH_VERSION);
static_assert(sizeof ROCSHMEM_VENDOR_STRING <= ROCSHMEM_MAX_NAME_LEN);

#ifdef ANYSHMEM_AS_ROCSHMEM
using WaveResult = int;
#else
using WaveResult = void;
#endif
"""

# Each row of constants counts up from zero, except where a value is given.
CONSTANTS = [
    "SUCCESS ERROR",
    "SUM MAX MIN PROD AND OR XOR REPLACE",
    "SIGNAL_SET SIGNAL_ADD",
    "CMP_EQ CMP_NE CMP_GT CMP_GE CMP_LT CMP_LE",
    "THREAD_SINGLE THREAD_FUNNELED THREAD_WG_FUNNELED THREAD_SERIALIZED THREAD_MULTIPLE",
    "CTX_ZERO CTX_NOSTORE CTX_SERIALIZED CTX_WG_PRIVATE=4 CTX_SHARED=8",
    "TEAM_DEFAULT_CONFIGS TEAM_NUM_CONTEXTS",
    "INIT_WITH_MPI_COMM INIT_WITH_UNIQUEID UNIQUE_ID_BYTES=128",
    "SYNC_VALUE REDUCE_MIN_WRKDATA_SIZE=1024 ALLTOALL_SYNC_SIZE=257 FCOLLECT_SYNC_SIZE=257",
    "BARRIER_SYNC_SIZE=256 REDUCE_SYNC_SIZE=256 BCAST_SYNC_SIZE=256",
]


def expand(pattern: str) -> Iterator[str]:
    """Yields the names that a pattern with {a,b} choices stands for."""
    parts = re.split(r"\{(.*?)\}", pattern)
    return map("".join, itertools.product(*(part.split(",") for part in parts)))


def calls(side: str) -> Iterator[tuple[str, str]]:
    """Yields each call of one side as its C type and a statement."""
    for type_names, rows in TABLE.items():
        for type_name, (sides, pattern, result, arguments) in itertools.product(
            type_names.split(), rows
        ):
            for name in expand(pattern):
                if side not in sides or (side == "h" and name.endswith(("_wave", "_wg"))):
                    continue
                members = arguments.split(", ") if arguments else []
                if name.startswith("ctx_") and name != "ctx_create":
                    members.insert(0, "ctx")
                passed = ", ".join(f"o.{member}" for member in members)
                call = f"rocshmem_{name.replace('T', type_name)}({passed})"
                yield C_TYPES.get(type_name, type_name), f"CALL({result}, {call})"


def program() -> Iterator[str]:
    """Yields the program's lines. Host calls are linked; a kernel's are only type-checked."""
    yield PROLOGUE
    for row in CONSTANTS:
        for position, constant in enumerate(row.split()):
            name, _, value = constant.partition("=")
            yield f"static_assert(ROCSHMEM_{name} == {value or position});"
    for side, head, guard in (
        ("h", "int main(int argc, char**)", "argc < 0"),
        ("d", "__global__ void in_kernel()", "false"),
    ):
        yield f"{head} {{"
        for c_type, group in itertools.groupby(calls(side), key=lambda call: call[0]):
            yield f"if ({guard}) {{ using T = {c_type}; Operands<T> o{{}};"
            yield from (statement for _, statement in group)
            yield "}"
        yield "}"


if __name__ == "__main__":
    Path(sys.argv[1]).write_text("\n".join(program()) + "\n")
