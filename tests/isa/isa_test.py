"""Holds the compiled kernels of probes.hip and heavy.hip to one architecture's memory model.

CMakeLists.txt names the architecture and the files in the environment.
"""

import itertools
import os
import re
import unittest
from functools import cache
from pathlib import Path

from binaries import CodeObject, code_object, constructors
from lanes import lost_copies
from listing import END, Function, parse_ptx
from models import MODELS, VMCNT, Amdgpu

ARCHITECTURE = os.environ["ARCHITECTURE"]
MODEL = MODELS[ARCHITECTURE]
WIDTHS = (1, 2, 4, 8)
SCOPES = ("gpu", "system")
GROUPS = ("", "_wave", "_wg")


@cache
def probes() -> dict[str, Function]:
    if isinstance(MODEL, Amdgpu):
        return code_object(os.environ["PROBES"], ARCHITECTURE).functions
    return parse_ptx(Path(os.environ["PROBES"]).read_text())


def outlined(name: str) -> list[Function]:
    """The copies of one of the library's functions."""
    found = [function for symbol, function in probes().items() if f"{len(name)}{name}" in symbol]
    if not found:
        raise AssertionError(f"the probes hold no function {name}")
    return found


class Primitives(unittest.TestCase):
    def assert_only(self, probe: str, kind: str, expected: list[str]) -> None:
        found = probes()[probe].find(kind)
        self.assertEqual(len(found), len(expected), f"{probe} has {found}")
        for instruction, pattern in zip(found, expected, strict=True):
            self.assertRegex(instruction, f"^(?:{pattern})$", probe)

    def assert_acquires(self, probe: str, width: int) -> None:
        probes()[probe].require_on_every_path(
            MODEL.poll(width), MODEL.acquire(width), MODEL.data_load()
        )

    def test_a_relaxed_access_is_one_instruction_of_system_scope(self) -> None:
        for width in WIDTHS:
            self.assert_only(f"load_relaxed_{width}", MODEL.any_load, [MODEL.load(width)])
            self.assert_only(f"store_relaxed_{width}", MODEL.any_store, [MODEL.store(width)])

    def test_load_acquire_comes_before_later_loads(self) -> None:
        for width in WIDTHS:
            self.assert_acquires(f"load_acquire_{width}", width)

    def test_store_pair_has_system_scope(self) -> None:
        self.assert_only("store_pair", MODEL.any_store, MODEL.store_pair())

    def test_load_fresh_bypasses_the_caches(self) -> None:
        self.assert_only("load_fresh", MODEL.any_load, MODEL.load_fresh())

    def test_fetch_acquires_and_set_is_a_store(self) -> None:
        for width in (4, 8):
            self.assert_acquires(f"atomic_fetch_{width}", width)
            self.assert_only(f"atomic_set_{width}", MODEL.any_store, [MODEL.store(width)])

    def test_an_update_is_one_atomic_that_every_link_carries(self) -> None:
        operations = ("swap", "compare_swap", "add", "and", "or", "xor")
        for operation, width, form in itertools.product(operations, (4, 8), ("", "_of_zero")):
            probe = f"atomic_{operation}_{width}{form}"
            with self.subTest(probe):
                self.assert_only(probe, MODEL.any_atomic, [MODEL.atomic(operation, width)])

    def test_a_fence_releases_and_acquires_at_its_scope(self) -> None:
        for name, scope in itertools.product(("fence", "fence_all"), SCOPES):
            probe, sequential = probes()[f"{name}_{scope}"], name == "fence_all"
            with self.subTest(probe.name):
                probe.require_on_every_path(
                    MODEL.data_store(), MODEL.fence(scope, sequential), MODEL.data_load()
                )
                probe.require_on_every_path(
                    MODEL.load(8), MODEL.fence_after_load(scope, sequential), MODEL.data_load()
                )


class Operations(unittest.TestCase):
    """On a mapped peer. What goes to the proxy is in calls, which the paths step over."""

    def assert_releases(self, probe: str, steps: list[str], flag: str) -> None:
        with self.subTest(probe):
            probes()[probe].require_on_every_path(MODEL.data_store(), steps, flag)

    @staticmethod
    def fence_of(group: str, scope: str) -> list[str]:
        return MODEL.group_fence(scope) if group == "_wg" else MODEL.fence(scope)

    def test_fence_stands_between_two_puts(self) -> None:
        for name, scope in itertools.product(("put_fence_put", "put_fence_pe_put"), SCOPES):
            self.assert_releases(f"{name}_{scope}", MODEL.fence(scope), MODEL.store(8))

    def test_quiet_stands_between_a_put_and_a_get(self) -> None:
        for name, scope in itertools.product(("put_quiet_get", "put_pe_quiet_get"), SCOPES):
            self.assert_releases(f"{name}_{scope}", MODEL.fence(scope, True), MODEL.load(8))

    def test_a_signal_follows_the_data_of_the_whole_group(self) -> None:
        for group, scope in itertools.product(GROUPS, SCOPES):
            fence = self.fence_of(group, scope)
            self.assert_releases(f"put_signal_set{group}_{scope}", fence, MODEL.store(8))
            # Where a link lacks atomics, a call hands the addition to the proxy.
            for addition in (MODEL.atomic("add", 8), MODEL.call):
                self.assert_releases(f"put_signal_add{group}_{scope}", fence, addition)

    def test_a_barrier_releases_before_it_tells_a_peer(self) -> None:
        for group, scope in itertools.product(GROUPS, SCOPES):
            fence = self.fence_of(group, scope)
            self.assert_releases(f"barrier{group}_{scope}", fence, MODEL.store(8))

    def test_a_barrier_acquires_for_the_whole_group(self) -> None:
        for group, scope in itertools.product(GROUPS, SCOPES):
            steps = MODEL.acquire(8) + ([MODEL.barrier] if group == "_wg" else [])
            probe = probes()[f"barrier{group}_{scope}"]
            probe.require_on_every_path(MODEL.poll(8), steps, MODEL.data_load())
        for slow_path in outlined("await_word"):
            slow_path.require_on_every_path(MODEL.poll(8), MODEL.acquire(8), END)

    def test_a_wait_and_a_test_acquire(self) -> None:
        for name in ("wait_for_flag", "test_flag"):
            probes()[name].require_on_every_path(MODEL.poll(8), MODEL.acquire(8), MODEL.data_load())

    def test_a_synchronized_get_may_use_the_caches(self) -> None:
        probe = probes()["get_synchronized"]
        self.assertTrue(probe.find(MODEL.any_load))
        self.assertEqual(probe.find(MODEL.load(8)), [])

    def test_a_fetch_add_whose_value_is_ignored_asks_for_none(self) -> None:
        probe = probes()["fetch_add_ignored"]
        text = " ".join(probe.instructions)
        additions = probe.find(MODEL.atomic("add", 8))
        self.assertTrue(any(MODEL.drops_result(each, text) for each in additions), additions)

    def test_a_get_has_eight_fresh_vectors_in_flight(self) -> None:
        for function in (probes()["get"], *outlined("copy_unaligned")):
            events = function.find(f"{MODEL.fresh_vector()}|{VMCNT}|{MODEL.any_store}")
            loads = "".join("L" if re.match(MODEL.fresh_vector(), e) else " " for e in events)
            self.assertIn("L" * 8, loads, function.name)


class CodeObjects(unittest.TestCase):
    """AMD's alone."""

    def setUp(self) -> None:
        assert isinstance(MODEL, Amdgpu)
        self.model = MODEL
        self.objects: dict[str, CodeObject] = {
            name: code_object(os.environ[name], ARCHITECTURE)
            for name in ("PROBES", "HEAVY", "LIBRARY")
        }

    def test_the_state_is_exported_under_its_plain_name(self) -> None:
        for name, code in self.objects.items():
            self.assertIn("anyshmem_state", code.exports, name)

    def test_a_unit_enrols_after_hip_has_registered_it(self) -> None:
        order = constructors(os.environ["PROBES"])
        self.assertLess(
            order.index("__hip_module_ctor"), order.index("anyshmem::detail::enrol_this_module()")
        )

    def test_kernels_fit_a_work_group_of_1024(self) -> None:
        for group in GROUPS:
            kernel = self.objects["HEAVY"].kernels[f"heavy{group}"]
            self.assertEqual(kernel["max_flat_workgroup_size"], "1024")
        for code in self.objects.values():
            for name, kernel in code.kernels.items():
                # The count includes the accumulators.
                needed = int(kernel["vgpr_count"]) * int(kernel["max_flat_workgroup_size"])
                self.assertLessEqual(needed, self.model.registers * 1024, name)

    def test_no_function_has_an_atomic_that_pcie_lacks(self) -> None:
        carried = "|".join(
            self.model.atomic(operation, width)
            for operation, width in itertools.product(("add", "swap", "compare_swap"), (4, 8))
        )
        for code in self.objects.values():
            atomics = [a for f in code.functions.values() for a in f.find(self.model.any_atomic)]
            self.assertTrue(atomics)
            self.assertEqual([a for a in atomics if not re.fullmatch(carried, a)], [])

    def test_no_register_is_copied_while_every_lane_is_off(self) -> None:
        # clang 19 is known to miscompile one of the heavy kernels, as docs/amd.md says.
        for name in ("LIBRARY", "PROBES"):
            functions = self.objects[name].functions.values()
            lost = [copy for function in functions for copy in lost_copies(function)]
            self.assertEqual(lost, [], f"the compiler has miscompiled {name}; see docs/amd.md")

    def test_a_lost_copy_would_be_found(self) -> None:
        copy, restore = "v_accvgpr_write_b32 a21, v63", "s_or_b64 exec, exec, s[0:1]"
        whole_wave = [
            "s_or_saveexec_b64 s[100:101], -1",
            "v_mov_b32_e32 v44, v6",
            "s_mov_b64 exec, s[100:101]",
            "v_readlane_b32 s0, v44, 10",
        ]
        for branch in ("s_cbranch_execz L1", "s_cbranch_execnz L0"):
            for join, expected in (
                ([copy, *whole_wave, restore], [f"f: {copy}"]),
                ([*whole_wave, copy, restore], [f"f: {copy}"]),
                ([*whole_wave, restore, copy], []),
            ):
                function = Function("f", [branch, *join, "s_endpgm"], {"L0": 0, "L1": 1})
                self.assertEqual(lost_copies(function), expected)

    def test_the_wave_size_is_the_kernels(self) -> None:
        lanes = self.model.lanes
        self.assertEqual(self.objects["PROBES"].kernels["lanes"]["wavefront_size"], str(lanes))
        self.assertTrue(probes()["lanes"].find(rf".*mov_b32\w* v\d+, {lanes}\b.*"))

    def test_the_clock_is_the_steady_one_in_nanoseconds(self) -> None:
        scaling = rf"\w+_(mul|mad)_.*, {self.model.tick_ns}\b.*"
        probes()["now"].require_on_every_path(self.model.clock, [scaling], self.model.any_store)


if __name__ == "__main__":
    unittest.main()
