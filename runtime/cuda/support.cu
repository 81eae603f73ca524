#include "support.h"

#include "loops.cuh"
#include "start.cuh"

static __global__ void stamp(uint64_t *time) {
  netc_follow_previous();
  *time = netc_nanoseconds();
}

void netc_cuda_stamp(netc_run *run, uint64_t *time) {
  netc_start(run, stamp, {{1, 1, 1}, 1}, time);
}

static __global__ void make_up(netc_narrow *tensor, int64_t elements) {
  netc_follow_previous();
  for (int64_t at = blockIdx.x * NETC_THREADS + threadIdx.x; at < elements; at += gridDim.x * NETC_THREADS) {
    uint32_t bits = (uint32_t)(at + (uintptr_t)tensor / 7) * 0x9e3779b1U;
    bits = (bits ^ bits >> 15) * 0x85ebca6bU;
    netc_set(tensor + at, (netc_real)(int32_t)bits * (netc_real)0x1p-31);
  }
}

void netc_cuda_make_up(netc_run *run, netc_narrow *tensor, int64_t elements) {
  netc_start(run, make_up, {{8U * run->device->multiprocessors, 1, 1}, NETC_THREADS}, tensor, elements);
}
