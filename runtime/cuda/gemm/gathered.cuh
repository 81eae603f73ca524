// The scheme for the filter gradients of thin convolutions.
//
// As in windowed.cuh, a block copies the stretch of x under a tile of pixels once. Its warps gather the
// patches from there, turned, so that the long side of the result takes the tensor cores' rows and the few
// filters their columns. The sums are turned back on their way to the epilogue.
#ifndef NETC_CUDA_GEMM_GATHERED_CUH
#define NETC_CUDA_GEMM_GATHERED_CUH

#include "epilogue.cuh"
#include "multiply.cuh"
#include "stretch.cuh"

template <class Problem_, int filters_, // at least the problem's rows
          int groups_,                  // warpgroups, which have 64 columns each
          int stages_, int parts_,
          int stretch_ // pixels under a tile of NETC_GATHERED_PIXELS
          >
struct netc_gathered {
  using Gathered = netc_gathered;
  using Problem = Problem_;
  using Patches = typename Problem::B;
  using Stretch = netc_stretch<Patches, 0, stretch_>;
  static constexpr int filters = filters_, stages = stages_, parts = parts_, residents = 1;
  static constexpr int threads = 128 * groups_, tile_columns = 64 * groups_, pixels = 128;
  static constexpr int column_tiles = netc_ceil_div(Problem::columns, tile_columns);
  static constexpr int tiles = netc_ceil_div(Problem::depth, pixels), steps = pixels / NETC_LINE;

  using Fetcher = netc_fetcher<typename Problem::A, filters, 128>;
  using Tile = typename Fetcher::Tile;

  // Where a pixel's window starts in the stretch, and a bit for each tap that lies within x.
  struct alignas(8) Window {
    int start;
    uint32_t taps;
  };

  struct alignas(1024) Stage {
    char dy[steps][Tile::bytes];
    Window windows[pixels];
    char zeros[16], x[Stretch::bytes];
  };

  static constexpr int pitch = tile_columns + 4; // of the finished sums, which take the stages' place
  static constexpr int blocks = parts * Problem::batches * column_tiles, sum_parts = 0;
  static constexpr int shared_bytes = netc_most(stages * sizeof(Stage), 4 * filters * pitch);

  NETC_DEVICE void fetch(Stage &stage, const Fetcher &dy, const netc_narrow *x, int tile) {
    if (tile < tiles) {
      const int first = Stretch::first_pixel(dy.batch, tile * pixels);
      Stretch::template fetch<threads>(stage.x, x, dy.batch, first);
      if (threadIdx.x < 128) {
        NETC_UNROLL for (int step = 0; step < steps; step++) dy.fetch(stage.dy[step], tile * steps + step);
      }
      if (threadIdx.x >= threads - pixels) {
        const int own = threadIdx.x - (threads - pixels);
        const netc_spot line = Patches::line(dy.batch, tile * pixels + own);
        Window window = {Stretch::bytes_to(line) - first * Stretch::pitch, 0};
        NETC_UNROLL for (int tap = 0; tap < Problem::Shape::taps; tap++) {
          window.taps |= uint32_t(Patches::holds(line, Patches::place(0, tap * Patches::channels))) << tap;
        }
        stage.windows[own] = window;
      }
    }
    netc_close_copy_group();
  }

  // A column of the result, as seen from any window.
  struct Column {
    int offset;
    uint32_t tap;

    __device__ __forceinline__ void aim(unsigned column) {
      const int channel = column % Patches::channels;
      offset = Stretch::bytes_to(Patches::place(0, column - channel)) + channel * sizeof(netc_narrow);
      tap = column < Problem::columns ? 1U << column / Patches::channels : 0;
    }
    __device__ __forceinline__ const char *find(const Stage &stage, Window window) const {
      return window.taps & tap ? stage.x + (window.start + offset) : stage.zeros;
    }
  };

  // In 16 bits a thread points at eight columns of one pixel, and in 32 it reads two columns of two pixels.
  struct Slab {
    Column columns[sizeof(netc_narrow) / 2];

    __device__ __forceinline__ void aim(int first) {
      const int lane = threadIdx.x % NETC_WARP;
      NETC_UNROLL for (int at = 0; at < int(sizeof(netc_narrow) / 2); at++) {
        columns[at].aim(first + (sizeof(netc_narrow) == 2 ? lane / 8 % 2 * 8 : 8 * at + lane / 4));
      }
    }
    __device__ __forceinline__ uint4 gather(const Stage &stage, const Window *windows) const {
      const auto word = [&](int column, int pixel) {
        return *(const uint32_t *)columns[column].find(stage, windows[4 * pixel]);
      };
      if constexpr (sizeof(netc_narrow) == 2)
        return netc_load_matrices<true>(columns[0].find(stage, windows[0]));
      else
        return {word(0, 0), word(1, 0), word(0, 1), word(1, 1)};
    }
  };

  template <int count>
  NETC_DEVICE void multiply(float (&sums)[count][4], const Slab &slab, const Stage &stage) {
    const int lane = threadIdx.x % NETC_WARP;
    const Window *own = stage.windows + (sizeof(netc_narrow) == 2 ? lane / 16 * 8 + lane % 8 : lane % 4);
    NETC_UNROLL for (int step = 0; step < steps; step++) {
      uint4 patches[NETC_SLICES];
      NETC_UNROLL for (int slice = 0; slice < NETC_SLICES; slice++) {
        patches[slice] = slab.gather(stage, own + step * NETC_LINE + slice * 2 * NETC_RUN);
      }
      netc_multiply<Tile>(sums, patches, stage.dy[step]);
    }
    netc_await_products<0>(sums);
  }
};

template <class Gemm, class Start>
NETC_DEVICE void netc_run_scheme(typename Gemm::Gathered, const netc_narrow *dy, const netc_narrow *x,
                                 const Start &start) {
  using Problem = typename Gemm::Problem;
  constexpr int ahead = Gemm::stages - 1, octets = Gemm::tile_columns / NETC_OCTET;
  auto *stages = (typename Gemm::Stage *)netc_dynamic_shared();
  const int first_column = blockIdx.x % Gemm::column_tiles * Gemm::tile_columns,
            job = blockIdx.x / Gemm::column_tiles;
  const int part = job / Problem::batches, own_column = threadIdx.x / NETC_WARP * 16;
  typename Gemm::Fetcher fetcher = {dy};
  typename Gemm::Slab slab;
  fetcher.aim(job % Problem::batches, 0);
  slab.aim(first_column + own_column);
  if (threadIdx.x < Gemm::stages)
    *(uint4 *)stages[threadIdx.x].zeros = {};
  netc_follow_previous();
  for (int at = 0; at < ahead; at++)
    Gemm::fetch(stages[at], fetcher, x, part + at * Gemm::parts);

  float sums[Gemm::filters / 8][4] = {};
  NETC_ROLLED for (int tile = part, stage = 0; tile < Gemm::tiles; tile += Gemm::parts) {
    netc_await_copy_groups<ahead - 1>();
    netc_publish_shared();
    __syncthreads();
    Gemm::fetch(stages[(stage ? stage : Gemm::stages) - 1], fetcher, x, tile + ahead * Gemm::parts);
    Gemm::multiply(sums, slab, stages[stage]);
    stage = stage + 1 < Gemm::stages ? stage + 1 : 0;
  }

  auto *result = (float(*)[Gemm::pitch])stages;
  __syncthreads();
  NETC_UNROLL for (int at = 0; at < Gemm::filters / 2; at++) {
    const int lane = threadIdx.x % NETC_WARP;
    result[at / 4 * 8 + lane % 4 * 2 + at % 2][own_column + at / 2 % 2 * 8 + lane / 4] = sums[at / 4][at % 4];
  }
  __syncthreads();
  for (int at = threadIdx.x; at < Problem::rows * octets; at += Gemm::threads) {
    const int row = at / octets, column = at % octets * NETC_OCTET;
    if (first_column + column >= Problem::columns)
      continue;
    const auto octet = netc_load<NETC_OCTET>(&result[row][column]);
    float unused[1][NETC_OCTET];
    start(job * Problem::rows + row, first_column + column)(octet.elements, unused);
  }
}

#endif
