#!/bin/bash
# An emitted cuda library. Without a GPU it is built and linked, and must say what is missing.
source "$(dirname "$0")/../commands/harness.sh"
here=$root/tests/library

expect_prefix() {
  nm -g --defined-only "$1" | awk '$2 ~ /^[TDBR]$/ && $3 !~ /^tiny_/' >strangers
  [ ! -s strangers ] || fail "$(cat strangers)"
}

test_cmake_exports_only_the_prefix() {
  needs_nvcc
  needs cmake
  netc emit "$here/tiny.net" -o tiny --target cuda --inference
  cmake -S tiny -B out
  cmake --build out -j"$(nproc)"
  expect_prefix out/libtiny.a
}

test_library() {
  needs_nvcc
  local strict="-Wall -Wextra -Werror" headers=$(dirname "$(realpath "$(command -v nvcc)")")/../include
  netc emit "$here/tiny.net" -o tiny --target cuda
  make -s -j"$(nproc)" -C tiny CFLAGS="$strict" NVCCFLAGS="-Werror all-warnings"
  expect_prefix tiny/libtiny.a
  for name in calls files threads gpu; do
    cc $strict -Itiny -isystem "$headers" "$here/$name.c" tiny/libtiny.a -o $name $(make -s -C tiny libs)
  done
  timeout 120 ./gpu >printed
  grep -qE '^without a device: .*(GPU|driver)' printed || fail "$(cat printed)"
  grep -q 'new pointers' printed || skip "no GPU; compiled and linked only"
  for name in calls files threads; do timeout 120 ./$name; done
}

run_tests "$@"
