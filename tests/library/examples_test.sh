#!/bin/bash
# The programs under examples/, each built by its own Makefile or CMakeLists.txt, after a short training.
source "$(dirname "$0")/../commands/harness.sh"
fashion=/usr/share/datasets/fashion-mnist
export CFLAGS="-O1 -Wall -Wextra -Werror" CXXFLAGS="-Wall -Wextra -Werror"

# Leaves the first 320 test pictures in `images` and `labels`, and briefly trained weights in $trained.
trained=$common/fashion.safetensors
prepare_fashion() {
  [ -d $fashion ] || skip "no dataset-fashion-mnist"
  cp -R "$root/examples" .
  rm -rf examples/classify/fashion examples/classify/classify
  head -c $((16 + 320 * 784)) <(zcat $fashion/t10k-images-idx3-ubyte.gz) >images
  head -c $((8 + 320)) <(zcat $fashion/t10k-labels-idx1-ubyte.gz) >labels
  for file in images labels; do printf '\0\0\1\100' | dd of=$file bs=1 seek=4 conv=notrunc status=none; done
  [ -f "$trained" ] || {
    netc build examples/fashion.net -o "$common/fashion" --target cpu -D batch=16
    "$common/fashion" train image=images label=labels --steps 20 --save "$trained"
  }
}

loss_with() {
  "$common/fashion" eval image=images label=labels --weights "$1" --json | sed 's/.*"loss": \([^,}]*\).*/\1/'
}

# Of twenty pictures, a net that guesses would name two.
test_classify() {
  prepare_fashion
  make -s -C examples/classify TRAINED="$trained"
  for row in {0..19}; do
    { printf 'P5\n# a comment\n28 28\n255\n' && dd if=images bs=1 skip=$((16 + row * 784)) count=784 status=none; } >$row.pgm
  done
  examples/classify/classify {0..19}.pgm | cut -d' ' -f2- >named
  local garments=(T-shirt trousers pullover dress coat sandal shirt sneaker bag "ankle boot")
  for label in $(od -An -tu1 -j8 -N20 labels); do echo "${garments[label]}"; done >right
  [ "$(paste named right | awk -F'\t' '$1 == $2' | wc -l)" -ge 8 ] || fail "$(paste named right)"
  expect_status 1 examples/classify/classify labels
}

test_finetune() {
  needs cmake
  prepare_fashion
  cmake -S examples/finetune -B out
  cmake --build out
  out/finetune "$trained" images labels tuned.safetensors
  awk "BEGIN { exit !($(loss_with tuned.safetensors) < $(loss_with "$trained")) }"
  expect_status 1 out/finetune absent images labels tuned.safetensors
}

# What follows an "o" here depends on the characters before it, so the state must have been passed on.
test_generate() {
  local sizes="-D width=16 -D hidden=32 -D layers=1"
  cp -R "$root/examples" .
  rm -rf examples/generate/writer examples/generate/generate
  for line in {1..200}; do printf 'one two four '; done >text.txt
  netc build examples/charlstm.net --target cpu $sizes -D batch=8 -D length=16
  ./charlstm train text=text.txt --steps 1000 --save charlstm.safetensors
  make -s -C examples/generate DEFINES="$sizes"
  examples/generate/generate charlstm.safetensors 'one t' 300 >written
  [ "$(grep -o 'one two four' written | wc -l)" -ge 5 ] || fail "$(cat written)"
}

run_tests "$@"
