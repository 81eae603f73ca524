#!/bin/bash
# netc as make install, make deb and make dist give it, outside the checkout.
source "$(dirname "$0")/harness.sh"

make_here() {
  make -s -C "$root" BUILD="$(realpath --relative-to="$root" "$build")" -o all "$@"
}

trains() {
  printf '1,2,3,4,5,0\n5,4,3,2,1,1\n0,1,0,1,0,2\n1,2,3,4,4,0\n' >rows.csv
  "$1" build "$root/tests/library/tiny.net" --target cpu
  ./tiny train x=rows.csv:0-4 label=rows.csv:5 --steps 200 --save tiny.safetensors
  expect_status 0 ./tiny eval x=rows.csv:0-4 label=rows.csv:5 --weights tiny.safetensors --json
  grep -qE '"loss": (0\.0|[0-9.]+e-)' stdout || fail "it has not learnt: $(cat stdout)"
}

test_installed_tree_can_be_moved() {
  make_here install PREFIX="$PWD/first place"
  mv "first place" second
  ln -s second/bin/netc link
  trains ./link
  [ -f second/share/man/man1/netc.1 ]
  make_here uninstall PREFIX="$PWD/second"
  [ -z "$(find second -type f)" ]
}

test_package() {
  needs dpkg-deb
  make_here deb OUT="$PWD"
  dpkg-deb --extract netc_*.deb unpacked
  trains unpacked/usr/bin/netc
}

# Only the parser is compiled, as the rest is the same as in the checkout.
test_archive_needs_no_flex_or_bison() {
  make_here dist OUT="$PWD"
  tar -xf netc-*.tar.gz --strip-components=1
  make -n >commands
  expect_no_text commands 'bison '
  expect_no_text commands 'flex '
  make -s CFLAGS=-O0 build/grammar/parser.o build/grammar/lexer.o
}

run_tests "$@"
