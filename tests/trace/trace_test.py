"""Runs the scenes of traced.cpp, and checks the counts that they print and the traces."""

import os
import re
import subprocess
import tempfile
import unittest
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path

from trace_file import Trace

PROGRAM = os.environ["PROGRAM"]


def tables(output: str) -> dict[int, dict[str, list[int]]]:
    """What dump_stats printed: for each PE, the numbers in each row."""
    blocks = re.findall(r"anyshmem: PE (\d+) of \d+\n(.*?read from[ \d]+)\n", output, re.DOTALL)
    row = re.compile(r"^(?:PE \d+ )?([a-z_ ]+?) +(\d[ \d]*)$", re.MULTILINE)
    return {
        int(pe): {title: [int(n) for n in cells.split()] for title, cells in row.findall(block)}
        for pe, block in blocks
    }


class Case(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.path = self.folder / "job.json"

    def job(
        self, pes: int, *command: str | bytes, status: int = 0, **settings: str
    ) -> "subprocess.CompletedProcess[str]":
        settings = {"TRACE": self.path.name, "TIMEOUT": "30"} | settings
        result = subprocess.run(
            [os.environ["LAUNCHER"], "-n", str(pes), *command],
            env=os.environ | {f"ANYSHMEM_{name}": value for name, value in settings.items()},
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=100,
            check=False,
        )
        self.assertEqual(result.returncode, status, result.stderr)
        return result

    def files(self) -> list[str]:
        return sorted(path.name for path in self.folder.iterdir())

    def check_tour(self, trace: Trace) -> None:
        self.assertEqual(trace.titles, {pe: f"PE {pe}" for pe in range(trace.pes)})
        for pe in range(trace.pes):
            peer = (pe + 1) % trace.pes
            calls = Counter(
                (one.track.split(" +")[0], one.name, one.args.get("peer"), one.args["bytes"])
                for one in trace.slices
                if one.pe == pe and one.kind != "proxy"
            )
            host = [
                ("calloc", None, 4048),
                ("putmem", peer, 100 + pe),
                ("long_g", peer, 8),
                ("fence", None, 0),
                ("putmem_on_stream", peer, 7),
                ("team_split_strided", None, 0),
                ("ctx_long_g", trace.pes - 1, 8),
                ("ctx_long_sum_reduce", None, 8),
                ("malloc", None, 64),
                ("free", None, 0),
                ("barrier_all", None, 0),
                ("quiet", None, 0),
                ("finalize", None, 0),
            ]
            each = [("long_atomic_add", peer, 8)] * 4 + [("putmem_signal_wg", peer, 1000)]
            first = [("signal_wait_until", None, 8), ("barrier_all_wg", None, 0)]
            tracks: dict[str, Sequence[tuple[str, int | None, int]]]
            tracks = {"host thread 0": host, "work-group 0": each + first}
            tracks |= {"work-group 1": each, "work-group 2": each}
            expected = Counter(
                (track, f"rocshmem_{name}", to, size)
                for track, made in tracks.items()
                for name, to, size in made
            )
            self.assertEqual(calls, expected)
            adders = Counter(
                one.args["thread"] for one in trace.named("rocshmem_long_atomic_add", pe)
            )
            self.assertEqual(adders, {0: 3, 1: 3, 2: 3, 3: 3})
        self.check_one_clock(trace)

    def check_one_clock(self, trace: Trace) -> None:
        """No effect comes before its cause, by more than the error that the trace admits."""
        slack = 2 * Decimal(max(end["clock_error_ns"] for end in trace.ends.values())) / 1000
        for name in "rocshmem_barrier_all", "rocshmem_barrier_all_wg":
            stays = trace.named(name)
            self.assertLessEqual(max(s.begin for s in stays), min(s.end for s in stays) + slack)
        for pe in range(trace.pes):
            (before,) = trace.named("rocshmem_barrier_all", pe)
            (inside,) = trace.named("rocshmem_barrier_all_wg", pe)
            (after,) = trace.named("rocshmem_quiet", pe)
            self.assertLessEqual(before.end, inside.begin + slack)
            self.assertLessEqual(inside.end, after.begin + slack)


class Timeline(Case):
    def test_every_call_is_in_the_one_file(self) -> None:
        self.job(3, PROGRAM, "tour")
        self.assertEqual(self.files(), ["job.json"])
        self.check_tour(Trace(self.path))

    def test_calls_are_counted_without_a_trace(self) -> None:
        printed = tables(self.job(3, PROGRAM, "tour", TRACE="").stdout)
        self.assertEqual(self.files(), [])
        self.assertEqual(sorted(printed), [0, 1, 2])
        expected = {
            "put": [2, 107, 0, 0],
            "put_signal": [0, 0, 3, 3000],
            "get": [2, 16, 0, 0],
            "atomic": [0, 0, 12, 96],
            "fence": [1, 0, 0, 0],
            "quiet": [1, 0, 0, 0],
            "wait": [0, 0, 1, 8],
            "test": [1, 0, 0, 0],
            "barrier": [1, 0, 1, 0],
            "reduction": [1, 8, 0, 0],
            "heap": [3, 4112, 0, 0],
            "team": [1, 0, 0, 0],
            "wrote to": [0, 3203, 0],
            "read from": [0, 8, 8],
        }
        self.assertEqual(printed[0], expected)
        self.assertEqual(printed[2]["wrote to"], [3205, 0, 0])

    def test_one_pe_prints_alone_what_came_after_a_reset(self) -> None:
        expected = {"put": [1, 8, 0, 0], "wrote to": [0, 8], "read from": [0, 0]}
        self.assertEqual(tables(self.job(2, PROGRAM, "reset").stdout), {0: expected})

    def test_a_full_buffer_says_what_it_dropped(self) -> None:
        result = self.job(1, PROGRAM, "tour", TRACE_BUFFER="1K")
        trace = Trace(self.path)
        dropped = trace.ends[0]["dropped_on_cpu"] + trace.ends[0]["dropped_on_gpu"]
        self.assertEqual(len(trace.slices) + dropped, 30)
        self.assertIn(len(trace.slices), (1024 // 48, 2 * (512 // 48)))
        self.assertEqual(trace.titles[0], f"PE 0 ({dropped} events dropped)")
        self.assertIn(f"lacks the last {dropped} events", result.stderr)

    def test_each_pe_of_a_failed_job_saves_its_part(self) -> None:
        result = self.job(2, PROGRAM, "fail", status=1)
        self.assertEqual(self.files(), ["job.pe0.json", "job.pe1.json"])
        self.assertIn("job.pe1.json", result.stderr)
        self.assertEqual(
            len(Trace(self.folder / "job.pe0.json").named("rocshmem_long_wait_until")), 1
        )
        self.assertEqual(len(Trace(self.folder / "job.pe1.json").named("rocshmem_long_p")), 1)


class Nodes(Case):
    def test_the_proxy_has_a_track(self) -> None:
        self.job(3, PROGRAM, "tour", PES_PER_NODE="2")
        trace = Trace(self.path)
        self.check_tour(trace)
        for name, pe, peer in ("send", 1, 2), ("serve", 2, 1):
            work = [one for one in trace.named(name, pe) if one.args["peer"] == peer]
            self.assertTrue(all(one.track.startswith("proxy") for one in work))
            self.assertTrue(any(one.args["bytes"] > 0 for one in work))

    @unittest.skipUnless(PROGRAM.endswith("-cpu"), "mpi-rma does not reach a GPU's memory")
    def test_one_sided_transfers_are_drawn(self) -> None:
        self.job(2, PROGRAM, "tour", PES_PER_NODE="1", TRANSPORT="mpi-rma")
        puts = [one.args for one in Trace(self.path).named("MPI put", 0)]
        self.assertEqual(puts.count({"bytes": 1000, "peer": 1}), 3)


class Threads(Case):
    def test_no_count_or_event_is_lost(self) -> None:
        printed = tables(self.job(2, PROGRAM, "flood", "250").stdout)
        self.assertEqual(printed[1]["put"], [2000, 16000, 0, 0])
        self.assertEqual(len(Trace(self.path).named("rocshmem_long_p", 1)), 2000)


class Files(Case):
    def test_a_stored_trace_of_format_1_opens(self) -> None:
        self.check_tour(Trace(Path(__file__).with_name("format-1.json")))

    def test_only_pe_0_needs_the_folder(self) -> None:
        script = f'[ $ANYSHMEM_PE = 0 ] || ANYSHMEM_TRACE=absent/job.json; exec "{PROGRAM}" tour'
        self.job(2, "sh", "-c", script)
        self.check_tour(Trace(self.path))

    def test_clocks_that_differ_are_aligned(self) -> None:
        shift = "unshare --time --fork --monotonic"
        if subprocess.run(f"{shift} 1 true", shell=True, check=False).returncode != 0:
            self.skipTest("time namespaces are not available")
        self.job(3, "sh", "-c", f'exec {shift} $(((ANYSHMEM_PE + 1) % 3 * 5000)) "{PROGRAM}" tour')
        trace = Trace(self.path)
        self.check_tour(trace)
        self.assertEqual(
            [trace.ends[pe]["clock_error_ns"] > 0 for pe in range(3)], [False, True, True]
        )

    def test_a_long_trace_arrives_whole(self) -> None:
        self.job(2, PROGRAM, "flood", "6000")
        self.assertEqual(len(Trace(self.path).named("rocshmem_long_p")), 2 * 8 * 6000)

    def test_names_are_escaped(self) -> None:
        name = b'"a\\b"\n\x01\xff},{'
        self.job(1, PROGRAM, "name", name)
        self.assertEqual(len(Trace(self.path).named(name.decode("latin-1"))), 1)

    def test_a_second_job_starts_afresh(self) -> None:
        self.assertNotIn("fence", tables(self.job(2, PROGRAM, "again").stdout)[0])
        names = {one.name for one in Trace(self.path).slices}
        self.assertEqual(names, {"rocshmem_calloc", "rocshmem_finalize"})

    def test_a_job_that_ends_early_leaves_an_older_trace_alone(self) -> None:
        self.path.write_text("older")
        self.job(1, PROGRAM, "exit")
        self.assertEqual(self.files(), ["job.json", "job.pe0.json"])
        self.assertEqual(self.path.read_text(), "older")

    def test_a_call_that_never_returned_is_marked(self) -> None:
        self.job(1, PROGRAM, "hang", status=1, TIMEOUT="0.1")
        (wait,) = Trace(self.folder / "job.pe0.json").named("rocshmem_long_wait_until")
        self.assertTrue(wait.args["unfinished"])
        self.assertGreaterEqual(wait.end - wait.begin, 100_000)

    def test_a_bad_path_is_refused_at_init(self) -> None:
        os.mkfifo(self.folder / "pipe")
        for path, cause in ("absent/x", "No such file"), (".", "regular"), ("pipe", "regular"):
            result = self.job(2, PROGRAM, "tour", status=1, TRACE=path)
            self.assertRegex(result.stderr, f"rocshmem_init: ANYSHMEM_TRACE: .*{cause}")
        self.assertEqual(self.files(), ["pipe"])

    def test_all_pes_must_trace_or_none(self) -> None:
        script = f'[ $ANYSHMEM_PE = 0 ] || unset ANYSHMEM_TRACE; exec "{PROGRAM}" tour'
        self.assertIn(
            "ANYSHMEM_TRACE is set differs", self.job(2, "sh", "-c", script, status=1).stderr
        )

    def test_a_failed_write_leaves_no_part_behind(self) -> None:
        result = self.job(2, PROGRAM, "no room")
        self.assertRegex(
            result.stderr, "rocshmem_finalize: ANYSHMEM_TRACE: cannot write .*too large"
        )
        self.assertEqual(self.files(), [])


if __name__ == "__main__":
    unittest.main()
