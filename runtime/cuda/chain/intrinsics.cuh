// The instructions that only chains need.
#ifndef NETC_CUDA_CHAIN_INTRINSICS_CUH
#define NETC_CUDA_CHAIN_INTRINSICS_CUH

#include "../warp_intrinsics.cuh"

NETC_DEVICE uint32_t netc_multiply_pairs(uint32_t a, uint32_t b) {
#ifdef NETC_F16
  asm("mul.rn.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
#else
  asm("fma.rn.bf16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(0x80008000)); // sm_80 has no plain product
#endif
  return a;
}

// A barrier for one of a block's two warpgroups.
NETC_DEVICE void netc_sync_warpgroup(int number) {
  if (number == 0)
    asm volatile("bar.sync 1, 128;" ::: "memory");
  else
    asm volatile("bar.sync 2, 128;" ::: "memory");
}

#endif
