"""Results of format 1 stay readable, and the benchmark still writes them."""

import importlib.util
import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import plot
from comparison import targets
from comparison.results import BenchError, load

SAMPLE = Path(__file__).with_name("format1.json")
COMMAND = os.environ.get("BENCH_COMMAND", "")


class StoredSample(unittest.TestCase):
    def test_sweeps_become_curves_in_both_units(self) -> None:
        (run,) = load(SAMPLE)
        times = plot.panels_of([run], plot.microseconds)
        rates = plot.panels_of([run], plot.gigabytes_per_second)
        self.assertEqual(list(times), ["put_wg", "sum_wg"])
        self.assertEqual(dict(times["sum_wg"]["anyshmem, 2 PEs"])[32], run.value("sum_wg", 32))
        rate = dict(rates["put_wg"]["anyshmem, 2 PEs"])[512]
        self.assertAlmostEqual(rate, run.value("put_wg", 512) or 0)
        self.assertAlmostEqual(rate * dict(times["put_wg"]["anyshmem, 2 PEs"])[512], 0.512)

    @unittest.skipUnless(importlib.util.find_spec("matplotlib"), "needs matplotlib")
    def test_both_plots_are_drawn(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([sys.executable, plot.__file__, SAMPLE, "--out", folder], check=True)
            for name in ("latency.png", "bandwidth.png"):
                self.assertTrue(Path(folder, name).read_bytes().startswith(b"\x89PNG"))

    def test_a_later_format_is_refused(self) -> None:
        with tempfile.NamedTemporaryFile("w") as file:
            json.dump(json.loads(SAMPLE.read_text()) | {"format": 2}, file)
            file.flush()
            with self.assertRaisesRegex(BenchError, "format 1, not 2"):
                load(Path(file.name))


@unittest.skipUnless(COMMAND, "needs BENCH_COMMAND, the path of anyshmem-bench")
class Command(unittest.TestCase):
    @staticmethod
    def bench(*options: str) -> subprocess.CompletedProcess[str]:
        command = [COMMAND, "--device=cpu", *options]
        return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)

    def test_its_json_has_every_field_of_the_sample(self) -> None:
        done = self.bench("--json", "--only", "put_wg,p_quiet", "--max-bytes", "64")
        self.assertEqual(done.returncode, 0, done.stderr)
        now, then = json.loads(done.stdout), json.loads(SAMPLE.read_text())
        self.assertEqual((now["format"], now["pes"]), (1, 2))
        self.assertEqual([row["bytes"] for row in now["rows"]], [64, 8])
        self.assertLessEqual(then.keys(), now.keys())
        self.assertLessEqual(then["rows"][0].keys(), now["rows"][0].keys())

    def test_every_target_names_a_case_and_size_that_is_measured(self) -> None:
        lines = self.bench("--list", "--max-bytes", "1024M").stdout.splitlines()
        points = {(words[0], int(words[1])) for words in map(str.split, lines)}
        others = {spec.name for spec in targets.NVSHMEM if (spec.name, spec.size) not in points}
        self.assertEqual(others, {"memory_device", "memory_host", "memory_context", "compile"})

    def test_a_bad_option_gets_one_line_that_names_it(self) -> None:
        for options in (["--only", "nothing"], ["--max-bytes", "3K"], ["--repeats", "0"], ["--x"]):
            done = self.bench("--list", *options)
            self.assertEqual((done.returncode, done.stderr.count("\n")), (1, 1))
            self.assertIn(f"'{options[-1]}'", done.stderr)

    def test_options_that_leave_nothing_to_measure_are_refused(self) -> None:
        done = self.bench("--list", "--only", "p_quiet", "--min-bytes", "64")
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertIn("--min-bytes", done.stderr)
