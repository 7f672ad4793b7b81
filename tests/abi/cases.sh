#!/bin/bash
# shellcheck source=tests/tools/cases.sh
source "$(dirname "$0")/../tools/cases.sh"

abi=$(grep -oP 'kAbiNumber = \K\d+' "$SOURCE/include/anyshmem/abi/version.hpp")
IFS=. read -r major minor _ <<<"$VERSION"

# build_as <minor> <patch> <ABI number> <argument>...: compiles the program with altered headers.
build_as() {
  mkdir -p other/anyshmem/abi
  sed -E "s/(_MINOR) .*/\1 $1/; s/(_PATCH) .*/\1 $2/" "$SOURCE/include/anyshmem/version.h" \
    >other/anyshmem/version.h
  sed -E "s/(kAbiNumber =) [0-9]+/\1 $3/" "$SOURCE/include/anyshmem/abi/version.hpp" \
    >other/anyshmem/abi/version.hpp
  shift 3
  succeeds anyshmem-c++ --device=cpu -Iother \
    "$SOURCE/tests/abi/program.cpp" "$@"
}

# expect_refusal <call> <file> <their version>
expect_refusal() {
  expect_output "^anyshmem: PE 0: $1: .*$2 was built with anyshmem $3, but this library is $VERSION \(ABI $abi\)"
  expect_no_output "done"
}

test_a_program_with_other_headers_is_refused() {
  build_as 99 0 "$abi" -o newer
  expect_status 1 ./newer
  expect_refusal rocshmem_init newer "$major.99.0 \(ABI $abi\)"
}

test_a_library_with_other_headers_is_refused_and_another_patch_is_not() {
  build_as "$minor" 77 "$abi" -o patched
  succeeds ./patched
  expect_lines "done"

  build_as "$minor" 0 999 -shared -fPIC -o other.so
  expect_status 1 ./patched before ./other.so
  expect_refusal rocshmem_init other.so "$major.$minor.0 \(ABI 999\)"
  expect_status 1 ./patched after ./other.so
  expect_refusal "loading a library" other.so "$major.$minor.0 \(ABI 999\)"
}

# The digest leaves out comments and spacing.
test_the_number_rises_with_every_change() {
  local digest
  digest=$(cd "$SOURCE/include/anyshmem" && LC_ALL=C && cat abi/*.hpp | sed 's|//.*||; s|\\$||' |
    tr -d ' \n' | sha256sum | cut -c 1-16)
  grep -qx "$abi $digest" "$SOURCE/tests/abi/digests.txt" ||
    fail "abi/ has changed: raise kAbiNumber, and add the new number's line to tests/abi/digests.txt." \
      "Today's line would be: $abi $digest"
  [[ -z $(cut -d ' ' -f 1 "$SOURCE/tests/abi/digests.txt" | sort | uniq -d) ]] ||
    fail "digests.txt gives one number to two interfaces"
}

run_case "$@"
