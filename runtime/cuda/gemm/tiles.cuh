// One step's slice of an operand in shared memory: how it lies there, how it is fetched and how it is read.
//
// A tile is made of lines of 128 bytes, each with its eight runs of 16 bytes in an order of its own, so that
// the same run of eight lines spreads over all banks. Lines along the depth are `extent` in number. Lines
// across it come in square panels, side by side.
#ifndef NETC_CUDA_GEMM_TILES_CUH
#define NETC_CUDA_GEMM_TILES_CUH

#include "intrinsics.cuh"
#include "problems.cuh"

enum {
  NETC_RUN = 16 / sizeof(netc_narrow),   // elements that move together
  NETC_LINE = 128 / sizeof(netc_narrow), // elements of a line, and the depth of a tile
  NETC_SLICES = 4,                       // the tensor-core instructions that cover that depth
  NETC_PANEL_BYTES = 128 * NETC_LINE
};

template <int extent_, bool across_, bool bulk = false> struct netc_tile {
  static constexpr int extent = extent_;
  static constexpr bool across = across_;
  static constexpr int lines = across ? NETC_LINE : extent;
  static constexpr int panels = across ? netc_ceil_div(extent, NETC_LINE) : 1;
  static constexpr int bytes = 128 * lines * panels;

  // Floats across the depth are read a word at a time, from four lines. The copy engine has only one order.
  NETC_DEVICE int offset(int line, int run) {
    const int order = across && sizeof(netc_narrow) == 4 && !bulk ? line % 4 * 2 : line % 8;
    return run / 8 * NETC_PANEL_BYTES + line * 128 + (run % 8 ^ order) * 16;
  }

  // 16 of the extent from `first` on, by one slice of the depth, as netc_mma's first operand.
  NETC_DEVICE uint4 fragment(const char *tile, int first, int slice) {
    const int lane = threadIdx.x % NETC_WARP;
    if constexpr (!across) {
      return netc_load_matrices<false>(tile + first * 128 + offset(lane % 16, 2 * slice + lane / 16));
    } else if constexpr (sizeof(netc_narrow) == 2) {
      const int line = lane / 16 * 8 + lane % 8;
      return netc_load_matrices<true>(tile + slice * 16 * 128 + offset(line, first / 8 + lane / 8 % 2));
    } else {
      const auto word = [&](int line, int run) {
        const char *start = tile + 8 * slice * 128 + lane / 4 % 4 * 4;
        return *(const uint32_t *)(start + offset(line + lane % 4, first / 4 + run + lane / 16));
      };
      return {word(0, 0), word(0, 2), word(4, 0), word(4, 2)};
    }
  }

  // The same for netc_warpgroup_mma, for as much of the extent as that takes.
  NETC_DEVICE uint64_t descriptor(const char *tile, int first, int slice) {
    constexpr uint64_t swizzled = 1ULL << 62, eight_lines = 1024ULL / 16 << 32;
    const uint32_t address = netc_shared_address(tile) % (1 << 18) / 16 + first * 128 / 16;
    return swizzled | eight_lines | (address + (NETC_PANEL_BYTES / 16 << 16) + slice * (across ? 128 : 2));
  }
};

// Rounds two of netc_mma's tiles of sums, which makes them its first operand.
NETC_DEVICE uint4 netc_narrow_square(const float (*tiles)[4]) {
  return {netc_narrow_pair(tiles[0][0], tiles[0][1]), netc_narrow_pair(tiles[0][2], tiles[0][3]),
          netc_narrow_pair(tiles[1][0], tiles[1][1]), netc_narrow_pair(tiles[1][2], tiles[1][3])};
}

// Writes 16 x 16 numbers of 16 bits, held as netc_mma's first operand is, to 16 lines of a tile.
NETC_DEVICE void netc_write_square(char *lines, int first_column, uint4 square) {
  using Tile = netc_tile<16, false>;
  const int lane = threadIdx.x % NETC_WARP;
#if __CUDA_ARCH__ >= 900
  netc_store_matrices(lines + Tile::offset(lane % 16, first_column / 8 + lane / 16), square);
#else
  const uint32_t pairs[] = {square.x, square.y, square.z, square.w};
  NETC_UNROLL for (int pair = 0; pair < 4; pair++) {
    *(uint32_t *)(lines + Tile::offset(pair % 2 * 8 + lane / 4, first_column / 8 + pair / 2) + lane % 4 * 4) =
        pairs[pair];
  }
#endif
}

// Copies an operand's tiles. A thread keeps the spots that stay the same along the depth.
template <class Operand, int extent, int threads> struct netc_fetcher {
  using Tile = netc_tile<extent, Operand::across>;
  static constexpr int pass = threads / 8, passes = netc_ceil_div(Tile::lines, pass);

  const netc_narrow *elements;
  int batch;
  netc_spot kept[Tile::across ? Tile::panels : passes];

  __device__ __forceinline__ void aim(int new_batch, int first) {
    batch = new_batch;
    NETC_UNROLL for (int at = 0; at < (Tile::across ? Tile::panels : passes); at++) {
      kept[at] = Tile::across ? Operand::place(batch, first + at * NETC_LINE + threadIdx.x % 8 * NETC_RUN)
                              : Operand::line(batch, first + at * pass + threadIdx.x / 8);
    }
  }

  __device__ __forceinline__ void copy(char *to, netc_spot line, netc_spot place) const {
    netc_copy_soon(to, elements + (Operand::origin(batch) + line.offset + place.offset),
                   Operand::holds(line, place));
  }

  __device__ __forceinline__ void fetch(char *tile, int step, uint64_t * = nullptr) const {
    const int line = threadIdx.x / 8, run = threadIdx.x % 8, start = step * NETC_LINE;
    char *to = tile + Tile::offset(line, run);
    if ((Tile::lines < pass && line >= Tile::lines) || (Tile::across && run * NETC_RUN >= extent))
      return;
    NETC_UNROLL for (int at = 0; at < passes; at++) {
      if constexpr (Tile::across) {
        const netc_spot spot = Operand::line(batch, start + at * pass + line);
        NETC_UNROLL for (int panel = 0; panel < Tile::panels; panel++) {
          copy(to + at * pass * 128 + panel * NETC_PANEL_BYTES, spot, kept[panel]);
        }
      } else {
        copy(to + at * pass * 128, kept[at], Operand::place(batch, start + run * NETC_RUN));
      }
    }
  }
};

// The same by the copy engine, for one thread to call. `elements` is the operand's map.
template <class Operand, int extent> struct netc_bulk_fetcher {
  using Tile = netc_tile<extent, Operand::across, true>;

  const netc_narrow *elements;
  int batch, first;

  __device__ __forceinline__ void aim(int new_batch, int new_first) {
    batch = new_batch, first = new_first;
  }

  __device__ __forceinline__ void fetch(char *tile, int step, uint64_t *barrier) const {
    netc_barrier_add_bytes(barrier, Tile::bytes);
    NETC_UNROLL for (int panel = 0; panel < Tile::panels; panel++) {
      const int deep = step * NETC_LINE, wide = first + panel * NETC_LINE;
      Operand::copy(tile + panel * NETC_PANEL_BYTES, elements, barrier, batch, Tile::across ? deep : wide,
                    Tile::across ? wide : deep);
    }
  }
};

#endif
