// The tiles of the attention kernels, and the two products that all three are made of.
#ifndef NETC_CUDA_ATTEND_TILES_CUH
#define NETC_CUDA_ATTEND_TILES_CUH

#include "../../core/sequence.h"
#include "../loops.cuh"
#include "../warp_intrinsics.cuh"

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
    return (int)threadIdx.x / NETC_WARP * 16 + (int)threadIdx.x % NETC_WARP / 4 + element / 2 * 8;
  }
  static __device__ int column(int group, int element) {
    return group * 8 + (int)threadIdx.x % 4 * 2 + element % 2;
  }
  // Calls body(sum, group, element). Elements 0 and 1 are of the thread's first row, 2 and 3 of its second.
  template <class Body> __device__ void each(Body body) {
    NETC_UNROLL for (int group = 0; group < groups; group++) {
      NETC_UNROLL for (int element = 0; element < 4; element++) body(at[group][element], group, element);
    }
  }
};

// Positions of a head, in shared memory. The 16 bytes after each spread them over the banks.
template <int rows, int width> struct alignas(16) netc_tile {
  static constexpr int padded = (width + 15) / 16 * 16, packets = padded / 8;
  netc_narrow cells[rows][padded + 8];

  __device__ void load(netc_head<const netc_narrow> head, int first) {
    NETC_UNROLL for (int base = 0; base < rows * packets; base += NETC_ATTEND_THREADS) {
      int at = base + (int)threadIdx.x, row = at / packets, column = at % packets * 8;
      bool valid = first + row < head.count && column < width;
      if (rows * packets % NETC_ATTEND_THREADS == 0 || row < rows)
        netc_copy_soon(&cells[row][column], head.first + (valid ? (first + row) * head.pitch + column : 0),
                       valid);
    }
  }

  // The warp's rows of `own`, by the transpose of this tile.
  __device__ netc_strip<rows> compare(const netc_tile<NETC_ATTEND_ROWS, width> &own) const {
    int lane = (int)threadIdx.x % NETC_WARP, top = (int)threadIdx.x / NETC_WARP * 16;
    netc_strip<rows> scores;
    NETC_UNROLL for (int k = 0; k < padded; k += 16) {
      uint4 a = netc_load_matrices<false>(&own.cells[top + lane % 16][k + lane / 16 * 8]);
      NETC_UNROLL for (int n = 0; n < rows; n += 16) {
        uint4 b = netc_load_matrices<false>(&cells[n + lane / 16 * 8 + lane % 8][k + lane / 8 % 2 * 8]);
        netc_mma(scores.at[n / 8], a, b.x, b.y);
        netc_mma(scores.at[n / 8 + 1], a, b.z, b.w);
      }
    }
    return scores;
  }

  // Adds `shares` by this tile to `sums`.
  __device__ void blend(const netc_strip<rows> &shares, netc_strip<padded> &sums) const {
    int lane = (int)threadIdx.x % NETC_WARP;
    NETC_UNROLL for (int k = 0; k < rows; k += 16) {
      const float *left = shares.at[k / 8], *right = shares.at[k / 8 + 1];
      uint4 a = {netc_narrow_pair(left[0], left[1]), netc_narrow_pair(left[2], left[3]),
                 netc_narrow_pair(right[0], right[1]), netc_narrow_pair(right[2], right[3])};
      NETC_UNROLL for (int n = 0; n < padded; n += 16) {
        uint4 b = netc_load_matrices<true>(&cells[k + lane % 16][n + lane / 16 * 8]);
        netc_mma(sums.at[n / 8], a, b.x, b.y);
        netc_mma(sums.at[n / 8 + 1], a, b.z, b.w);
      }
    }
  }

  // Writes a warp's sums by way of its own rows of this tile, so that they leave 16 bytes at a time.
  __device__ void store(const netc_strip<padded> &sums, netc_head<netc_narrow> head, int first) {
    __syncwarp();
    NETC_UNROLL for (int at = 0; at < 2 * sums.groups; at++) {
      int group = at / 2, element = at % 2 * 2;
      *(uint32_t *)&cells[sums.row(element)][sums.column(group, element)] =
          netc_narrow_pair(sums.at[group][element], sums.at[group][element + 1]);
    }
    __syncwarp();
    NETC_UNROLL for (int base = 0; base < 16 * packets; base += NETC_WARP) {
      int at = base + (int)threadIdx.x % NETC_WARP;
      int row = (int)threadIdx.x / NETC_WARP * 16 + at / packets, column = at % packets * 8;
      if (first + row < head.count && column < width)
        *(uint4 *)(head.first + (first + row) * head.pitch + column) = *(const uint4 *)&cells[row][column];
    }
  }
};

// Across the four threads that share a row of a strip.
template <class Combine> NETC_DEVICE float netc_across_row(float value, Combine combine) {
  value = combine(value, netc_exchange(value, 1));
  return combine(value, netc_exchange(value, 2));
}

#endif
