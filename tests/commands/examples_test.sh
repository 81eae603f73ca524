#!/bin/bash
# Each example of the language builds, at a small size, and learns.
. "$(dirname "$0")/harness.sh"

loss_of() {
  ./net eval "${@:2}" --weights "$1" --json | sed -E 's/.*"loss": *([^,}]*).*/\1/'
}

# learns EXAMPLE 'CONSTANT=VALUE...' STEPS DATA...: training takes a fifth off the loss, or more.
learns() {
  netc build "$root/examples/$1.net" --target cpu -o net $(printf -- '-D %s ' $2)
  ./net init -o first.safetensors
  ./net train "${@:4}" --steps "$3" --save last.safetensors
  before=$(loss_of first.safetensors "${@:4}") after=$(loss_of last.safetensors "${@:4}")
  awk "BEGIN { exit !($after < 0.8 * $before) }" || fail "the loss went from $before to $after"
}

some_text() {
  head -c 2048 "$root/docs/language.md" >some.txt
}

# 64 images of 8 by 8, each a grid of stripes.
some_images() {
  awk 'BEGIN { for (n = 0; n < 64; n++) for (at = 0; at < 64; at++)
    printf "%d%s", 100 * ((at + n) % 3 == 0) + 100 * ((int(at / 8) + n) % 4 == 0), at < 63 ? "," : "\n" }' >some.csv
}

test_charlstm() {
  some_text
  learns charlstm 'batch=4 length=15 hidden=32 layers=1' 60 text=some.txt
}

test_tagger() {
  some_text
  learns tagger 'batch=4 length=16 hidden=8' 40 text=some.txt
}

test_transformer() {
  some_text
  learns transformer 'batch=4 length=15 width=32 depth=1 warmup=5' 80 text=some.txt
}

test_dynamic_filter() {
  some_images
  learns dynamic_filter 'batch=4 size=8 kernel=3' 60 image=some.csv
}

test_unet() {
  some_images
  learns unet 'batch=4 size=8 width=4 depth=1' 100 image=some.csv
}

test_oscillator() {
  learns oscillator 'points=16' 200
}

run_tests "$@"
