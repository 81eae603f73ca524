// The scheme for convolutions whose filters fit in shared memory, and for their data gradients.
//
// A block copies the stretch of pixels under a tile's windows once. Its warps gather each tap's pixels from
// it, or zeros where the window overhangs.
#ifndef NETC_CUDA_GEMM_WINDOWED_CUH
#define NETC_CUDA_GEMM_WINDOWED_CUH

#include "epilogue.cuh"
#include "jobs.cuh"
#include "multiply.cuh"
#include "stretch.cuh"

template <class Problem_, int tile_rows_, int tile_columns_, int stages_,
          int residents_, // blocks that are to fit one multiprocessor
          int walkers_,   // blocks that share a batch's tile of columns
          int behind_,    // pixels of a stretch that come before its first window's first tap
          int stretch_,   // pixels
          bool settled_b_ // whether the filters are ready before the previous kernel ends
          >
struct netc_windowed {
  using Windowed = netc_windowed;
  using Problem = Problem_;
  using Patches = typename Problem::A;
  using Stretch = netc_stretch<Patches, behind_, stretch_>;
  static constexpr int tile_rows = tile_rows_, tile_columns = tile_columns_, threads = 2 * tile_rows;
  static constexpr int stages = stages_, residents = residents_, walkers = walkers_, parts = 1;

  static constexpr bool settled_b = settled_b_;

  using FetcherB = netc_fetcher<typename Problem::B, tile_columns, threads>;
  using B = typename FetcherB::Tile;

  static constexpr int jobs = netc_ceil_div(Problem::rows, tile_rows);
  static constexpr int column_tiles = netc_ceil_div(Problem::columns, tile_columns);
  static constexpr int steps = netc_ceil_div(Problem::depth, NETC_LINE);
  static constexpr int slices = netc_ceil_div(Problem::depth, 2 * NETC_RUN);
  static constexpr int runs = Stretch::runs;

  static constexpr int staging_at = steps * B::bytes;
  static constexpr int zeros_at = staging_at + threads / NETC_WARP * NETC_WARP_STAGING_BYTES;
  static constexpr int stages_at = zeros_at + Stretch::pitch;

  static constexpr int sum_parts = Problem::batches * walkers, blocks = sum_parts * column_tiles;
  static constexpr int shared_bytes = stages_at + stages * Stretch::bytes;

  static_assert(walkers <= jobs && (stages > 1 || walkers == jobs));

  NETC_DEVICE char *stage(int number) {
    return netc_dynamic_shared() + stages_at + number * Stretch::bytes;
  }

  NETC_DEVICE void fetch(const netc_narrow *pixels, int batch, int job, int into) {
    if (unsigned(job) < jobs)
      Stretch::template fetch<threads>(stage(into), pixels, batch,
                                       Stretch::first_pixel(batch, job * tile_rows));
    netc_close_copy_group();
  }

  // Where a run of the depth lies for the window that starts at `window`, in bytes.
  NETC_DEVICE int locate(int batch, netc_spot line, int window, int run) {
    const netc_spot tap = Patches::place(batch, run / runs * Patches::channels);
    return (Patches::holds(line, tap) ? window + Stretch::bytes_to(tap) : zeros_at) + run % runs * 16;
  }

  template <int tiles> NETC_DEVICE void multiply(float (&sums)[tiles][4], int batch, int job, int from) {
    const char *shared = netc_dynamic_shared();
    const int lane = threadIdx.x % NETC_WARP, second = lane / 16;
    const netc_spot line = Patches::line(batch, job * tile_rows + threadIdx.x / NETC_WARP * 16 + lane % 16);
    const int window = stage(from) - shared + Stretch::bytes_to(line) -
                       Stretch::first_pixel(batch, job * tile_rows) * Stretch::pitch;
    netc_repeat<steps>([&](auto step) {
      constexpr int first = decltype(step)::value * NETC_SLICES;
      uint4 rows[netc_least(NETC_SLICES, slices - first)];
      NETC_UNROLL for (int at = 0; at < netc_least(NETC_SLICES, slices - first); at++) {
        const int run = 2 * (first + at), even = locate(batch, line, window, run);
        const int odd = (run + 1) % runs ? even + 16 : locate(batch, line, window, run + 1);
        rows[at] = netc_load_matrices<false>(shared + (runs % 2 ? second ? odd : even : even + 16 * second));
      }
      netc_multiply<B>(sums, rows, shared + step.value * B::bytes);
      netc_await_products<1>(sums);
    });
    netc_await_products<0>(sums);
  }
};

template <class Gemm, class Start, class... Float>
NETC_DEVICE void netc_run_scheme(typename Gemm::Windowed, const netc_narrow *a, const netc_narrow *b,
                                 const Start &start, Float *...totals) {
  using Problem = typename Gemm::Problem;
  constexpr int ahead = netc_most(Gemm::stages - 1, 1);
  char *shared = netc_dynamic_shared();
  const int column = blockIdx.x % Gemm::column_tiles * Gemm::tile_columns,
            part = blockIdx.x / Gemm::column_tiles;
  const int batch = part % Problem::batches, warp = threadIdx.x / NETC_WARP;
  int job = part / Problem::batches, stage = 0;

  for (int run = threadIdx.x; run < Gemm::runs; run += Gemm::threads)
    ((uint4 *)(shared + Gemm::zeros_at))[run] = {};
  typename Gemm::FetcherB filters = {b};
  filters.aim(batch, column);
  if (!Gemm::settled_b)
    netc_follow_previous();
  for (int step = 0; step < Gemm::steps; step++)
    filters.fetch(shared + step * Gemm::B::bytes, step);
  if (Gemm::settled_b)
    netc_follow_previous();
  for (int at = 0; at < ahead; at++)
    Gemm::fetch(a, batch, netc_in_order<Gemm>(job + at * Gemm::walkers), at);

  netc_warp_epilogue<Gemm, 1, sizeof...(totals)> epilogue;
  do {
    const auto row_of = [&](int row) {
      return Problem::result_row(batch, netc_in_order<Gemm>(job) * Gemm::tile_rows + 16 * warp + row);
    };
    const auto started = epilogue.start_piece(start, row_of, column);
    netc_await_copy_groups<ahead - 1>();
    netc_publish_shared();
    __syncthreads();
    if constexpr (Gemm::stages > 1)
      Gemm::fetch(a, batch, netc_in_order<Gemm>(job + ahead * Gemm::walkers),
                  (stage ? stage : Gemm::stages) - 1);
    float sums[Gemm::tile_columns / 8][4] = {};
    Gemm::multiply(sums, batch, netc_in_order<Gemm>(job), stage);
    char *staging = shared + Gemm::staging_at + warp * NETC_WARP_STAGING_BYTES;
    epilogue.finish(&sums, staging, started, start, row_of, column);
    stage = stage + 1 < Gemm::stages ? stage + 1 : 0;
  } while (Gemm::stages > 1 && (job += Gemm::walkers) < Gemm::jobs);
  epilogue.totals.template store<Gemm::threads>(shared + Gemm::staging_at, part * Problem::columns + column,
                                                Problem::columns - column, totals...);
}

#endif
