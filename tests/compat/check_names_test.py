"""check_names.py finds each kind of name that a header can offer, and none that it hides.

Usage: check_names_test.py <C++ compiler>
"""

import subprocess
import sys
import tempfile
from pathlib import Path

HEADER = """
#include <cstddef>
#define new_macro(parameter) parameter
#define ANYSHMEM_STAMP(name) inline int new_##name(int parameter) { int local = 1; return local; }
ANYSHMEM_STAMP(stamped)
namespace anyshmem::detail { struct Hidden { int hidden; }; }
inline namespace anyshmem_cpu { int new_call(std::size_t parameter = 0); }
enum new_enum { new_first = 1 << 2, new_last };
inline constexpr unsigned new_flag = 0, new_other_flag = 1;
using new_alias = void (*)(int parameter);
struct alignas(8) new_struct { char new_array[4], new_field; struct { int new_inner; } new_outer; };
template <class T, class = void> T new_template(T parameter) { return parameter; }
class new_class : public anyshmem::detail::Hidden {
  int before_public;
 public:
  new_class() : before_public(0), after_private{0} {}
  bool operator<(int) const { return true; }
  [[nodiscard]] int new_method() const { return 0; }
 private:
  int after_private;
};
int listed(), pasted_too();
"""
LISTING = """
// new_call
#define NEVER_EXPANDED new_flag
#define PASTE(name) name##_too
int sum = listed() + PASTE(pasted)() + sizeof "new_enum";
"""
EXPECTED = """macro stamped call enum first last flag other_flag alias struct array field inner
outer template class method"""


def main(compiler: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        header = Path(folder, "compat/hip/hip_runtime.h")
        header.parent.mkdir(parents=True)
        header.write_text(HEADER)
        listing = Path(folder, "names.hip")
        listing.write_text(LISTING)
        checker = Path(__file__).with_name("check_names.py")
        command = [sys.executable, str(checker), compiler, folder, str(listing)]
        result = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    missing = {line.split()[-1] for line in result.stdout.splitlines() if "does not use" in line}
    assert result.returncode == 1
    assert missing == {f"new_{name}" for name in EXPECTED.split()}, missing


if __name__ == "__main__":
    main(*sys.argv[1:])
