#!/bin/bash
# Generated CUDA code, and an emitted cuda library, on the emulator.
source "$(dirname "$0")/../commands/harness.sh"
headers=${CUDA_HOME:-/usr/local/cuda}/include
export NVCC=$build/emulator/bin/nvcc

test_cuda_agrees_with_cpu() {
  needs "$NVCC"
  cd "$root"
  NETC_TEST_TARGET=cuda NETC_TEST_EMULATED=1 "$build/e2e-tests" image_model_BF16 tensors_F32 sequences_F32 \
    chains_F16 small_products_F16 grouped_products_F16 wide_windows_F16 infinite_operands_F32
}

test_library() {
  needs "$NVCC"
  netc emit "$root/tests/library/tiny.net" -o tiny --target cuda --arch sm_80
  for file in $(find tiny -name '*.cu'); do "$NVCC" -isystem "$headers" -c "$file" -o "$file.o"; done
  for file in $(find tiny -name '*.c' ! -path '*/io/*'); do
    cc ${NETC_CFLAGS-} -isystem "$headers" -DTINY_COMPUTE_CAPABILITY=80 -c "$file" -o "$file.o"
  done
  ar rcs libtiny.a $(find tiny -name '*.o')
  for name in calls device_memory; do
    cc ${NETC_CFLAGS-} -Itiny "$root/tests/library/$name.c" libtiny.a "$build/emulator/lib/libcudart_static.a" -o $name \
      -lstdc++ -lm -pthread $([ $name = calls ] || echo -Wl,--wrap={calloc,realloc})
    ./$name
  done
}

# One epoch is streamed, and two stay on the device.
test_feeding() {
  needs "$NVCC"
  local target epochs
  awk 'BEGIN { for (i = 0; i < 300; i++) print sin(i) "," cos(3 * i) "," i % 3 }' >rows.csv
  for target in cpu cuda; do
    netc build "$root/tests/commands/nets/pets.net" --target $target --precision f64 -o $target
    for epochs in 1 2; do
      ./$target train x=rows.csv:0-1 y=rows.csv:2 --epochs $epochs --save weights >/dev/null
      ./$target eval x=rows.csv:0-1 y=rows.csv:2 --weights weights
    done >$target.txt
  done
  diff cpu.txt cuda.txt
}

run_tests "$@"
