"""Checks that device libraries export every name of rocSHMEM's, and need nothing else.

Usage: check_exports.py <clang> <bitcode file>...
"""

import itertools
import re
import subprocess
import sys

TYPES = "float,double,char,schar,short,int,long,longlong,uchar,ushort,uint,ulong,ulonglong"
BITWISE = "uint,ulong,ulonglong,int32,int64,uint32,uint64"
STANDARD = f"{BITWISE},int,long,longlong,size,ptrdiff"
SCOPES = ",_wave,_wg"

# A name is one choice from each list.
FAMILIES = [
    ["my_pe,n_pes,ptr,query_thread,fence,fence_pe,quiet,pe_quiet,threadfence_system,int64_p"],
    ["putmem,getmem,putmem_signal", ",_nbi", SCOPES],
    ["signal_fetch,barrier_all,barrier,sync_all", SCOPES],
    [TYPES, "_put,_get,_put_signal", ",_nbi", SCOPES],
    [TYPES, "_p,_g"],
    [f"{STANDARD},float,double", "_atomic_", "fetch,set,swap"],
    [STANDARD, "_atomic_", "add,inc,fetch_add,fetch_inc,compare_swap"],
    [BITWISE, "_atomic_", ",fetch_", "and,or,xor"],
    [f"{TYPES},uint64", "_wait_until,_test"],
    [f"{TYPES},uint64", "_wait_until", "_all,_any,_some", ",_vector"],
    ["short,int,long,longlong,float,double", "_sum,_min,_max,_prod", "_reduce_wg"],
    ["ctx_tile_", "put,get", SCOPES],
    ["tile_", "allgather,broadcast,sum_reduce,min_reduce,max_reduce", SCOPES],
    ["tile_collective_wait"],
]
NAMES = {
    "rocshmem_" + "".join(choices)
    for family in FAMILIES
    for choices in itertools.product(*(part.split(",") for part in family))
}


def faults(clang: str, file: str) -> list[str]:
    command = [clang, "-cc1", "-w", "-emit-llvm", "-disable-llvm-passes", file, "-o", "-"]
    text = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    exported = re.findall(r"^define (?!internal|linkonce|hidden)[^@\n]*@(\w+)\(", text, re.M)
    undefined = re.findall(r"^declare [^@\n]*@(?!llvm\.)(\w+)\(", text, re.M)
    found = [f"lacks {name}" for name in sorted(NAMES - set(exported))]
    found += [f"needs {name}" for name in undefined]
    if not re.search(r"^@anyshmem_state = (?!internal|hidden).*externally_init", text, re.M):
        found.append("does not export anyshmem_state")
    return found


def main(clang: str, *files: str) -> int:
    lines = [f"{file} {fault}" for file in files for fault in faults(clang, file)]
    print(*lines, f"{len(files)} libraries, {len(NAMES)} names, {len(lines)} faults", sep="\n")
    return 1 if lines or not files else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
