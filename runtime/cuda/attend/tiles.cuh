// The tiles of the attention kernels, and the two products that all three are made of.
#ifndef NETC_CUDA_ATTEND_TILES_CUH
#define NETC_CUDA_ATTEND_TILES_CUH

#include "../../core/sequence.h"
#include "../gemm/intrinsics.cuh"
#include "../loops.cuh"

enum { NETC_ATTEND_THREADS = NETC_ATTEND_ROWS / 16 * NETC_WARP };

// One head's columns of a row's sequence. Positions from `count` on read as zeros, and are not written.
template <class T> struct netc_head {
  T *first;
  int64_t pitch;
  int count;
};

// A warp's 16 rows of sums, as netc_mma holds them.
template <int columns> struct netc_strip {
  static constexpr int groups = columns / 8;
  float at[groups][4] = {};

  static __device__ int row(int element) {
    return (int)(threadIdx.x / NETC_WARP * 16 + threadIdx.x % NETC_WARP / 4) + element / 2 * 8;
  }
  static __device__ int column(int group, int element) {
    return group * 8 + (int)(threadIdx.x % 4) * 2 + element % 2;
  }
  // Calls body(sum, group, element). Elements 0 and 1 are of the thread's first row, 2 and 3 of its second.
  template <class Body> __device__ void each(Body body) {
    NETC_UNROLLED (int group = 0; group < groups; group++) {
      NETC_UNROLLED (int element = 0; element < 4; element++)
        body(at[group][element], group, element);
    }
  }
};

// A strip rounded to 16 bits, as the left operand of a product.
template <int columns> struct netc_narrow_strip {
  uint4 at[columns / 16];

  __device__ explicit netc_narrow_strip(const netc_strip<columns> &strip) {
    NETC_UNROLLED (int k = 0; k < columns / 16; k++) {
      const float *left = strip.at[2 * k], *right = strip.at[2 * k + 1];
      at[k] = {netc_narrow_pair(left[0], left[1]), netc_narrow_pair(left[2], left[3]),
               netc_narrow_pair(right[0], right[1]), netc_narrow_pair(right[2], right[3])};
    }
  }
};

// Runs `start`, whose products add to the strips, and waits for them.
template <class Start, class... Strips> NETC_DEVICE void netc_multiply_into(Start start, Strips &...strips) {
#ifdef NETC_WARPGROUPS
  (netc_pin(strips.at), ...);
  netc_open_product_group();
  start();
  netc_close_product_group();
  netc_await_product_groups<0>();
  (netc_pin(strips.at), ...);
#else
  start();
#endif
}

// Waits until the whole block can multiply the tiles that it has loaded.
NETC_DEVICE void netc_await_tiles() {
  netc_finish_copies();
#ifdef NETC_WARPGROUPS
  netc_fence_copies();
#endif
  __syncthreads();
}

// Positions of a head, in shared memory: panels of 64 columns, swizzled as warpgroup products expect.
template <int rows, int width> struct alignas(1024) netc_head_tile {
  static constexpr int padded = width > 64 ? 128 : width > 32 ? 64 : width > 16 ? 32 : 16;
  static constexpr int packets = padded / 8, depth = (width + 15) / 16 * 16;
  uint4 panels[(padded + 63) / 64][rows][8];

  __device__ uint4 &packet(unsigned row, unsigned column) {
    return panels[column / 64][row][column / 8 % 8 ^ row % 8];
  }
  __device__ uint64_t descriptor(int row, int column) {
    constexpr uint64_t swizzled = 1ULL << 62, group_bytes = 8 * sizeof panels[0][0];
    uint32_t offset =
        (uint32_t)(column / 64 * sizeof panels[0] + row * sizeof panels[0][0]) + column % 64 * 2;
    return swizzled | group_bytes / 16 << 32 | sizeof panels[0] / 16 << 16 |
           (netc_shared_address(panels) % (1 << 18) / 16 + offset / 16);
  }

  __device__ void load(netc_head<const netc_narrow> head, int first) {
    constexpr int rows_at_once = NETC_ATTEND_THREADS / packets;
    int top = (int)(threadIdx.x / packets), column = (int)(threadIdx.x % packets) * 8;
    const netc_narrow *from = head.first + (first + top) * head.pitch + column;
    NETC_UNROLLED (int row = 0; row < rows; row += rows_at_once, from += rows_at_once * head.pitch) {
      bool valid = first + top + row < head.count && column < width;
      netc_copy_soon(&packet(top, column) + row * 8, valid ? from : head.first, valid);
    }
  }

  // Adds the warp's rows of `own`, by the transpose of this tile, to `scores`.
  __device__ void compare(netc_head_tile<NETC_ATTEND_ROWS, width> &own, netc_strip<rows> &scores) {
    NETC_UNROLLED (int k = 0; k < depth; k += 16) {
#ifdef NETC_WARPGROUPS
      netc_warpgroup_mma<false, false>(scores.at, own.descriptor(0, k), descriptor(0, k));
#else
      unsigned lane = threadIdx.x % NETC_WARP, top = threadIdx.x / NETC_WARP * 16;
      uint4 a = netc_load_matrices<false>(&own.packet(top + lane % 16, k + lane / 16 * 8));
      NETC_UNROLLED (int n = 0; n < rows; n += 16) {
        uint4 b = netc_load_matrices<false>(&packet(lane / 16 * 8 + lane % 8, k + lane / 8 % 2 * 8) + n * 8);
        netc_mma(scores.at[n / 8], a, b.x, b.y);
        netc_mma(scores.at[n / 8 + 1], a, b.z, b.w);
      }
#endif
    }
  }

  // Adds `shares` by this tile to `sums`.
  __device__ void blend(const netc_narrow_strip<rows> &shares, netc_strip<padded> &sums) {
    NETC_UNROLLED (int k = 0; k < rows; k += 16) {
#ifdef NETC_WARPGROUPS
      netc_warpgroup_mma<true>(sums.at, shares.at[k / 16], descriptor(k, 0));
#else
      unsigned lane = threadIdx.x % NETC_WARP;
      NETC_UNROLLED (int n = 0; n < depth; n += 16) {
        uint4 b = netc_load_matrices<true>(&packet(lane % 16, n + lane / 16 * 8) + k * 8);
        netc_mma(sums.at[n / 8], shares.at[k / 16], b.x, b.y);
        netc_mma(sums.at[n / 8 + 1], shares.at[k / 16], b.z, b.w);
      }
#endif
    }
  }

  // Writes a warp's sums by way of its own rows of this tile, so that they leave 16 bytes at a time.
  __device__ void store(const netc_strip<padded> &sums, netc_head<netc_narrow> head, int first) {
    __syncwarp();
    NETC_UNROLLED (int at = 0; at < 2 * sums.groups; at++) {
      int group = at / 2, element = at % 2 * 2;
      ((uint32_t *)&packet(sums.row(element), 8 * group))[threadIdx.x % 4] =
          netc_narrow_pair(sums.at[group][element], sums.at[group][element + 1]);
    }
    __syncwarp();
    NETC_UNROLLED (unsigned base = 0; base < 16 * packets; base += NETC_WARP) {
      unsigned at = base + threadIdx.x % NETC_WARP;
      int row = (int)(threadIdx.x / NETC_WARP * 16 + at / packets), column = (int)(at % packets) * 8;
      if (first + row < head.count && column < width)
        *(uint4 *)(head.first + (first + row) * head.pitch + column) = packet(row, column);
    }
  }
};

// Across the four threads that share a row of a strip.
template <class Combine> NETC_DEVICE float netc_across_row(float value, Combine combine) {
  value = combine(value, netc_exchange(value, 1));
  return combine(value, netc_exchange(value, 2));
}

#endif
