#!/bin/bash
# Emits libraries, builds them with their own Makefiles, and runs the programs of this folder against them.
source "$(dirname "$0")/../commands/harness.sh"
here=$root/tests/library
strict="-Wall -Wextra -Werror"

# build_library FOLDER NET 'OPTIONS OF NETC' [ARGUMENTS OF MAKE]...
build_library() {
  netc emit "$here/$2.net" -o "$1" --target cpu $3
  make -s -C "$1" CFLAGS="-O1 $strict" "${@:4}"
}

# Several tests use this one, as it builds by default.
tiny=$common/tiny
need_tiny() {
  [ -f "$tiny/libtiny.so" ] || build_library "$tiny" tiny '' CFLAGS="$strict" static shared
}

# run_program NAME FOLDER [FLAGS]...
run_program() {
  ${compiler:-cc} -std=c11 $strict -I"$2" "$here/$1.c" "$2/libtiny.a" -o "$1" -lm "${@:3}"
  timeout 60 ${runner:-} "./$1"
}

test_calls_need_only_libm_and_openmp() {
  need_tiny
  run_program calls "$tiny" -fopenmp
}

test_allocations() {
  need_tiny
  run_program memory "$tiny" -fopenmp -Wl,--wrap={malloc,calloc,realloc,aligned_alloc,free}
}

test_saved_weights_load_and_bake() {
  need_tiny
  run_program files "$tiny" -fopenmp -ljansson
  cp -a "$tiny" baked
  build_library baked tiny '--weights trained.safetensors'
  cc -Ibaked "$here/files.c" baked/libtiny.a -o files $(make -s -C baked libs)
  ./files trained.safetensors
}

test_save_keeps_class_names() {
  need_tiny
  for kind in cat dog emu cat; do echo "1,2,3,4,5,$kind"; done >rows.csv
  netc build "$here/tiny.net" -o model --target cpu
  ./model train x=rows.csv:0-4 label=rows.csv:5 --steps 1 --save named.safetensors
  ./model init -o plain.safetensors
  cp -a "$tiny" baked
  build_library baked tiny '--weights named.safetensors'
  cc -Ibaked "$here/resave.c" baked/libtiny.a -o resave $(make -s -C baked libs)
  for file in '' named.safetensors; do
    ./resave $file
    expect_text again.safetensors '\"cat\",\"dog\",\"emu\"'
  done
  ./resave plain.safetensors
  expect_no_text again.safetensors emu
}

test_symbols_have_the_prefix_and_there_is_no_state() {
  need_tiny
  nm -g --defined-only "$tiny/libtiny.a" | awk 'NF == 3 && $3 !~ /^tiny_/' >strangers
  nm -u "$tiny/libtiny.a" | awk '$2 ~ /^(printf|fprintf|puts|fputs|perror|exit|_exit|abort|stdout|stderr)$/' >>strangers
  size -A "$tiny/libtiny.a" | awk '$1 ~ /^\.t?(data|bss)(\.rel|\.rel\.local)?$/ && $2 > 0' >>strangers
  [ ! -s strangers ] || fail "$(cat strangers)"
}

test_header_is_c99_and_cpp() {
  need_tiny
  cc -std=c99 -pedantic $strict -fsyntax-only -x c "$tiny/tiny.h"
  c++ -std=c++11 -pedantic $strict -fsyntax-only -x c++ "$tiny/tiny.h"
}

test_two_nets_link_together() {
  need_tiny
  build_library timer awkward '' static shared JANSSON=
  c++ $strict -I"$tiny" -Itimer -c "$here/two_nets.cpp"
  c++ two_nets.o "$tiny/libtiny.a" timer/libtimer.a -fopenmp -o static
  c++ two_nets.o -L"$tiny" -Ltimer -ltiny -ltimer -o shared
  ./static
  LD_LIBRARY_PATH=$tiny:timer ./shared
}

test_folder_holds_only_what_is_used() {
  netc emit "$here/tiny.net" -o tiny --target cpu --inference
  find tiny -type f >files
  for word in conv cuda csv runtime/app; do expect_no_text files $word; done
  expect_no_text tiny/tiny.h train_step
  netc emit "$here/awkward.net" -o timer --target cuda
  expect_no_text timer/Makefile cublas
  expect_no_text timer/Makefile cudnn
}

# With these names, some of the runtime's would become those of its own variables, or of the system.
test_names_that_clash_with_the_runtime() {
  for name in _ a f tile check model va netc_demo; do
    sed "s/net tiny/net $name/" "$here/tiny.net" >$name.net
    netc emit $name.net -o $name --target cpu
    expect_text $name/$name.h "int ${name}_predict(${name}_model *model"
    cc -std=c11 $strict -fsyntax-only $(find $name -name '*.c')
  done
}

test_threads_under_the_sanitizer() {
  build_library tiny tiny '' OPENMP= JANSSON= CFLAGS="-O1 -g1 -fsanitize=thread $strict"
  # The sanitizer needs an address layout that is less random than that of recent kernels.
  setarch -R true && runner="setarch -R"
  run_program threads tiny -O1 -fsanitize=thread -pthread
}

test_clang() {
  needs clang
  build_library tiny tiny '' CC=clang
  compiler=clang run_program calls tiny $(make -s -C tiny CC=clang libs)
}

test_aarch64() {
  needs aarch64-linux-gnu-gcc qemu-aarch64
  build_library tiny tiny '' CC=aarch64-linux-gnu-gcc AR=aarch64-linux-gnu-ar JANSSON=
  compiler=aarch64-linux-gnu-gcc runner="qemu-aarch64 -L /usr/aarch64-linux-gnu" run_program calls tiny -fopenmp
}

run_tests "$@"
