// Sums of products in ordinary arithmetic, for any shape and precision: the engines of last resort, and those
// of tiny calls. A Problem is made from a netc_call, derives from netc_plain_sizes, and has
//   a(batch, row, term), b(batch, term, column): the factors, and
//   c(batch, row, column): the address of their sum.
#ifndef NETC_CUDA_PLAIN_CUH
#define NETC_CUDA_PLAIN_CUH

#include "loops.cuh"
#include "start.cuh"
#include "tuning.h"
#include "workspace.h"

struct netc_plain_sizes {
  int64_t batches, rows, columns, terms;
  bool a_runs_along_terms, b_runs_along_terms; // which way the elements follow each other in memory

  __host__ __device__ int64_t results() const {
    return batches * rows * columns;
  }
};

namespace netc_plain {

enum { SIDE = 16, SPREAD = 4, TILE = SIDE * SPREAD }; // a square of threads, each with a square of results

// A recipe is one of these, and the number of ways in which each sum is split.
enum Method { DOTS, TILES };

static __host__ __device__ int64_t pieces(int64_t whole, int64_t piece) {
  return (whole + piece - 1) / piece;
}

// Each run of `width` threads, a power of two, makes one result.
template <class Problem>
static __global__ void __launch_bounds__(NETC_THREADS) dots(Problem problem, int width) {
  __shared__ netc_real of_warps[NETC_THREADS / NETC_WARP];
  netc_follow_previous();
  const int thread = threadIdx.x, first = thread & (width - 1);
  const int64_t result = (int64_t)blockIdx.x * (NETC_THREADS / width) + thread / width;
  const int column = result % problem.columns, row = result / problem.columns % problem.rows;
  const int64_t batch = result / problem.columns / problem.rows;
  const int terms = batch < problem.batches ? problem.terms : 0;
  netc_real sum = 0;
#pragma unroll 4
  for (int term = first; term < terms; term += width)
    sum += problem.a(batch, row, term) * problem.b(batch, term, column);
  for (int bits = 1; bits < width && bits < NETC_WARP; bits *= 2)
    sum += netc_exchange(sum, bits);
  if (width > NETC_WARP) {
    if (thread % NETC_WARP == 0)
      of_warps[thread / NETC_WARP] = sum;
    __syncthreads();
    for (int warp = 1; !first && warp < width / NETC_WARP; warp++)
      sum += of_warps[thread / NETC_WARP + warp];
  }
  if (!first && batch < problem.batches)
    netc_set(problem.c(batch, row, column), sum);
}

struct Tile {
  int batch, row, column;
  netc_real sums[SPREAD][SPREAD];
};

// Adds the terms from `begin`, a multiple of SIDE, up to `end`.
template <class Problem> NETC_DEVICE void accumulate(const Problem &problem, Tile &tile, int begin, int end) {
  __shared__ netc_real a[SIDE][TILE + 1], b[SIDE][TILE + 1];
  const int x = threadIdx.x % SIDE, y = threadIdx.x / SIDE;
  const int a_term = problem.a_runs_along_terms ? x : y, a_row = x + y - a_term;
  const int b_term = problem.b_runs_along_terms ? x : y, b_column = x + y - b_term;
  for (int first = begin; first < end; first += SIDE) {
    NETC_UNROLL for (int at = 0; at < TILE; at += SIDE) {
      const int row = tile.row + a_row + at, column = tile.column + b_column + at;
      a[a_term][a_row + at] =
          row < problem.rows && first + a_term < end ? problem.a(tile.batch, row, first + a_term) : 0;
      b[b_term][b_column + at] = column < problem.columns && first + b_term < end
                                     ? problem.b(tile.batch, first + b_term, column)
                                     : 0;
    }
    __syncthreads();
    NETC_UNROLL for (int term = 0; term < SIDE; term++) {
      NETC_UNROLL for (int at = 0; at < SPREAD * SPREAD; at++) {
        tile.sums[at / SPREAD][at % SPREAD] +=
            a[term][y + at / SPREAD * SIDE] * b[term][x + at % SPREAD * SIDE];
      }
    }
    __syncthreads();
  }
}

// Calls visit(sum, row, column) for this thread's results.
template <class Visit> NETC_DEVICE void each_result(const netc_plain_sizes &sizes, Tile &tile, Visit visit) {
  NETC_UNROLL for (int at = 0; at < SPREAD * SPREAD; at++) {
    const int row = tile.row + threadIdx.x / SIDE + at / SPREAD * SIDE;
    const int column = tile.column + threadIdx.x % SIDE + at % SPREAD * SIDE;
    if (row < sizes.rows && column < sizes.columns)
      visit(tile.sums[at / SPREAD][at % SPREAD], row, column);
  }
}

// Leaves this part of the sums in `parts`. The tile's last block to do so gets their total, and true.
NETC_DEVICE bool join_parts(const netc_plain_sizes &sizes, Tile &tile, netc_real *parts, unsigned *counter) {
  parts += tile.batch * sizes.rows * sizes.columns;
  each_result(sizes, tile, [&](netc_real &sum, int row, int column) {
    parts[blockIdx.y * sizes.results() + row * sizes.columns + column] = sum;
    sum = 0;
  });
  __threadfence();
  __syncthreads();
  if (!__syncthreads_count(threadIdx.x == 0 && atomicInc(counter, gridDim.y - 1) == gridDim.y - 1))
    return false;
  __threadfence();
  for (unsigned part = 0; part < gridDim.y; part++, parts += sizes.results())
    each_result(sizes, tile, [&](netc_real &sum, int row, int column) {
      sum += __ldcg(&parts[row * sizes.columns + column]);
    });
  return true;
}

// Each block makes a tile of results, or with several along y, a part of their sums.
template <class Problem>
static __global__ void __launch_bounds__(NETC_THREADS)
    tiles(Problem problem, netc_real *parts, unsigned *counters) {
  netc_follow_previous();
  const int across = pieces(problem.columns, TILE), down = pieces(problem.rows, TILE), block = blockIdx.x;
  Tile tile = {block / across / down, block / across % down * TILE, block % across * TILE, {}};
  const int64_t share = pieces(problem.terms, SIDE * gridDim.y) * SIDE, begin = share * blockIdx.y;
  if (begin < problem.terms)
    accumulate(problem, tile, begin, begin + share < problem.terms ? begin + share : problem.terms);
  if (gridDim.y == 1 || join_parts(problem, tile, parts, counters + block))
    each_result(problem, tile, [&](netc_real &sum, int row, int column) {
      netc_set(problem.c(tile.batch, row, column), sum);
    });
}

static int64_t tile_count(const netc_plain_sizes &sizes) {
  return sizes.batches * pieces(sizes.rows, TILE) * pieces(sizes.columns, TILE);
}

static int64_t dot_blocks(const netc_plain_sizes &sizes, int64_t width) {
  return pieces(sizes.results(), NETC_THREADS / width);
}

static bool serves(const netc_plain_sizes &sizes, const netc_call *call, const netc_recipe *recipe) {
  const int64_t ways = recipe->words[1], most = INT32_MAX - NETC_THREADS;
  if (ways < 1 || ways > NETC_THREADS || sizes.batches > most || sizes.rows > most || sizes.columns > most ||
      sizes.terms > most)
    return false;
  if (recipe->words[0] == DOTS)
    return NETC_THREADS % ways == 0 && dot_blocks(sizes, ways) <= most;
  return ways == 1 ? tile_count(sizes) <= most
                   : tile_count(sizes) <= NETC_COUNTERS &&
                         ways * sizes.results() * sizeof(netc_real) <= call->workspace_bytes;
}

// Sums are split until the card is full, or their parts are short.
static int propose(netc_run *run, const netc_plain_sizes &sizes, const netc_call *call,
                   netc_recipe *recipes) {
  const int64_t blocks = 2 * run->device->multiprocessors;
  netc_recipe by_dots = {{DOTS, 1}}, by_tiles = {{TILES, 1}};
  for (int64_t &ways = by_dots.words[1];
       ways < NETC_THREADS && 4 * ways < sizes.terms && dot_blocks(sizes, ways) < blocks;)
    ways *= 2;
  for (netc_recipe finer = {{TILES, 2}};
       serves(sizes, call, &finer) && tile_count(sizes) * by_tiles.words[1] < blocks; finer.words[1] *= 2)
    by_tiles = finer;
  const bool fills_tiles =
      call->terms >= NETC_TINY_TERMS && sizes.results() >= tile_count(sizes) * TILE * SPREAD;
  recipes[0] = fills_tiles ? by_tiles : by_dots;
  recipes[1] = fills_tiles ? by_dots : by_tiles;
  return 2;
}

template <class Problem> static void launch(netc_run *run, const netc_call *call, const netc_recipe *recipe) {
  const Problem problem(call);
  const unsigned ways = recipe->words[1];
  if (recipe->words[0] == DOTS)
    netc_start(run, dots<Problem>, {{(unsigned)dot_blocks(problem, ways), 1, 1}, NETC_THREADS}, problem,
               ways);
  else
    netc_start(run, tiles<Problem>, {{(unsigned)tile_count(problem), ways, 1}, NETC_THREADS}, problem,
               (netc_real *)call->workspace, netc_cuda_counters(run));
}

} // namespace netc_plain

#endif
