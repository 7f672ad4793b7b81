"""A comparison outlives its programs' failures, and judges figures by their targets."""

import sys
import unittest
from pathlib import Path
from unittest import mock

import compare as command
from comparison import modes, targets
from comparison.jobs import Job, run_bench
from comparison.results import Run, best_of, median_of
from comparison.table import Line, compare


def run_with(*rows: tuple[str, int, float], verified: bool = True) -> Run:
    keys = ("name", "bytes", "median")
    records = [dict(zip(keys, row, strict=True), unit="", verified=verified) for row in rows]
    return Run("run", {"pes": 2}, records)


def line_of(name: str, ours: Run, peer: Run, system: Run | None = None) -> Line:
    lines = compare("", targets.NVSHMEM, ours, peer, system).lines
    return next(line for line in lines if line.name == name)


class Settings(unittest.TestCase):
    def test_each_row_takes_the_best_setting_whose_data_was_right(self) -> None:
        def run(label: str, rate: float, time: float, verified: bool = True) -> Run:
            rows = run_with(("put_wg", targets.LONE, rate), ("sum_wg", 32, time), verified=verified)
            rows.rows[0]["unit"], rows.rows[1]["unit"] = "GB/s", "us"
            return Run(label, rows.setup, rows.rows)

        best = best_of([run("plain", 10, 4), run("TMA", 40, 5), run("wrong", 99, 1, False)])
        lines = [line_of(name, run("ours", 1, 1), best) for name in ("put_wg", "sum_wg")]
        self.assertEqual([(each.peer, each.peer_setting) for each in lines], [(40, "TMA"), (4, "")])

    def test_a_setting_that_failed_is_shown_beside_the_figure_of_another(self) -> None:
        hung = Run("TMA", failures={"put_wg": "timed out"})
        plain = run_with(("put_wg", targets.LONE, 10))
        line = line_of("put_wg", plain, best_of([plain, hung]))
        self.assertEqual((line.peer, line.trouble), (10, "run: timed out with TMA"))


class Turns(unittest.TestCase):
    def test_each_row_takes_its_own_median(self) -> None:
        runs = [run_with(("a", 8, a), ("b", 8, b)) for a, b in ((1, 5), (9, 4), (2, 7))]
        middle = median_of(runs)
        self.assertEqual((middle.value("a"), middle.value("b")), (2, 5))

    def test_wrong_data_in_one_turn_is_not_outvoted(self) -> None:
        runs = [run_with(("a", 8, a), verified=a != 3) for a in (1, 2, 3)]
        self.assertIsNone(median_of(runs).value("a"))


class Failures(unittest.TestCase):
    def test_the_cases_after_a_hang_or_a_crash_still_run(self) -> None:
        job = Job("unreliable", [sys.executable], Path(__file__).with_name("unreliable_bench.py"))
        run = run_bench(job, [], [], patience=3)
        self.assertEqual(
            [(row["name"], row["bytes"]) for row in run.rows],
            [("first", 8), ("first", 64), ("hangs", 8), ("last", 8), ("last", 64)],
        )
        self.assertEqual(
            run.failures, {"hangs": "timed out at 64 B", "crashes": "exit status 3 at 8 B"}
        )

    def test_a_crash_after_the_last_row_is_a_failure(self) -> None:
        job = Job("unreliable", [sys.executable], Path(__file__).with_name("unreliable_bench.py"))
        run = run_bench(job, ["first"], [], patience=3)
        self.assertEqual(len(run.rows), 2)
        self.assertEqual(run.failures, {"*": "exit status 4 after the last row"})

    def test_anyshmem_must_be_right_as_its_own_rival_too(self) -> None:
        right, wrong = (run_with(("a", 8, 1), verified=each) for each in (True, False))
        self.assertTrue(modes.Comparison([right], wrong, [], peer_is_ours=True).went_wrong())

    def test_a_failed_row_is_shown_and_misses_its_target(self) -> None:
        ours = Run("ours", failures={"put_signal": "timed out"})
        table = compare("", targets.NVSHMEM, ours, run_with(("put_signal", 8, 2)))
        self.assertEqual([line.met for line in table.lines], [False])
        self.assertIn("ours: timed out", table.markdown())

    def test_wrong_data_has_no_figure(self) -> None:
        ours = run_with(("put_signal", 8, 1), verified=False)
        line = line_of("put_signal", ours, run_with(("put_signal", 8, 2)))
        self.assertEqual((line.ours, line.met, line.trouble), (None, False, "run: wrong data"))

    def test_a_program_that_never_started_misses_every_target(self) -> None:
        table = compare("", targets.NVSHMEM, Run("ours", failures={"*": "gave up"}), Run("peer"))
        self.assertEqual({line.met for line in table.lines if line.target}, {False})

    def test_wrong_data_with_system_scope_is_shown(self) -> None:
        right = run_with(("put_signal", 8, 1))
        wrong = run_with(("put_signal", 8, 1), verified=False)
        (line,) = compare("", targets.NVSHMEM, right, right, wrong).lines
        self.assertEqual((line.system_scope, line.trouble), (None, "run: wrong data"))

    def test_a_garbled_line_is_no_result(self) -> None:
        run = Run("run")
        for line in ('{"format": 1, "libr', ',{"name": "put_wg", a warning {in braces}'):
            self.assertFalse(run.take_line(line))
        self.assertEqual(run, Run("run"))

    def test_the_command_fails_for_any_row_of_ours_and_for_none_of_the_peer(self) -> None:
        right = run_with(("put_wg", 512, 1))
        wrong = run_with(("put_wg", 512, 1), verified=False)
        hung = Run("run", failures={"put_wg": "timed out"})
        for ours, peer, status in ((right, wrong, 0), (wrong, right, 1), (hung, right, 1)):
            outcome = [modes.Comparison([right, ours], peer, [])]
            with (
                mock.patch.object(modes, "beside_mpi", return_value=outcome),
                mock.patch.object(sys, "argv", ["compare.py", "mpi"]),
            ):
                self.assertEqual(command.main(), status)


class Verdicts(unittest.TestCase):
    def test_a_time_is_judged_by_its_ratio(self) -> None:
        peer = run_with(("put_signal", 8, 2))
        for ours, system, met in ((1.7, 1.75, True), (1.9, 1.7, False), (1.7, 1.9, False)):
            runs = [run_with(("put_signal", 8, time)) for time in (ours, system)]
            line = line_of("put_signal", runs[0], peer, runs[1])
            self.assertEqual((line.ratio, line.met), (ours / 2, met))

    def test_there_is_no_verdict_without_the_peer(self) -> None:
        self.assertIsNone(line_of("put_signal", run_with(("put_signal", 8, 1)), Run("peer")).met)

    def test_a_bandwidth_near_memcpy_meets_any_ratio(self) -> None:
        peer = run_with(("put_132", targets.GRID, 900))
        for rate, met in ((960, True), (940, False)):
            ours = run_with(("memcpy", targets.GRID, 1000), ("put_132", targets.GRID, rate))
            line = line_of("put_132", ours, peer)
            self.assertEqual((line.target, line.met), ("≥ 1.7 or 0.95 of memcpy", met))

    def test_without_memcpy_only_the_ratio_can_settle_a_bandwidth(self) -> None:
        peer = run_with(("put_132", targets.GRID, 500))
        for rate, met in ((860, True), (840, None)):
            self.assertIs(
                line_of("put_132", run_with(("put_132", targets.GRID, rate)), peer).met, met
            )

    def test_an_unaligned_put_must_also_keep_up_with_an_aligned_one(self) -> None:
        name = "put_132_unaligned"
        for rate, met in ((860, True), (840, False)):
            ours = run_with(("put_132", targets.GRID, 1000), (name, targets.GRID, rate))
            self.assertEqual(line_of(name, ours, run_with((name, targets.GRID, 90))).met, met)
