// A slab is 16 rows of a narrow matrix in one warp's registers, as squares of 16 x 16.
#ifndef NETC_CUDA_CHAIN_SLABS_CUH
#define NETC_CUDA_CHAIN_SLABS_CUH

#include "../gemm/multiply.cuh"
#include "intrinsics.cuh"
#include "sizes.h"

// A square of floats, as two of netc_mma's tiles of sums. A thread has four pairs of neighbours.
struct netc_square {
  float tiles[2][4];

  NETC_DEVICE int row(int pair) {
    return pair % 2 * 8 + threadIdx.x % NETC_WARP / 4;
  }
  NETC_DEVICE int column(int pair) {
    return pair / 2 * 8 + threadIdx.x % 4 * 2;
  }
  __device__ __forceinline__ float *operator[](int pair) {
    return &tiles[pair / 2][pair % 2 * 2];
  }
  __device__ __forceinline__ uint4 narrowed() const {
    return netc_narrow_square(tiles);
  }
  __device__ __forceinline__ void add_product(uint4 a, uint4 b) {
    netc_mma_pair(tiles[0], tiles[1], a, b);
  }
};

// A matrix of so many rows in shared memory. Each panel lies as a netc_tile does.
template <int rows> struct netc_panels {
  static constexpr int panel_bytes = netc_panels_bytes(rows, 64);

  NETC_DEVICE int offset(int row, int column) {
    return column / 64 * panel_bytes + netc_tile<64, false>::offset(row, column % 64 / 8) + column % 8 * 2;
  }

  // The transpose of the square at (row, column), as an operand of netc_mma.
  NETC_DEVICE uint4 turned_square(const char *matrix, int row, int column) {
    return netc_tile<64, true>::fragment(matrix + column / 4 * panel_bytes, column % 4 * 16, row);
  }
};

// Tells netc_multiply how to read such a matrix for a depth that runs along its rows, through any panels.
template <int rows> struct netc_along_rows {
  using Tile = netc_tile<64, false>;
  static constexpr bool across = false;

  NETC_DEVICE uint4 fragment(const char *matrix, int first, int slice) {
    return Tile::fragment(matrix + slice / 4 * netc_panels<rows>::panel_bytes, first, slice % 4);
  }
  NETC_DEVICE uint64_t descriptor(const char *matrix, int first, int slice) {
    return Tile::descriptor(matrix, first, slice % 4) + slice / 4 * netc_panels<rows>::panel_bytes / 16;
  }
};

template <int width> struct netc_slab {
  uint4 squares[netc_squares(width)];

  // Writes it to a matrix in shared memory, from the row at `first` on.
  template <int rows> __device__ __forceinline__ void write(char *first) const {
    NETC_UNROLL for (int at = 0; at < netc_squares(width); at++) {
      netc_write_square(first + at / 4 * netc_panels<rows>::panel_bytes, at % 4 * 16, squares[at]);
    }
  }
};

// Square `at` of a row of tiles.
template <int tiles> NETC_DEVICE netc_square netc_square_of(const float (&sums)[tiles][4], int at) {
  netc_square square;
  NETC_UNROLL for (int each = 0; each < 8; each++) square.tiles[each / 4][each % 4] =
      sums[2 * at + each / 4][each % 4];
  return square;
}

// A slab on its way from a matrix in global memory. Rows past the end repeat the last one, or are zero.
template <int rows, int width, class T> struct netc_arriving_slab {
  static constexpr int lanes = width % 2 ? 1 : 2;
  netc_pack<T, lanes> packs[netc_squares(width)][4][2 / lanes];

  __device__ __forceinline__ netc_arriving_slab(const T *matrix, int first_row, bool repeats) {
    NETC_UNROLL for (int at = 0; at < 8 * netc_squares(width); at += lanes) {
      const int pair = at / 2 % 4, row = first_row + netc_square::row(pair);
      const int column = at / 8 * 16 + netc_square::column(pair) + at % 2;
      packs[at / 8][pair][at % 2] = netc_load<lanes>(matrix + min(row, rows - 1) * width + column,
                                                     column < width && (repeats || row < rows));
    }
  }

  // Brings a slab into the cache.
  NETC_DEVICE void prefetch(const T *matrix, int first_row) {
    constexpr int line = 128 / sizeof(T);
    NETC_UNROLL for (int pass = 0; pass < netc_ceil_div(16 * width, NETC_WARP * line); pass++) {
      const int at = (pass * NETC_WARP + threadIdx.x % NETC_WARP) * line;
      if (at < 16 * width && first_row * width + at < rows * width)
        netc_prefetch(matrix + first_row * width + at);
    }
  }

  __device__ __forceinline__ netc_slab<width> slab() const {
    netc_slab<width> slab;
    NETC_UNROLL for (int at = 0; at < netc_squares(width); at++) {
      const auto pair = [&](const netc_pack<T, lanes> *two) {
        if constexpr (sizeof(T) == 2 && lanes == 2)
          return two->pairs[0];
        else
          return netc_narrow_pair(two[0][0], two[2 / lanes - 1][lanes - 1]);
      };
      slab.squares[at] = {pair(packs[at][0]), pair(packs[at][1]), pair(packs[at][2]), pair(packs[at][3])};
    }
    return slab;
  }
};

// Stores what lies within a matrix [rows, width] of the square that starts at (first_row, first_column).
template <int rows, int width, bool pairs_aligned = width % 2 == 0, class T>
NETC_DEVICE void netc_store_square(T *matrix, int first_row, int first_column, netc_square square) {
  NETC_UNROLL for (int pair = 0; pair < 4; pair++) {
    const int row = first_row + netc_square::row(pair), column = first_column + netc_square::column(pair);
    const float values[] = {square[pair][0], square[pair][1]};
    if (row >= rows || column >= width)
      continue;
    if constexpr (pairs_aligned) {
      netc_store(matrix + row * width + column, values);
    } else {
      netc_set(matrix + row * width + column, values[0]);
      if (column + 1 < width)
        netc_set(matrix + row * width + column + 1, values[1]);
    }
  }
}

#endif
