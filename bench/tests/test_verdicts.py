"""Collectives on a stream are judged against the best rival, by the target of their size."""

import json
import sys
import tempfile
import unittest
from pathlib import Path

from comparison.results import load

sys.path.append(str(Path(__file__).parents[1] / "python"))
import verdicts  # noqa: E402
from verdicts import ALL_GATHER, ALL_REDUCE, FUSED, KIB, MIB, ORDINARY, OURS, Row  # noqa: E402


def row_of(size: int, ours: float, call: str = ALL_REDUCE, floor: float | None = None) -> Row:
    """The best rival takes 10 us."""
    times = {OURS: ours, ORDINARY: ours, "slow": 30, "quick": 10}
    return Row(call, size, floor, {name: [0, time, 99] for name, time in times.items()})


class Targets(unittest.TestCase):
    def test_each_range_has_its_own_ratio(self) -> None:
        for call, size, contender, limit in [
            (ALL_REDUCE, 16 * KIB, OURS, 6),
            (ALL_GATHER, 32 * KIB, OURS, 8),
            (ALL_REDUCE, 128 * KIB, OURS, 8),
            (ALL_REDUCE, 256 * KIB, OURS, 9.5),
            (ALL_REDUCE, KIB, ORDINARY, 8),
            (ALL_REDUCE, MIB, ORDINARY, 8),
            (FUSED, 4 * MIB, OURS, 7),
        ]:
            with self.subTest(call=call, size=size, contender=contender):
                self.assertIs(verdicts.is_met(row_of(size, limit - 0.1, call), contender), True)
                self.assertIs(verdicts.is_met(row_of(size, limit + 0.1, call), contender), False)

    def test_only_large_sizes_may_meet_the_floor_instead(self) -> None:
        self.assertIs(verdicts.is_met(row_of(MIB, 10, floor=9.6), OURS), True)
        self.assertIs(verdicts.is_met(row_of(MIB, 10, floor=9.4), OURS), False)
        self.assertIs(verdicts.is_met(row_of(128 * KIB, 10, floor=10), OURS), False)

    def test_no_rival_gives_no_verdict_but_our_failure_is_a_miss(self) -> None:
        row = Row(ALL_REDUCE, KIB, samples={OURS: [1]}, troubles={ORDINARY: "wrong data"})
        self.assertEqual(
            verdicts.line(row, [OURS, ORDINARY]),
            "| all-reduce | 1 KiB | 1 | **failed** |  |  | ≤ 0.6 | ? |  | ≤ 0.8 | **no** |",
        )

    def test_the_floor_counts_each_buffer_once(self) -> None:
        self.assertEqual(verdicts.floor_of(ALL_REDUCE, 800, 4, copy_rate=100), 8)
        self.assertEqual(verdicts.floor_of(ALL_GATHER, 800, 4, copy_rate=100), 5)


class Report(unittest.TestCase):
    def test_a_size_slower_than_any_larger_one_of_its_call_is_named(self) -> None:
        rows = [row_of(KIB, 5.05), row_of(4 * KIB, 6), row_of(16 * KIB, 5)]
        found = verdicts.inversions([*rows, row_of(MIB, 1, ALL_GATHER)])
        sentence = "all-reduce of 4 KiB (6 us) is slower than of 16 KiB (5 us)."
        self.assertEqual(found, [f"{OURS}: {sentence}", f"{ORDINARY}: {sentence}"])

    def test_a_figure_is_named_when_most_of_its_samples_were_held_up(self) -> None:
        row = Row(ALL_REDUCE, KIB, None, {OURS: [2, 2.1, 77], "rival": [4, 44, 77]})
        sentence = "rival: all-reduce of 1 KiB was disturbed; its samples run from 4 to 77 us."
        self.assertEqual(verdicts.disturbances([row]), [sentence])

    def test_the_json_opens_as_format_1(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "figures.json")
            path.write_text(json.dumps(verdicts.document([row_of(KIB, 3)], [OURS, "quick"], {})))
            found = {run.label: run.value(ALL_REDUCE, KIB) for run in load(path)}
        self.assertEqual(found, {OURS: 3, "quick": 10})
