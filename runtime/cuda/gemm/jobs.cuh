// How a product is shared out. A block keeps to one tile of columns, and walks down its share of the jobs.
#ifndef NETC_CUDA_GEMM_JOBS_CUH
#define NETC_CUDA_GEMM_JOBS_CUH

#include "tiles.cuh"

// Takes a scheme's jobs from the last to the first, and so begins with what the cache still holds.
template <class Gemm> struct netc_backwards : Gemm {};

template <class Gemm> constexpr bool netc_is_backwards = false;
template <class Gemm> constexpr bool netc_is_backwards<netc_backwards<Gemm>> = true;

template <class Gemm> NETC_DEVICE int netc_in_order(int job) {
  return netc_is_backwards<Gemm> ? Gemm::jobs - 1 - job : job;
}

// A tile of rows, and a part of the depth.
struct netc_gemm_job {
  int part, batch, first_row, first_step;
};

template <class Problem, int tile_rows_, int tile_columns_,
          int walkers_, // blocks, or clusters, that share a tile of columns
          int splits_,  // blocks of a cluster, which share the depth and add up their sums
          int parts_    // pieces of the depth that give a result each
          >
struct netc_jobs {
  static constexpr int tile_rows = tile_rows_, tile_columns = tile_columns_;
  static constexpr int walkers = walkers_, splits = splits_, parts = parts_;
  static constexpr int row_tiles = netc_ceil_div(Problem::rows, tile_rows);
  static constexpr int column_tiles = netc_ceil_div(Problem::columns, tile_columns);
  static constexpr int jobs = parts * Problem::batches * row_tiles;
  static constexpr int steps = netc_ceil_div(Problem::depth, NETC_LINE *parts *splits);
  static constexpr int slices = netc_least(NETC_SLICES, netc_ceil_div(Problem::depth, 2 * NETC_RUN));
  static constexpr int sum_parts = walkers * splits, blocks = sum_parts * column_tiles;

  NETC_DEVICE int rank() {
    return blockIdx.x % splits;
  }
  NETC_DEVICE int first_column() {
    return blockIdx.x / splits % column_tiles * tile_columns;
  }
  NETC_DEVICE int walker() {
    return blockIdx.x / (splits * column_tiles);
  }
  // The phases of a strided gradient share their operands, so they run side by side. They differ in length,
  // so a walker takes each in turn.
  NETC_DEVICE netc_gemm_job job(unsigned number) {
    if constexpr (constexpr int phases = netc_phases<Problem>; phases > 1) {
      const unsigned tile = number / phases, turn = walkers % 2 == 0 ? tile * phases / walkers : 0;
      return {0, int(tile / row_tiles * phases + (number + turn) % phases), int(tile % row_tiles * tile_rows),
              rank() * steps};
    }
    const int part = parts > 1 ? number / (row_tiles * Problem::batches) : 0;
    return {part, int(number / row_tiles % Problem::batches), int(number % row_tiles * tile_rows),
            (part * splits + rank()) * steps};
  }
  NETC_DEVICE int result_row(netc_gemm_job job, int row) {
    row = Problem::result_row(job.batch, job.first_row + row);
    return row < 0 ? row : job.part * Problem::result_rows + row;
  }
};

#endif
