// The instructions that generated loop kernels need beyond plain CUDA C.
#ifndef NETC_CUDA_INTRINSICS_CUH
#define NETC_CUDA_INTRINSICS_CUH

#include "../core/real.h" // which names the precision

#define NETC_DEVICE static __device__ __forceinline__

// Waits for the kernel before this one, then lets the next be set up while this one runs. Kernels declare no
// pointer __restrict__, since the compiler would be free to move its loads above the wait.
NETC_DEVICE void netc_follow_previous() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

NETC_DEVICE uint64_t netc_nanoseconds() {
  uint64_t time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

// The value of the warp's thread whose number differs from this one's in the given bits.
template <class T> NETC_DEVICE T netc_exchange(T value, int bits) {
  return __shfl_xor_sync(~0U, value, bits);
}

NETC_DEVICE uint32_t netc_f16_pair(float low, float high) {
  uint32_t pair;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

NETC_DEVICE float netc_widen_f16(uint32_t low_half) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"((uint16_t)low_half));
  return value;
}

// Rounds two floats to the 16-bit type, and packs the first into the low half.
NETC_DEVICE uint32_t netc_narrow_pair(float low, float high) {
#ifdef NETC_F16
  return netc_f16_pair(low, high);
#else
  uint32_t pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
#endif
}

NETC_DEVICE float netc_widen_half(uint32_t pair, bool high) {
#ifdef NETC_F16
  return netc_widen_f16(high ? pair >> 16 : pair);
#else
  return __uint_as_float(high ? pair & 0xffff0000U : pair << 16);
#endif
}

#endif
