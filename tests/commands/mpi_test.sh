#!/bin/bash
# Training on several processes of one machine.
source "$(dirname "$0")/harness.sh"

# Shared memory alone, and no spinning, as there may be more processes than cores.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_odls_base_sigkill_timeout=0
export ASAN_OPTIONS=detect_leaks=0 # Open MPI's own

# build NAME OPTION...: builds $common/NAME once for all tests.
build() {
  needs mpicc mpirun
  [ -x "$common/$1" ] || netc build "$root/tests/commands/team.net" --target cpu --precision f64 -o "$common/$1" "${@:2}"
}

# Makes a.csv, of this many rows, and the $data that names its columns. A class of -1 has no weight.
make_data() {
  awk -v rows="$1" 'BEGIN { for (i = 0; i < rows; i++) print sin(i) "," cos(3 * i) "," i * 7 % 11 % 4 - 1 }' >a.csv
  data="x=a.csv:0-1 label=a.csv:2"
}

launch() {
  timeout 60 mpirun "$@"
}

# expect_same_numbers FILE FILE: the texts have the same numbers, to rounding.
expect_same_numbers() {
  paste <(grep -oE -- '-?[0-9.]+(e[-+][0-9]+)?' "$1") <(grep -oE -- '-?[0-9.]+(e[-+][0-9]+)?' "$2") |
    awk 'NF != 2 || ($1 - $2) ^ 2 > 1e-22 { exit 1 } END { if (!NR) exit 1 }' || fail "$(paste "$1" "$2")"
}

# The f64 elements of a safetensors file.
weights_of() {
  od -An -v -t f8 -w8 -j $((8 + $(od -An -t u8 -N 8 "$1"))) "$1"
}

test_processes_match_one_with_their_batches_together() {
  build team --mpi
  make_data 45
  for count in 2 4; do
    build "batch$count" -D batch=$((4 * count))
    "$common/batch$count" train $data --epochs 3 --save one.safetensors
    expect_status 0 launch -n $count "$common/team" train $data --val x=a.csv:0-1 --val label=a.csv:2 --epochs 3 --save all.safetensors
    [ "$(grep -c '^saved' stdout)" = 1 ] || fail "one process should print: $(cat stdout)"
    expect_same_numbers <(weights_of one.safetensors) <(weights_of all.safetensors)
    "$common/batch$count" eval $data --weights all.safetensors --json >one.json
    launch -n $count "$common/team" eval $data --weights all.safetensors --json >all.json
    expect_same_numbers one.json all.json
  done
}

test_a_run_resumes_with_the_same_bits() {
  build noisy --mpi -D noisy=true
  make_data 45
  launch -n 2 "$common/noisy" train $data --steps 13 --save whole.safetensors
  launch -n 2 "$common/noisy" train $data --steps 7 --save parts.safetensors
  expect_status 1 "$common/noisy" train $data --steps 13 --resume parts.safetensors --save parts.safetensors
  expect_text stderr "8 rows a step, and this one has 4"
  launch -n 2 "$common/noisy" train $data --steps 13 --resume parts.safetensors --save parts.safetensors
  cmp whole.safetensors parts.safetensors
}

test_processes_that_differ_are_refused() {
  build team --mpi
  build noisy --mpi -D noisy=true
  make_data 45
  sed '30s/^[^,]*/0.5/' a.csv >b.csv
  local run=(train --save w.safetensors)
  expect_status 1 launch -n 1 "$common/team" "${run[@]}" $data : -n 1 "$common/team" "${run[@]}" ${data//a.csv/b.csv}
  expect_text stderr "do not all have the same data for 'x'"
  expect_status 1 launch -n 1 "$common/team" "${run[@]}" $data : -n 1 "$common/noisy" "${run[@]}" $data
  expect_text stderr "do not all run the same build"
  expect_status 1 launch -n 1 "$common/team" "${run[@]}" $data : -n 1 "$common/team" "${run[@]}" ${data//a.csv/c.csv}
  expect_text stderr "error: process 1: "
  [ ! -e w.safetensors ]
}

test_a_fault_in_one_process_stops_all() {
  build team --mpi
  make_data 45
  sed -i '14s/[^,]*$/9/' a.csv
  expect_status 1 launch -n 2 "$common/team" train $data --no-shuffle --save w.safetensors
  expect_text stderr "error: process 1: at step 2, cross_entropy"
  [ "$(grep -c '^error' stderr)" = 1 ] && [ ! -e w.safetensors ]
}

# spoil_a_run SIGNAL LAUNCHER...: starts a long run, and sends the signal to its second process.
spoil_a_run() {
  rm -f w.safetensors
  "${@:2}" -n 2 bash -c 'echo $$ >pid$OMPI_COMM_WORLD_RANK; exec "$@"' - \
    "$common/team" train $data --steps 100000000 --save-every 0.1 --save w.safetensors 2>stderr &
  timeout 30 bash -c 'until [ -e w.safetensors ]; do sleep 0.1; done'
  kill -"$1" "$(cat pid1)"
  local began=$SECONDS
  wait $! && fail "the run succeeded"
  ((SECONDS - began < 10)) || fail "the run took $((SECONDS - began)) s to end"
  "$common/team" eval $data --weights w.safetensors
}

# A launcher cannot tell a stopped process from a slow one.
test_a_process_that_stops_answering_ends_the_run() {
  build team --mpi
  make_data 45
  NETC_PATIENCE=2 spoil_a_run STOP launch
  expect_text stderr "has not answered for 2 s"
}

test_a_signal_to_one_process_makes_all_save_and_stop() {
  build team --mpi
  make_data 45
  spoil_a_run TERM launch
  expect_text stderr "error: interrupted; to go on"
}

across_hosts() {
  timeout 60 unshare --map-root-user --net "$root/tests/commands/two_hosts.sh" "$@"
}

test_two_hosts_match_one_and_end_together() {
  needs ip nsenter
  unshare --map-root-user --net ip link add near type veth peer name far || skip "no network namespaces"
  build team --mpi
  build batch16 -D batch=16
  make_data 45
  [ "$(across_hosts -n 2 hostname | grep -c '^far$')" = 1 ]
  "$common/batch16" train $data --epochs 3 --save one.safetensors
  across_hosts -n 4 "$common/team" train $data --epochs 3 --save all.safetensors
  expect_same_numbers <(weights_of one.safetensors) <(weights_of all.safetensors)
  spoil_a_run KILL across_hosts
}

# Makes netc use the emulator, with a stand-in for NCCL.
use_emulator() {
  headers=${CUDA_HOME:-/usr/local/cuda}/include
  export NVCC=$build/emulator/bin/nvcc CUDNN_HOME=$PWD
  needs "$NVCC" mpicc mpirun
  [ -e "$headers/nccl.h" ] || skip "no NCCL header"
  mkdir lib
  mpicc -shared -fPIC -isystem "$headers" "$root/tests/emulator/nccl/nccl.c" -o lib/libnccl.so.2
}

test_cuda_matches_cpu_on_the_emulator() {
  use_emulator
  build noisy --mpi -D noisy=true
  make_data 45
  netc build "$root/tests/commands/team.net" --target cuda --precision f64 --mpi -D noisy=true -o emulated
  launch -n 2 ./emulated train $data --epochs 2 --save cuda.safetensors
  launch -n 2 "$common/noisy" train $data --epochs 2 --save cpu.safetensors
  expect_same_numbers <(weights_of cpu.safetensors) <(weights_of cuda.safetensors)
}

# Each process trains on rows of its own, and prints a weight. The model records its step before it joins.
test_an_emitted_library_joins_a_team() {
  use_emulator
  netc emit "$root/tests/commands/team.net" -o team --target cuda --arch sm_80 --mpi
  cat >team/main.c <<'END'
#include <stdio.h>
#include "runtime/mpi/join.h"
#include "team.h"

int main(void) {
  int rank;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  team_model *model;
  float x[8] = {1, 2, 3, (float)rank}, bias[3];
  int32_t label[4] = {rank, rank, rank, rank};
  if (team_create(&model, NULL) || team_join(model, MPI_COMM_WORLD) ||
      team_train_step(model, &(team_inputs){.x = x, .label = label}, NULL) ||
      team_get_weight(model, "logits.bias", bias, 3))
    return puts(team_error(model));
  printf("%a\n", bias[0]);
  team_destroy(model);
  return MPI_Finalize();
}
END
  for file in $(find team -name '*.cu'); do "$NVCC" -isystem "$headers" -c "$file" -o "$file.o"; done
  mpicc -isystem "$headers" -DTEAM_COMPUTE_CAPABILITY=80 $(find team -name '*.c' ! -path '*/io/*' -o -name '*.o') \
    "$build/emulator/lib/libcudart_static.a" "$PWD/lib/libnccl.so.2" -lstdc++ -lm -pthread -o main
  launch -n 2 ./main >biases
  [ "$(uniq -c biases | awk '{ print $1 }')" = 2 ] || fail "the weights differ: $(cat biases)"
}

run_tests "$@"
