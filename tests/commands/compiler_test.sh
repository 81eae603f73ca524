#!/bin/bash
# netc's command line, and how its commands treat files.
source "$(dirname "$0")/harness.sh"
tiny=$root/tests/library/tiny.net

expect_files() {
  [ "$(ls -A | grep -v '^std\(out\|err\)$' | xargs)" = "$*" ] || fail "the folder holds $(ls -A), not just '$*'"
}

test_help_and_version() {
  expect_status 0 netc --help
  for word in $(grep -oE -- '--[a-z]+|netc [a-z]+ FILE' stdout | sed 's/netc \(.*\) FILE/\1/'); do
    expect_text "$root/docs/netc.1" "${word//-/\\-}"
  done
  expect_status 0 netc --version
  expect_text "$root/CHANGELOG.md" "## $(cut -d' ' -f2 stdout)"
}

test_wrong_calls() {
  while IFS='|' read -r words message; do
    expect_status 2 netc $words
    expect_text stderr "$message"
  done <<'END'
|a command is missing
bild a.net|no command 'bild'
check|takes one file
check a.net b.net|takes one file
check a.net --fast|no option '--fast'
check a.net -o b|takes no -o
emit a.net|-o DIR
build a.net -o|-o needs a value
build a.net --target gpu|cuda or cpu
build a.net --precision f8|f32, f64
build a.net -D batch|NAME=VALUE
build a.net --arch sm_52|sm_80 or later
build a.net --target cpu --arch sm_90|--arch for cpu
build a.net --arch x86;ls|--arch for cpu
END
}

test_check_and_graph() {
  expect_status 0 netc check "$tiny" -D batch=37
  expect_text stdout '[37, 8]'
  expect_text stderr 'the target is'
  expect_status 0 netc graph "$tiny"
  expect_text stdout digraph
  expect_status 1 bash -c 'netc graph "$0" >/dev/full' "$tiny"
}

test_awkward_paths() {
  mkdir "a \$b 'c'" "tmp dir"
  cp "$tiny" "a \$b 'c'/-my net.net"
  TMPDIR="$PWD/tmp dir" netc build "a \$b 'c'/-my net.net" --target cpu
  "./-my net" init -o weights.safetensors
  rmdir "tmp dir"
  netc emit -o "a \$b 'c'/out" --target cpu -- "a \$b 'c'/-my net.net"
}

test_failure_spoils_nothing() {
  echo 'net broken { output y = nothing }' >broken.net
  cp "$tiny" tiny.net
  echo precious >kept
  expect_status 1 netc build broken.net -o kept
  expect_text stderr 'broken.net:1:25: error:'
  expect_status 1 netc emit broken.net -o folder
  expect_status 1 netc build tiny.net -o kept --weights absent
  expect_status 1 netc build tiny.net -o kept --arch no-such-processor
  expect_status 1 env CC=no-such-compiler netc build tiny.net -o kept
  expect_text stderr no-such-compiler
  expect_status 1 netc build tiny.net -o ./tiny.net
  expect_status 1 netc build tiny.net -o absent/tiny
  expect_status 1 netc emit tiny.net -o kept
  cp tiny.net kept.net
  expect_status 1 netc build kept.net
  expect_text kept precious
  cmp tiny.net "$tiny"
  expect_files broken.net kept kept.net tiny.net
}

test_emit_replaces_only_its_own_files() {
  echo precious >Makefile
  expect_status 1 netc emit "$tiny" -o . --target cpu
  expect_text Makefile precious
  expect_files Makefile

  netc emit "$tiny" -o again --target cuda
  echo precious >again/notes
  netc emit "$tiny" -o again --target cpu
  netc emit "$tiny" -o once --target cpu
  expect_text again/notes precious
  diff -r -x notes once again
}

test_baked_weights() {
  netc build "$tiny" -o plain --target cpu
  ./plain init -o weights.safetensors --seed 3
  printf '1,2,3,4,5\n-1,0,2,0,1\n' >x.csv
  ./plain predict x=x.csv --weights weights.safetensors >expected
  netc build "$tiny" -o baked --target cpu --weights weights.safetensors --inference
  ./baked predict x=x.csv | diff expected -

  LC_ALL=C sed 's/"netc.format":"1"/"netc.format":"9"/' weights.safetensors >later.safetensors
  expect_status 1 netc check "$tiny" --weights later.safetensors
  expect_text stderr 'from a later netc'
  sed 's/dense(x, 8)/dense(x, 9)/' "$tiny" >wider.net
  expect_status 1 netc check wider.net --weights weights.safetensors
  expect_text stderr "'hidden.weight' is [8, 5]"
  sed 's/dense(x, 8)/dense(x, 8, bias=false)/' "$tiny" >fewer.net
  expect_status 0 netc check fewer.net --weights weights.safetensors
  expect_text stderr 'does not use: "hidden.bias"'
}

# The compiler here only logs its calls, and writes files that are not empty.
test_builds_share_the_cache() {
  cat >logger <<END
#!/bin/bash
[[ " \$* " != *" -c "* ]] || echo "\${@: -1}" >>"$PWD/compiled"
while [ \$# != 0 ]; do [ "\$1" != -o ] || echo made >"\$2"; shift; done
END
  chmod +x logger
  export CC=$PWD/logger XDG_CACHE_HOME=$PWD/cache
  local builds=()
  for copy in 1 2 3 4; do
    netc build "$tiny" -o "copy$copy" --target cpu &
    builds+=($!)
  done
  for process in "${builds[@]}"; do wait "$process"; done
  [ -z "$(sort compiled | uniq -d)" ] || fail "compiled twice: $(sort compiled | uniq -d)"
  rm compiled
  netc build "$tiny" -o other --target cpu -D batch=5
  expect_text compiled netc_net.c
  expect_no_text compiled runtime/
  netc build "$tiny" -o other --target cpu --precision f64
  expect_text compiled runtime/
}

run_tests "$@"
