#!/usr/bin/env python3
"""Writes a source that compiles only if every function of NVSHMEM exists, with its exact type.

The table is written from the interface's description, not from the library's headers, so it also
finds a name that they forgot. Usage: every_function.py OUTPUT.cpp
"""

import itertools
import re
import sys
from collections.abc import Iterator
from pathlib import Path

SIZED = "int8 int16 int32 int64 uint8 uint16 uint32 uint64 size"
C_TYPES = {
    "schar": "signed char",
    "longlong": "long long",
    "ulonglong": "unsigned long long",
    "bfloat16": "__nv_bfloat16",
    **{f"u{name}": f"unsigned {name}" for name in ("char", "short", "int", "long")},
    **{name: f"{name}_t" for name in [*SIZED.split(), "ptrdiff"]},
}
BITRED = f"uchar ushort uint ulong ulonglong {SIZED}"
RED = f"{BITRED} char schar short int long longlong float double half bfloat16"
BITWISE = "uint ulong ulonglong int32 int64 uint32 uint64"
INTEGER = f"{BITWISE} int long longlong size ptrdiff"
REAL = "half float double"

COPY = "T*, const T*, size_t"
SIGNAL = "uint64_t*, uint64_t, int, int"
STRIDES = "T*, const T*, ptrdiff_t, ptrdiff_t, size_t, int"
TEAM = "nvshmem_team_t"
CONFIG = "const nvshmem_team_config_t*, long, nvshmem_team_t*"
ATTR = "nvshmemx_init_attr_t*"

# A row is: forms, name, result, parameters. In a name, {a,b} gives each of the choices and N each
# type. The forms are n: nvshmem_NAME; x: nvshmemx_NAME; w: for a warp and a block; s: on a stream;
# q: as x and w, on a queue pair.
TABLE = {
    f"{RED} ptrdiff": [
        ("nsq", "N_p", "void", "T*, T, int"),
        ("nsq", "N_g", "T", "const T*, int"),
        ("nwsq", "N_{put,get}{,_nbi}", "void", f"{COPY}, int"),
        ("nwsq", "N_put_signal{,_nbi}", "void", f"{COPY}, {SIGNAL}"),
        ("nws", "N_{iput,iget}", "void", STRIDES),
        ("nws", "N_broadcast", "int", f"{TEAM}, {COPY}, int"),
        ("nws", "N_{fcollect,alltoall}", "int", f"{TEAM}, {COPY}"),
    ],
    RED: [("nws", "N_{min,max,sum,prod}_reduce{,scatter}", "int", f"{TEAM}, {COPY}")],
    BITRED: [("nws", "N_{and,or,xor}_reduce{,scatter}", "int", f"{TEAM}, {COPY}")],
    f"{INTEGER} {REAL}": [
        ("n", "N_atomic_fetch", "T", "const T*, int"),
        ("n", "N_atomic_set", "void", "T*, T, int"),
        ("n", "N_atomic_swap", "T", "T*, T, int"),
    ],
    INTEGER: [
        ("n", "N_atomic_inc", "void", "T*, int"),
        ("n", "N_atomic_fetch_inc", "T", "T*, int"),
        ("n", "N_atomic_add", "void", "T*, T, int"),
        ("n", "N_atomic_fetch_add", "T", "T*, T, int"),
        ("n", "N_atomic_compare_swap", "T", "T*, T, T, int"),
    ],
    REAL: [
        ("x", "N_atomic_add", "void", "T*, T, int"),
        ("x", "N_atomic_fetch_add", "T", "T*, T, int"),
    ],
    BITWISE: [
        ("n", "N_atomic_{and,or,xor}", "void", "T*, T, int"),
        ("n", "N_atomic_fetch_{and,or,xor}", "T", "T*, T, int"),
    ],
    f"{INTEGER} short ushort": [
        ("ns", "N_wait_until", "void", "T*, int, T"),
        ("n", "N_test", "int", "T*, int, T"),
        *(
            (forms, name + vector, result, f"T*, size_t, {indices}const int*, int, {value}")
            for vector, value in (("", "T"), ("_vector", "T*"))
            for forms, name, result, indices in (
                ("ns", "N_wait_until_all", "void", ""),
                ("n", "N_test_all", "int", ""),
                ("n", "N_{wait_until,test}_any", "size_t", ""),
                ("n", "N_{wait_until,test}_some", "size_t", "size_t*, "),
            )
        ),
    ],
    "void": [
        ("nws", "{put,get}{8,16,32,64,128,mem}{,_nbi}", "void", f"{COPY}, int"),
        ("nws", "put{8,16,32,64,128,mem}_signal{,_nbi}", "void", f"{COPY}, {SIGNAL}"),
        ("nws", "{iput,iget}{8,16,32,64,128}", "void", STRIDES),
        ("nws", "broadcastmem", "int", f"{TEAM}, {COPY}, int"),
        ("nws", "{fcollect,alltoall}mem", "int", f"{TEAM}, {COPY}"),
        ("nws", "{barrier,sync}_all", "void", ""),
        ("nws", "{barrier,team_sync}", "int", TEAM),
        ("x", "barrier_warpgroup", "int", TEAM),
        ("x", "double2_maxloc_reduce_block", "int", f"{TEAM}, double2*, const double2*, size_t"),
        ("xsq", "signal_op", "void", SIGNAL),
        ("n", "signal_fetch", "uint64_t", "uint64_t*"),
        ("n", "signal_wait_until", "uint64_t", "uint64_t*, int, uint64_t"),
        ("s", "signal_wait_until", "void", "uint64_t*, int, uint64_t"),
        ("nw", "fence", "void", ""),
        ("nws", "quiet", "void", ""),
        ("xws", "flush", "void", ""),
        ("xw", "qp_{quiet,fence}", "void", "int, nvshmemx_qp_handle_t*, int"),
        ("x", "qp_create", "int", "int, nvshmemx_qp_handle_t**"),
        ("n", "{init,finalize}", "void", ""),
        ("n", "init_thread", "int", "int, int*"),
        ("x", "{,hostlib_}init_attr", "int", f"unsigned, {ATTR}"),
        ("x", "{hostlib_finalize,buffer_unregister_all,release_smem}", "void", ""),
        ("x", "get_uniqueid", "int", "nvshmemx_uniqueid_t*"),
        ("x", "set_attr_uniqueid_args", "int", f"int, int, const nvshmemx_uniqueid_t*, {ATTR}"),
        ("x", "set_attr_mpi_comm_args", "int", f"void*, {ATTR}"),
        ("x", "init_status", "int", ""),
        ("n", "query_thread", "void", "int*"),
        ("x", "status_string", "const char*", "int"),
        ("x", "cumodule_{init,finalize}", "int", "CUmodule"),
        ("x", "culibrary_{init,finalize}", "int", "CUlibrary"),
        ("n", "{my_pe,n_pes}", "int", ""),
        ("n", "global_exit", "void", "int"),
        ("n", "info_get_version", "void", "int*, int*"),
        ("n", "info_get_name", "void", "char*"),
        ("x", "vendor_get_version_info", "void", "int*, int*, int*"),
        ("n", "malloc", "void*", "size_t"),
        ("n", "{calloc,align}", "void*", "size_t, size_t"),
        ("n", "free", "void", "void*"),
        ("n", "ptr", "void*", "const void*, int"),
        ("x", "mc_ptr", "void*", f"{TEAM}, const void*"),
        ("x", "buffer_{register,unregister_symmetric}", "int", "void*, size_t"),
        ("x", "buffer_unregister", "int", "void*"),
        ("x", "buffer_register_symmetric", "void*", "void*, size_t, int"),
        ("x", "buffer_register_symmetric_at_preferred_address", "void*", "T*, size_t, T*, int"),
        ("n", "team_{my_pe,n_pes}", "int", TEAM),
        ("n", "team_translate_pe", "int", f"{TEAM}, int, {TEAM}"),
        ("n", "team_split_strided", "int", f"{TEAM}, int, int, int, {CONFIG}"),
        ("n", "team_split_2d", "int", f"{TEAM}, int, {CONFIG}, {CONFIG}"),
        ("n", "team_get_config", "void", f"{TEAM}, nvshmem_team_config_t*"),
        ("n", "team_destroy", "void", TEAM),
        ("x", "team_get_uniqueid", "int", "nvshmemx_team_uniqueid_t*"),
        ("x", "team_init", "int", f"{TEAM}*, nvshmem_team_config_t*, long, int, int"),
        ("x", "collective_launch", "int", "const T*, dim3, dim3, T**, size_t, cudaStream_t"),
        ("x", "collective_launch_query_gridsize", "int", "const T*, dim3, T**, size_t, int*"),
        ("x", "collective_launch_attr", "int", "const LaunchAttr*, const T*, T**"),
        ("x", "ask_smem", "int", "nvshmemx_smem_amount_t"),
        ("x", "give_smem", "void", "void*, size_t"),
        ("x", "region_start{,_block}", "int", "uint64_t*, const nvshmemx_region_attrs_t*"),
        ("x", "region_stop{,_block}", "int", "uint64_t"),
        ("x", "region_is_active", "int", "uint32_t, int*"),
    ],
}

VALUES = {
    "NVSHMEM_CMP_": "EQ 0 NE 1 GT 2 LE 3 LT 4 GE 5",
    "NVSHMEM_": "SIGNAL_SET 9 SIGNAL_ADD 10 THREAD_SERIALIZED 2 THREAD_MULTIPLE 3 PE_INVALID -1",
    "NVSHMEM_TEAM_": "INVALID -1 WORLD 0 SHARED 1 MC_SHARED 6 CONFIG_MASK_UNIQUEID 2",
    "NVSHMEM_STATUS_": "NOT_INITIALIZED 0 IS_BOOTSTRAPPED 1 IS_INITIALIZED 2 FULL_MPG 4",
    "NVSHMEMX_": "TEAM_NODE 2 TEAM_SAME_MYPE_NODE 3 SUCCESS 0 QP_DEFAULT 1 PE_ALL 32768",
    "NVSHMEMX_INIT_WITH_": "MPI_COMM 2 SHMEM 4 UNIQUEID 8",
    "NVSHMEMX_ERROR_": "INVALID_VALUE 1 NOT_SUPPORTED 3 COLLECTIVE_LAUNCH_FAILED 6 INTERNAL 7",
}
# Programs define these for themselves, after NVSHMEM_.
FREE = (
    "INT LONG LONGLONG ULONGLONG SIZE PTRDIFF FLOAT DOUBLE UINT INT32 UINT32 INT64 UINT64 FP16 "
    "BF16 SUM PROD MIN MAX AND OR XOR THREAD WARP WARPGROUP BLOCK ALL_SCOPES CHECK"
)


def choices(pattern: str) -> Iterator[str]:
    parts = [part.split(",") for part in re.split("[{}]", pattern)]
    return map("".join, itertools.product(*parts))


def forms_of(forms: str, name: str, parameters: str) -> Iterator[tuple[str, str]]:
    def then(last: str) -> str:
        return f"{parameters}, {last}" if parameters else last

    scopes = ("_warp", "_block") if "w" in forms else ()
    if "n" in forms:
        yield f"nvshmem_{name}", parameters
    if "x" in forms:
        yield f"nvshmemx_{name}", parameters
    yield from ((f"nvshmemx_{name}{scope}", parameters) for scope in scopes)
    if "s" in forms:
        yield f"nvshmemx_{name}_on_stream", then("cudaStream_t")
    if "q" in forms:
        yield from ((f"nvshmemx_qp_{name}{scope}", then("int")) for scope in ("", *scopes))


def lines() -> Iterator[str]:
    yield "#include <nvshmem.h>\n#include <nvshmemx.h>\n#include <type_traits>"
    yield "using LaunchAttr = nvshmemx_collective_launch_attr_t;"
    yield f"enum {{ {', '.join(f'NVSHMEM_{name}' for name in FREE.split())} }};"
    for prefix, text in VALUES.items():
        for name, value in re.findall(r"(\w+) (\S+)", text):
            yield f"static_assert({prefix}{name} == {value});"
    for types, rows in TABLE.items():
        for name_of_type, (forms, pattern, result, parameters) in itertools.product(
            types.split(), rows
        ):
            for stem in choices(pattern.replace("N", name_of_type)):
                for name, whole in forms_of(forms, stem, parameters):
                    c_type = C_TYPES.get(name_of_type, name_of_type)
                    signature = re.sub(r"\bT\b", c_type, f"{result}({whole})")
                    yield f"static_assert(std::is_same_v<decltype({name}), {signature}>);"


if __name__ == "__main__":
    Path(sys.argv[1]).write_text("\n".join(lines()) + "\n")
