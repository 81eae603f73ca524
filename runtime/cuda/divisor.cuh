// Divides by a number that is known before the launch, with a multiplication and a shift.
#ifndef NETC_CUDA_DIVISOR_CUH
#define NETC_CUDA_DIVISOR_CUH

#include <stdint.h>

// Dividend and divisor are below 2^31.
struct netc_divisor {
  uint32_t value, multiplier, shift;

  netc_divisor() = default;
  netc_divisor(int64_t divisor) : value((uint32_t)divisor), shift(0) {
    while ((1ULL << shift) < value)
      shift++;
    multiplier = (uint32_t)((((1ULL << shift) - value) << 32) / value + 1);
  }

  __device__ int quotient(int dividend) const {
    return (int)((__umulhi((uint32_t)dividend, multiplier) + (uint32_t)dividend) >> shift);
  }

  // Divides `number` in place, and returns the remainder.
  __device__ int peel(int &number) const {
    const int whole = number;
    number = quotient(whole);
    return whole - number * (int)value;
  }
};

#endif
