"""The instructions that each architecture's memory model prescribes, as regular expressions.

AMD's are from the tables of code sequences in LLVM's "User Guide for AMDGPU Backend", section
"Memory Model"; NVIDIA's from the PTX manual's "Memory Consistency Model". A scope is "gpu", which
LLVM calls agent, or "system". Widths are in bytes.
"""

import re
from dataclasses import dataclass

VMCNT = r"s_waitcnt .*vmcnt\(0\).*"
VSCNT = r"s_waitcnt_vscnt null, 0x0"
CACHE_BIT = r"(?:glc|slc|dlc|sc0|sc1|nt)\b"


@dataclass(frozen=True)
class Amdgpu:
    load_bits: str  # Of a monotonic access at system scope.
    store_bits: str
    atomic_bits: str  # Besides the one that asks for the old value.
    return_bit: str
    stores_done: str
    write_back: dict[str, list[str]]  # A release, where waiting for the stores is not enough.
    invalidate: dict[str, list[str]]  # An acquire, after the wait for the loads.
    lanes: int
    registers: int  # What each thread of a work-group of 1024 can have, accumulators included.
    clock: str
    tick_ns: int

    any_load = r"(global|flat)_load_.*"
    any_store = r"(global|flat)_store_.*"
    any_atomic = r"(global|flat)_atomic_.*"
    barrier = "s_barrier"
    call = r"s_swappc_b64 .*"

    @staticmethod
    def access(name: str, bits: str) -> str:
        """An instruction with exactly these cache bits."""
        return rf"(global|flat)_{name}( (?!{CACHE_BIT})\S+)*" + (f" {bits}" if bits else "")

    @staticmethod
    def typed(width: int) -> str:
        """GFX11 renamed the types."""
        return {
            1: "([us]?byte|[uib]8)",
            2: "([us]?short|[uib]16)",
            4: "(dword|b32)",
            8: "(dwordx2|b64)",
            16: "(dwordx4|b128)",
        }[width]

    def data_load(self) -> str:
        return self.access(f"load_{self.typed(2)}", "")

    def data_store(self) -> str:
        return rf"(global|flat)_store_{self.typed(1)} .*"

    def load(self, width: int) -> str:
        return self.access(f"load_{self.typed(width)}", self.load_bits)

    def poll(self, width: int) -> str:
        return self.load(width)

    def store(self, width: int) -> str:
        return self.access(f"store_{self.typed(width)}", self.store_bits)

    def store_pair(self) -> list[str]:
        return [self.store(8)] * 2

    def load_fresh(self) -> list[str]:
        return [self.load(8)] * 2

    def fresh_vector(self) -> str:
        return self.load(16)

    def atomic(self, operation: str, width: int) -> str:
        """PCIe has no and, or and xor."""
        name = operation if operation in ("add", "swap") else "cmpswap"
        suffix = "(_[ub]32)?" if width == 4 else "_(x2|[ub]64)"
        scope = f" {self.atomic_bits}" if self.atomic_bits else ""
        return self.access(f"atomic_{name}{suffix}", "") + f"( {self.return_bit})?{scope}"

    def drops_result(self, atomic: str, _function: str) -> bool:
        return self.return_bit not in atomic.split()

    def acquire(self, width: int) -> list[str]:
        return [self.load(width), *self.fence_after_load("system")]

    def fence_after_load(self, scope: str, _sequential: bool = False) -> list[str]:
        return [VMCNT, *self.invalidate[scope]]

    def fence(self, scope: str, _sequential: bool = False) -> list[str]:
        """After a store of the same wave. A seq_cst fence is the same as an acq_rel one."""
        return [*(self.write_back[scope] or [self.stores_done]), *self.invalidate[scope]]

    def group_fence(self, scope: str) -> list[str]:
        """After another wave's store, which only that wave can wait for."""
        return [self.stores_done, self.barrier, *self.write_back[scope], *self.invalidate[scope]]


class Ptx:
    any_load = r"ld\.(?!param|const|local).*"
    any_store = r"st\.(?!param|local).*"
    any_atomic = r"(atom|red)\..*"
    barrier = r"bar(rier)?\.sync .*"
    call = r"call\b.*"

    def data_load(self) -> str:
        return r"ld\.global\.[usb]16 .*"

    def data_store(self) -> str:
        return r"st\.(?!param|local)(\S+\.)?[usb]8 .*"

    def load(self, width: int) -> str:
        return rf"ld\.relaxed\.sys(\.global)?\.[ub]{width * 8} .*"

    def poll(self, width: int) -> str:
        return rf"ld\.(relaxed|acquire|volatile)\S*\.[ub]{width * 8} .*"

    def store(self, width: int) -> str:
        return rf"st\.relaxed\.sys(\.global)?\.[ub]{width * 8} .*"

    def store_pair(self) -> list[str]:
        return [r"st\.relaxed\.sys(\.global)?\.v2\.[ub]64 .*"]

    def load_fresh(self) -> list[str]:
        return [self.fresh_vector()]

    def fresh_vector(self) -> str:
        """Cached at the global level only, so never in L1."""
        return r"ld(\.global)?\.cg\.v4\.[ub]32 .*"

    def atomic(self, operation: str, width: int) -> str:
        name = {"swap": "exch", "compare_swap": "cas"}.get(operation, operation)
        return rf"(atom|red)(?=\S*\.sys\.)\S*\.{name}\.(\S+\.)?[ub]{width * 8} .*"

    def drops_result(self, atomic: str, function: str) -> bool:
        """ptxas makes a reduction of an atomic whose register is never read."""
        return len(re.findall(rf"{atomic.split()[1].rstrip(',')}\b", function)) == 1

    def acquire(self, width: int) -> list[str]:
        return [rf"ld\.acquire\.sys(\.global)?\.[ub]{width * 8} .*"]

    def fence_after_load(self, scope: str, sequential: bool = False) -> list[str]:
        return self.fence(scope, sequential)

    def fence(self, scope: str, sequential: bool = False) -> list[str]:
        return [rf"fence\.{'sc' if sequential else 'acq_rel'}\.{scope[:3]}"]

    def group_fence(self, scope: str) -> list[str]:
        return [self.barrier, *self.fence(scope)]


MODELS: dict[str, Amdgpu | Ptx] = {
    "gfx90a": Amdgpu(
        load_bits="glc",
        store_bits="",
        atomic_bits="",
        return_bit="glc",
        stores_done=VMCNT,
        write_back={"gpu": [], "system": ["buffer_wbl2", VMCNT]},
        invalidate={
            "gpu": ["buffer_wbinvl1_vol"],
            "system": ["buffer_invl2", "buffer_wbinvl1_vol"],
        },
        lanes=64,
        registers=128,
        clock=r"s_memrealtime .*",
        tick_ns=40,
    ),
    "gfx942": Amdgpu(
        load_bits="sc0 sc1",
        store_bits="sc0 sc1",
        atomic_bits="sc1",
        return_bit="sc0",
        stores_done=VMCNT,
        write_back={"gpu": ["buffer_wbl2 sc1", VMCNT], "system": ["buffer_wbl2 sc0 sc1", VMCNT]},
        invalidate={"gpu": ["buffer_inv sc1"], "system": ["buffer_inv sc0 sc1"]},
        lanes=64,
        registers=128,
        clock=r"s_memrealtime .*",
        tick_ns=10,
    ),
    "gfx1100": Amdgpu(
        load_bits="glc",
        store_bits="",
        atomic_bits="",
        return_bit="glc",
        stores_done=VSCNT,
        write_back={"gpu": [], "system": []},
        invalidate=dict.fromkeys(("gpu", "system"), ["buffer_gl1_inv", "buffer_gl0_inv"]),
        lanes=32,
        registers=192,
        clock=r"s_sendmsg_rtn_b64 .*MSG_RTN_GET_REALTIME.*",
        tick_ns=10,
    ),
    "sm_90": Ptx(),
}
