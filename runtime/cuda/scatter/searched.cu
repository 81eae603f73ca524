// The scatter into a small table. Whoever owns a sum looks through the index for what belongs to it.
#include "../loops.cuh"
#include "../start.cuh"
#include "sizes.h"

namespace {

enum {
  WARPS = NETC_THREADS / NETC_WARP,
  PATCH = 4096 / sizeof(netc_real), // the most sums that a block owns
  SPAN = 4,                         // the most columns that a thread serves
  TURNS = 32,                       // indices that a thread reads together
  ROWS_AHEAD = 8                    // and rows of values
};

struct Scatter : netc_scattering {
  const netc_narrow *values;
  const int32_t *index;
  netc_real *sums;

  __device__ int32_t target(int64_t row, int64_t column) const {
    return index[shared_index ? row : row * inner + column];
  }
};

__global__ void __launch_bounds__(NETC_THREADS) scatter_few(Scatter scatter) {
  netc_follow_previous();
  const int64_t at = (int64_t)blockIdx.x * NETC_THREADS + threadIdx.x;
  const int64_t column = at % scatter.inner, target = at / scatter.inner % scatter.size;
  const int64_t outer = at / scatter.inner / scatter.size;
  if (outer >= scatter.outer)
    return;
  netc_real sum = 0;
  for (int64_t row = outer * scatter.count; row < (outer + 1) * scatter.count; row++)
    if (scatter.target(row, column) == target)
      sum += netc_get(scatter.values + row * scatter.inner + column);
  scatter.sums[at] = sum;
}

// The sums that a block owns, whose columns all have the same index.
struct Patch {
  int64_t outer, target, column;
  int height, width;
};

// Bit t of a lane's `hits` says that row `first_row` + lane + t * NETC_THREADS belongs in the patch. Adds the
// lowest such row of a few lanes, and clears their bits.
NETC_DEVICE void add_rows(const Scatter &scatter, const Patch &patch, int64_t first_row, unsigned &hits,
                          netc_real *sums) {
  const int lane = threadIdx.x % NETC_WARP, own_row = lane + (__ffs(hits) - 1) * NETC_THREADS;
  unsigned lanes = __ballot_sync(~0U, hits);
  netc_real values[ROWS_AHEAD][SPAN];
  int places[ROWS_AHEAD];
  NETC_UNROLL for (int turn = 0; turn < ROWS_AHEAD; turn++, lanes &= lanes - 1) {
    const int64_t row = first_row + __shfl_sync(~0U, own_row, __ffs(lanes) - 1);
    const netc_narrow *own = scatter.values + row * scatter.inner + patch.column + lane;
    places[turn] = lanes ? scatter.target(row, patch.column) - patch.target : -1;
    NETC_UNROLL for (int at = 0; at < SPAN; at++) {
      values[turn][at] = netc_get(own + at * NETC_WARP, lanes && lane + at * NETC_WARP < patch.width);
    }
  }
  NETC_UNROLL for (int at = 0; at < ROWS_AHEAD * SPAN; at++) {
    const int turn = at / SPAN, column = lane + at % SPAN * NETC_WARP;
    if (places[turn] >= 0 && column < patch.width)
      sums[places[turn] * patch.width + column] += values[turn][at % SPAN];
  }
  hits = lanes >> lane & 1 ? hits : hits & (hits - 1);
}

// Each warp adds its share of the rows into a copy of the patch.
__global__ void __launch_bounds__(NETC_THREADS, 3) scatter_many(Scatter scatter, int height, int width) {
  __shared__ netc_real copies[WARPS][PATCH];
  const int64_t across = (scatter.inner + width - 1) / width, down = (scatter.size + height - 1) / height;
  Patch patch = {blockIdx.x / across / down, blockIdx.x / across % down * height, blockIdx.x % across * width,
                 height, width};
  patch.height = scatter.size - patch.target < height ? scatter.size - patch.target : height;
  patch.width = scatter.inner - patch.column < width ? scatter.inner - patch.column : width;
  const int warp = threadIdx.x / NETC_WARP, lane = threadIdx.x % NETC_WARP;
  for (int at = lane; at < patch.height * patch.width; at += NETC_WARP)
    copies[warp][at] = 0;
  __syncwarp();
  netc_follow_previous();
  const int64_t end = (patch.outer + 1) * scatter.count;
  for (int64_t first = end - scatter.count + warp * NETC_WARP; first < end; first += TURNS * NETC_THREADS) {
    unsigned hits = 0;
    NETC_UNROLL for (int turn = 0; turn < TURNS; turn++) {
      const int64_t row = first + turn * NETC_THREADS + lane;
      const unsigned place = (row < end ? scatter.target(row, patch.column) : -1) - (int)patch.target;
      hits |= place < (unsigned)patch.height ? 1U << turn : 0;
    }
    while (__any_sync(~0U, hits))
      add_rows(scatter, patch, first, hits, copies[warp]);
  }
  __syncthreads();
  netc_real *sums = scatter.sums + (patch.outer * scatter.size + patch.target) * scatter.inner + patch.column;
  for (int at = threadIdx.x; at < patch.height * patch.width; at += NETC_THREADS) {
    netc_real sum = 0;
    NETC_UNROLL for (int copy = 0; copy < WARPS; copy++) sum += copies[copy][at];
    sums[at / patch.width * scatter.inner + at % patch.width] = sum;
  }
}

} // namespace

void netc_scatter(netc_run *run, const netc_scattering *shape, const netc_narrow *values,
                  const int32_t *index, netc_real *sums, void *workspace) {
  if (netc_scatter_sorts(shape))
    return netc_sorted_scatter(run, shape, values, index, sums, workspace);
  const Scatter scatter = {*shape, values, index, sums};
  if (shape->count <= NETC_FEW_SCATTERED) {
    const int64_t blocks = (shape->outer * shape->size * shape->inner + NETC_THREADS - 1) / NETC_THREADS;
    netc_start(run, scatter_few, {{(unsigned)blocks, 1, 1}, NETC_THREADS}, scatter);
    return;
  }
  const int width = !shape->shared_index              ? 1
                    : shape->inner < SPAN * NETC_WARP ? shape->inner
                                                      : SPAN * NETC_WARP;
  const int64_t strips = shape->outer * ((shape->inner + width - 1) / width);
  int height = PATCH / width;
  while (height > 1 && strips * (shape->size / height) < 2 * run->device->multiprocessors)
    height /= 2;
  const int64_t blocks = strips * ((shape->size + height - 1) / height);
  netc_start(run, scatter_many, {{(unsigned)blocks, 1, 1}, NETC_THREADS}, scatter, height, width);
}
