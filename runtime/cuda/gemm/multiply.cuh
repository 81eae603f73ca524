// Adds the product of two tiles to the sums, of which each warp has 16 rows.
#ifndef NETC_CUDA_GEMM_MULTIPLY_CUH
#define NETC_CUDA_GEMM_MULTIPLY_CUH

#include "tiles.cuh"

// Adds a[16, slice] b[slice, 16] to two tiles of sums. Both come as netc_tile::fragment gives them.
NETC_DEVICE void netc_mma_pair(float (&left)[4], float (&right)[4], uint4 a, uint4 b) {
  netc_mma(left, a, b.x, b.z);
  netc_mma(right, a, b.y, b.w);
}

#ifdef NETC_WARPGROUPS

// The product goes on in the background, until netc_await_products.
template <class A, class B, int slices, int tiles>
NETC_DEVICE void netc_multiply(float (&sums)[tiles][4], const char *a, const char *b, int warp) {
  netc_pin(sums);
  netc_open_product_group();
  NETC_UNROLL for (int slice = 0; slice < slices; slice++) {
    netc_warpgroup_mma<A::across, B::across>(sums, A::descriptor(a, warp / 4 * 64, slice),
                                             B::descriptor(b, 0, slice));
  }
  netc_close_product_group();
}

// The same with the warp's rows of a in registers.
template <class B, int slices, int tiles>
NETC_DEVICE void netc_multiply(float (&sums)[tiles][4], const uint4 (&a)[slices], const char *b) {
  netc_pin(sums);
  netc_open_product_group();
  NETC_UNROLL for (int slice = 0; slice < slices; slice++) {
    netc_warpgroup_mma<B::across>(sums, a[slice], B::descriptor(b, 0, slice));
  }
  netc_close_product_group();
}

template <int unfinished, int tiles> NETC_DEVICE void netc_await_products(float (&sums)[tiles][4]) {
  netc_await_product_groups<unfinished>();
  netc_pin(sums);
}

#else

template <int unfinished, int tiles> NETC_DEVICE void netc_await_products(float (&)[tiles][4]) {}

#ifdef NETC_MIXED
using netc_fragment = uint4;
#else
// Floats as the sum of two tf32 numbers each. Tensor cores ignore the last 13 bits of the second. The first
// stays finite, so that an infinity meets only the other operand's first, which has the right sign.
struct netc_fragment {
  uint4 high, low;

  NETC_DEVICE void split(uint32_t bits, uint32_t &high, uint32_t &low) {
    const float largest = __uint_as_float(0x7f7fe000);
    high = (__float_as_uint(netc_limit_magnitude(__uint_as_float(bits), largest)) + 0x1000) & 0xffffe000;
    low = __float_as_uint(__uint_as_float(bits) - __uint_as_float(high));
  }
  netc_fragment() = default;
  __device__ __forceinline__ netc_fragment(uint4 words) {
    split(words.x, high.x, low.x), split(words.y, high.y, low.y);
    split(words.z, high.z, low.z), split(words.w, high.w, low.w);
  }
};

NETC_DEVICE void netc_mma_pair(float (&left)[4], float (&right)[4], netc_fragment a, netc_fragment b) {
  netc_mma_pair(left, right, a.low, b.high);
  netc_mma_pair(left, right, a.high, b.low);
  netc_mma_pair(left, right, a.high, b.high);
}
#endif

template <int tiles> NETC_DEVICE void netc_add_sums(float (&sums)[tiles][4], const float (&more)[tiles][4]) {
  NETC_UNROLLED (int at = 0; at < 4 * tiles; at++)
    sums[at / 4][at % 4] += more[at / 4][at % 4];
}

// Tensor cores round their sums toward zero, so single precision leaves them only one step's sums to make.
template <class B, int slices, int tiles>
NETC_DEVICE void netc_multiply(float (&sums)[tiles][4], const uint4 (&a)[slices], const char *b) {
  float own[tiles][4] = {};
  auto &into = sizeof(netc_narrow) == 4 ? own : sums;
  NETC_UNROLL for (int slice = 0; slice < slices; slice++) {
    const netc_fragment rows = a[slice];
    NETC_UNROLL for (int tile = 0; tile < tiles; tile += 2) {
      netc_mma_pair(into[tile], into[tile + 1], rows, netc_fragment(B::fragment(b, 8 * tile, slice)));
    }
  }
  if constexpr (sizeof(netc_narrow) == 4)
    netc_add_sums(sums, own);
}

template <class A, class B, int slices, int tiles>
NETC_DEVICE void netc_multiply(float (&sums)[tiles][4], const char *a, const char *b, int warp) {
  uint4 rows[slices];
  NETC_UNROLL for (int at = 0; at < slices; at++) rows[at] = A::fragment(a, 16 * warp, at);
  netc_multiply<B>(sums, rows, b);
}

#endif
#endif
