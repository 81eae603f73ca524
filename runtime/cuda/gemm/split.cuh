// Single precision on Hopper's warpgroup products. Those read b from shared memory, and floats only along the
// depth, so at each step the block first writes both halves of its b in that form.
#ifndef NETC_CUDA_GEMM_SPLIT_CUH
#define NETC_CUDA_GEMM_SPLIT_CUH

#include "multiply.cuh"

#ifndef NETC_SPLIT_WARPGROUPS
template <class B> constexpr int netc_halves_bytes = 0;
#else
template <class B> using netc_half_of_b = netc_tile<B::extent, false>;
template <class B> constexpr int netc_halves_bytes = 2 * netc_half_of_b<B>::bytes;

template <class B, int slices, int threads> NETC_DEVICE void netc_split_tile(const char *b, char *halves) {
  using Half = netc_half_of_b<B>;
  static_assert(threads % B::extent == 0);
  constexpr int runs_at_once = threads / B::extent;
  const int column = threadIdx.x % B::extent;
  NETC_UNROLLED (int pass = 0; pass < netc_ceil_div(2 * slices, runs_at_once); pass++) {
    const int run = pass * runs_at_once + threadIdx.x / B::extent, offset = Half::offset(column, run);
    if (2 * slices % runs_at_once && run >= 2 * slices)
      break;
    const auto word = [&](int line) {
      return *(const uint32_t *)(b + B::offset(run * NETC_RUN + line, column / NETC_RUN) +
                                 column % NETC_RUN * 4);
    };
    const netc_fragment four =
        B::across ? uint4{word(0), word(1), word(2), word(3)} : *(const uint4 *)(b + offset);
    *(uint4 *)(halves + offset) = four.high;
    *(uint4 *)(halves + Half::bytes + offset) = four.low;
  }
  netc_fence_copies();
}

// Like netc_multiply, for the whole block. The small terms come first, which keeps more of their bits.
template <class A, class B, int slices, int tiles, class Meanwhile>
NETC_DEVICE void netc_multiply_split(float (&sums)[tiles][4], const char *a, const char *b, char *halves,
                                     int warp, Meanwhile meanwhile) {
  using Half = netc_half_of_b<B>;
  netc_split_tile<B, slices, 2 * A::extent>(b, halves);
  netc_fragment rows[slices];
  NETC_UNROLLED (int slice = 0; slice < slices; slice++)
    rows[slice] = A::fragment(a, 16 * warp, slice);
  float own[tiles][4] = {};
  __syncthreads();
  netc_pin(own);
  netc_open_product_group();
  NETC_UNROLLED (int slice = 0; slice < slices; slice++) {
    netc_warpgroup_mma<false>(own, rows[slice].low, Half::descriptor(halves, 0, slice));
    netc_warpgroup_mma<false>(own, rows[slice].high, Half::descriptor(halves + Half::bytes, 0, slice));
  }
  NETC_UNROLLED (int slice = 0; slice < slices; slice++)
    netc_warpgroup_mma<false>(own, rows[slice].high, Half::descriptor(halves, 0, slice));
  netc_close_product_group();
  meanwhile();
  netc_await_product_groups<0>();
  netc_pin(own);
  netc_add_sums(sums, own);
}
#endif

#endif
