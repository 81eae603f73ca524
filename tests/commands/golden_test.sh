#!/bin/bash
# Each tests/golden/NAME.net has comment lines that start with `#$ `. They are commands, in which $net is that
# file, and NAME.expected holds what they print. `make golden` rewrites the expected files.
source "$(dirname "$0")/harness.sh"

compare_with_golden() {
  local net=$root/tests/golden/$1.net expected=$root/tests/golden/$1.expected
  eval "$(sed -n 's/^#\$ //p' "$net")" >.printed
  [ -s .printed ] || fail "the commands in $net print nothing"
  [ -z "${NETC_WRITE_GOLDEN:-}" ] || cp .printed "$expected"
  diff -u "$expected" .printed || fail "if the change is meant, run: make golden"
}

shopt -s nullglob
for file in "$root"/tests/golden/*.net; do
  name=$(basename "$file" .net)
  eval "test_$name() { compare_with_golden $name; }"
done
run_tests "$@"
