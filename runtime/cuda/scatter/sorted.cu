// The scatter into a large table. Rows are sorted by where they go, and each sum then adds its own in order.
#include <utility>

#include "../divisor.cuh"
#include "../loops.cuh"
#include "../start.cuh"
#include "sizes.h"

namespace {

enum {
  FIRST_RUN = 1024, // keys that a block sorts in shared memory
  RUNS_MERGED = 8,  // by each later kernel
  SEGMENT = NETC_SCATTER_SEGMENT,
  TERMS_AHEAD = 4
};

// A target in the upper half and a row in the lower, so that no two are equal.
using Key = uint64_t;

struct Scatter {
  const netc_narrow *values;
  const Key *keys;     // sorted
  int32_t *starts;     // the first key of each target, and the end of the last
  netc_real *segments; // the sum of each segment of keys, where these have one target
  netc_real *sums;
  int rows, targets, width;
  netc_divisor packs; // in a row

  __device__ const netc_narrow *row(int at) const {
    return values + (int64_t)(uint32_t)keys[at] * width;
  }
};

NETC_DEVICE unsigned thread_number() {
  return blockIdx.x * blockDim.x + threadIdx.x;
}

// For each of `ways` sorted runs that follow each other, how many of its keys are below this one, in all. A
// run is a power of two long, and the last of them may be cut short.
template <int ways> NETC_DEVICE unsigned count_below(const Key *keys, unsigned count, unsigned run, Key key) {
  uint64_t ends[ways];
  NETC_UNROLLED (int way = 0; way < ways; way++)
    ends[way] = (uint64_t)way * run;
  const auto advance = [&](unsigned step) {
    NETC_UNROLLED (uint64_t &end : ends)
      end += end + step <= count && keys[end + step - 1] < key ? step : 0;
  };
  for (unsigned step = run / 2; step > 0; step /= 2)
    advance(step);
  advance(1);
  unsigned below = 0;
  NETC_UNROLLED (int way = 0; way < ways; way++)
    below += (unsigned)(ends[way] - (uint64_t)way * run);
  return below;
}

// Where the key from `at` belongs once its run is merged with its neighbours.
template <int ways>
NETC_DEVICE unsigned merged_place(const Key *keys, unsigned count, unsigned run, unsigned at, Key key) {
  const unsigned first = at / run / ways * ways * run;
  return first + count_below<ways>(keys + first, count - first, run, key);
}

// `columns` is how many indices lie side by side.
__global__ void __launch_bounds__(FIRST_RUN) sort_runs(const int32_t *index, unsigned rows, unsigned count,
                                                       unsigned size, unsigned columns, Key *keys) {
  __shared__ Key shared[FIRST_RUN];
  netc_follow_previous();
  const unsigned row = thread_number(), first = blockIdx.x * FIRST_RUN;
  const unsigned own_rows = min(rows - first, (unsigned)FIRST_RUN);
  const bool exists = row < rows;
  const Key key =
      exists ? (Key)((row / columns / count * size + index[row]) * columns + row % columns) << 32 | row : 0;
  unsigned at = threadIdx.x;
  for (unsigned run = 1; run < FIRST_RUN; run *= 2) {
    shared[at] = key;
    __syncthreads();
    at = exists ? merged_place<2>(shared, own_rows, run, at, key) : at;
    __syncthreads();
  }
  if (exists)
    keys[first + at] = key;
}

__global__ void __launch_bounds__(NETC_THREADS)
    merge_runs(const Key *keys, unsigned rows, unsigned run, Key *merged) {
  netc_follow_previous();
  const unsigned at = thread_number();
  if (at < rows)
    merged[merged_place<RUNS_MERGED>(keys, rows, run, at, keys[at])] = keys[at];
}

// Adds the packs that `term` points to for each number from `first` up to `end`.
template <int lanes, class Term>
NETC_DEVICE void add_terms(netc_real (&sums)[lanes], int first, int end, Term term) {
  for (; first < end; first += TERMS_AHEAD) {
    decltype(netc_load<lanes>(term(0))) packs[TERMS_AHEAD];
    NETC_UNROLLED (int at = 0; at < TERMS_AHEAD; at++)
      packs[at] = netc_load<lanes>(term(min(first + at, end - 1)), first + at < end);
    NETC_UNROLLED (int at = 0; at < TERMS_AHEAD * lanes; at++)
      sums[at % lanes] += packs[at / lanes][at % lanes];
  }
}

// Finds where each target's keys start, and adds up the segments, so that no thread is left with all the rows
// of a frequent target. `run` covers all the keys.
template <int lanes>
__global__ void __launch_bounds__(NETC_THREADS) prepare_sums(Scatter scatter, unsigned run) {
  netc_follow_previous();
  const unsigned target = thread_number();
  if (target <= (unsigned)scatter.targets)
    scatter.starts[target] = (int32_t)count_below<1>(scatter.keys, scatter.rows, run, (Key)target << 32);
  int segment = (int)thread_number();
  const int column = scatter.packs.peel(segment) * lanes;
  if (segment >= scatter.rows / SEGMENT)
    return;
  const int first = segment * SEGMENT;
  if (scatter.keys[first] >> 32 != scatter.keys[first + SEGMENT - 1] >> 32)
    return;
  netc_real sums[lanes] = {};
  add_terms(sums, first, first + SEGMENT, [&](int at) { return scatter.row(at) + column; });
  netc_store(scatter.segments + (int64_t)segment * scatter.width + column, sums);
}

template <int lanes> __global__ void __launch_bounds__(NETC_THREADS) add_rows(Scatter scatter) {
  netc_follow_previous();
  int target = (int)thread_number();
  const int column = scatter.packs.peel(target) * lanes;
  if (target >= scatter.targets)
    return;
  const int first = scatter.starts[target], end = scatter.starts[target + 1];
  const int first_whole = min(end, first + (-first & (SEGMENT - 1))),
            end_whole = max(first_whole, end & -SEGMENT);
  const auto row = [&](int at) { return scatter.row(at) + column; };
  netc_real sums[lanes] = {};
  add_terms(sums, first, first_whole, row);
  add_terms(sums, first_whole / SEGMENT, end_whole / SEGMENT,
            [&](int at) { return scatter.segments + (int64_t)at * scatter.width + column; });
  add_terms(sums, end_whole, end, row);
  netc_store(scatter.sums + (int64_t)target * scatter.width + column, sums);
}

netc_geometry covering(int64_t count, unsigned threads = NETC_THREADS) {
  return {{(unsigned)((count + threads - 1) / threads), 1, 1}, threads};
}

template <int lanes> void start_sums(netc_run *run, Scatter scatter) {
  const int64_t packs = scatter.width / lanes;
  unsigned whole_run = 1;
  while (whole_run < (unsigned)scatter.rows)
    whole_run *= 2;
  scatter.packs = packs;
  const int64_t threads = max((int64_t)scatter.targets + 1, scatter.rows / SEGMENT * packs);
  netc_start(run, prepare_sums<lanes>, covering(threads), scatter, whole_run);
  netc_start(run, add_rows<lanes>, covering(scatter.targets * packs), scatter);
}

} // namespace

void netc_sorted_scatter(netc_run *run, const netc_scattering *shape, const netc_narrow *values,
                         const int32_t *index, netc_real *sums, void *workspace) {
  const netc_sorting sorting = netc_sorting_of(shape, sizeof(netc_real));
  const unsigned rows = (unsigned)sorting.rows;
  Key *keys = (Key *)workspace, *merged = keys + rows;
  int32_t *starts = (int32_t *)(merged + rows);
  netc_start(run, sort_runs, covering(rows, FIRST_RUN), index, rows, (unsigned)shape->count,
             (unsigned)shape->size, (unsigned)(shape->inner / sorting.width), keys);
  for (int64_t sorted = FIRST_RUN; sorted < rows; sorted *= RUNS_MERGED) {
    netc_start(run, merge_runs, covering(rows), keys, rows, (unsigned)sorted, merged);
    std::swap(keys, merged);
  }
  const Scatter scatter = {values,
                           keys,
                           starts,
                           (netc_real *)((char *)starts + sorting.starts_bytes),
                           sums,
                           (int)rows,
                           (int)sorting.targets,
                           (int)sorting.width,
                           1};
  (sorting.width % 4 ? start_sums<1> : start_sums<4>)(run, scatter);
}
