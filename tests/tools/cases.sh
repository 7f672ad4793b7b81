# A small frame for tests in shell. A script defines functions named test_<case> and ends with
# run_case "$@". The case runs in an empty folder outside the checkout.
# shellcheck shell=bash
set -euo pipefail

fail() {
  echo "FAILED: $*"
  [[ ! -e output ]] || sed 's/^/  | /' output
  exit 1
}

# expect_status <status> <command>...: runs the command, keeping what it prints in ./output.
expect_status() {
  local wanted=$1 status=0
  shift
  "$@" >output 2>&1 || status=$?
  ((status == wanted)) || fail "status $status, not $wanted: $*"
}
succeeds() { expect_status 0 "$@"; }

expect_output() { grep -qE -- "$1" output || fail "no line matches: $1"; }
expect_no_output() { has_lines 0 "$1" || fail "a line matches: $1"; }

# has_lines <count> <pattern>
has_lines() { (($(grep -cE -- "$2" output) == $1)); }

# expect_lines <line>...: the output is exactly these lines, in any order.
expect_lines() {
  [[ $(sort output) == "$(printf '%s\n' "$@" | sort)" ]] || fail "expected the lines: $*"
}

# refuses <pattern> <command>...: the command gives up with one line.
refuses() {
  local pattern=$1
  shift
  expect_status 2 "$@"
  expect_output "^anyshmem-[a-z+]+: .*$pattern"
  (($(wc -l <output) == 1)) || fail "more than one line: $*"
}

# eventually <command>...
eventually() {
  local deadline=$((SECONDS + 30))
  until "$@"; do
    ((SECONDS < deadline)) || fail "never came true: $*"
    sleep 0.05
  done
}

# CMake finds the cases by their first lines. One that it missed would never run.
expect_cases_known() {
  local name
  for name in $(compgen -A function test_); do
    [[ " $KNOWN_CASES " == *" ${name#test_} "* ]] ||
      fail "CMake missed $name; define it in the script itself, by a line 'test_<case>() {'"
  done
}

run_case() {
  [[ ! -v KNOWN_CASES ]] || expect_cases_known
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  mkdir "$scratch/work" "$scratch/tmp"
  cd "$scratch/work"
  export TMPDIR=$scratch/tmp
  "test_$1"
  [[ -z $(ls -A "$TMPDIR") ]] || fail "left behind: $(ls -A "$TMPDIR")"
}
