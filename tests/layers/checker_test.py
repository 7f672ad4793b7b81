"""Runs check_layers.py on small trees, each of which breaks one rule."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

CHECKER = Path(__file__).with_name("check_layers.py")
ABI = "include/anyshmem/abi"
DETAIL = "include/anyshmem/detail"

# A tree that does all that the rules allow.
SOUND = {
    "include/anyshmem/version.h": "",
    "include/anyshmem/binding.h": "#include <anyshmem/version.h>",
    "include/compat/hip/hip_runtime.h": "",
    "include/rocshmem/rocshmem.hpp": "#include <mpi.h>\n#include <anyshmem/detail/ops/rma.hpp>",
    f"{ABI}/codes.hpp": "#include <anyshmem/version.h>\n#include <cstdint>",
    f"{ABI}/state.hpp": "#include <anyshmem/abi/codes.hpp>",
    f"{DETAIL}/base/copy.hpp": "#include <anyshmem/abi/state.hpp>\n#include <hip/hip_runtime.h>",
    f"{DETAIL}/path/choice.hpp": "#include <anyshmem/detail/base/copy.hpp>\nproxied_read(at);",
    f"{DETAIL}/ops/rma.hpp": "#include <anyshmem/detail/path/choice.hpp>\nint proxied_peers;",
    "src/util/error.hpp": '#include <runtime>\n#include "../../third_party/json.hpp"',
    "src/transport/mpi/session.cpp": '#include <mpi.h>\n#include "util/error.hpp"',
    "src/runtime/runtime.hpp": "auto& runtime() { return *Runtime::current; }",
    "src/api/entry.cpp": '#include "runtime/runtime.hpp"\nruntime().quiet();',
    "python/src/array.hpp": "#include <anyshmem/binding.h>\n#include <anyshmem/version.h>",
    "python/src/array.cpp": '#include "array.hpp"\n#include <hip/hip_runtime.h>\nnb::detail::x y;',
    "tools/info/main.cpp": '#include "util/error.hpp"',
    "third_party/json.hpp": "",
}


def check(files: dict[str, str]) -> subprocess.CompletedProcess[str]:
    layers = ["--layers", "util", "transport", "runtime", "api"]
    layers += ["--detail-layers", "base", "path", "ops"]
    with tempfile.TemporaryDirectory() as root:
        for name, text in files.items():
            Path(root, name).parent.mkdir(parents=True, exist_ok=True)
            Path(root, name).write_text(text)
        command = [sys.executable, "-S", str(CHECKER), root, *layers]
        return subprocess.run(command, capture_output=True, text=True, timeout=30)


class Checker(unittest.TestCase):
    def accepts(self, files: dict[str, str]) -> None:
        result = check(SOUND | files)
        self.assertEqual((result.returncode, result.stdout, result.stderr), (0, "", ""))

    def refuses(self, file: str, text: str, reason: str) -> None:
        """With the file added, the one complaint is of its last line."""
        with self.subTest(file=file, text=text):
            result = check(SOUND | {file: text})
            self.assertEqual(result.returncode, 1, result.stderr)
            self.assertRegex(result.stdout, rf"\A{file}:{len(text.splitlines())}: .*{reason}.*\n\Z")

    def test_a_sound_tree(self) -> None:
        self.accepts({})

    def test_a_tree_without_sources(self) -> None:
        result = check({})
        self.assertEqual(result.returncode, 2)
        self.assertIn("has no sources", result.stderr)

    def test_a_later_layer_however_it_is_named(self) -> None:
        for name in ('"runtime/runtime.hpp"', "<runtime/runtime.hpp>", '"../runtime/runtime.hpp"'):
            self.refuses("src/util/a.cpp", f"\n\n#  include {name}", "runtime comes after util")
        later = "#include <anyshmem/detail/ops/rma.hpp>"
        self.refuses(f"{DETAIL}/path/deep/a.hpp", later, "ops comes after path")

    def test_a_file_in_no_layer(self) -> None:
        for file in ("src/new/a.cpp", "src/a.cpp", f"{DETAIL}/new/a.hpp"):
            self.refuses(file, "int a;", "none of the layers")

    def test_what_a_folder_may_not_include(self) -> None:
        for file, name in (
            (f"{ABI}/a.hpp", "<anyshmem/detail/base/copy.hpp>"),
            (f"{ABI}/a.hpp", "<hip/hip_runtime.h>"),
            (f"{DETAIL}/ops/a.hpp", "<rocshmem/rocshmem.hpp>"),
            ("include/shmem.h", '"util/error.hpp"'),
            ("src/api/a.cpp", '"../../python/src/array.hpp"'),
            ("python/src/a.cpp", '"util/error.hpp"'),
            ("python/src/a.cpp", "<anyshmem/abi/state.hpp>"),
            ("python/src/a.cpp", "<rocshmem/rocshmem.hpp>"),
        ):
            self.refuses(file, f"#include {name}", "may include only")

    def test_the_global_runtime(self) -> None:
        for use in ("runtime().heap();", "detail::runtime();", "if (Runtime::current) {}"):
            self.refuses("src/transport/a.cpp", use, "global runtime")
        self.accepts({"src/util/a.cpp": "load_runtime(); job.runtime(); job->runtime();"})

    def test_mpi(self) -> None:
        for file in ("src/transport/loader.cpp", "include/shmem.h", "tools/info/a.cpp"):
            self.refuses(file, "#include <mpi.h>", "may include mpi.h")

    def test_the_proxied_path(self) -> None:
        for call in ("proxied_write(to, word);", "proxied_read<Word>(from);"):
            self.refuses(f"{DETAIL}/ops/a.hpp", call, "only path/")

    def test_private_names_in_python(self) -> None:
        for use in ("using namespace anyshmem::detail;", "namespace anyshmem { detail::State s; }"):
            self.refuses("python/src/a.cpp", use, "may not name")

    def test_comments_and_literals_neither_count_nor_hide_code(self) -> None:
        prose = '// runtime()\n/*\n#include <mpi.h>\n*/ f("runtime()", R"x(\n"runtime())x");\n'
        self.accepts({"src/util/a.cpp": prose})
        for use in ("f(1'000, runtime(), 'a');", 'f(\'"\', "//", runtime(), "");'):
            self.refuses("src/util/a.cpp", prose + use, "global runtime")


if __name__ == "__main__":
    unittest.main()
