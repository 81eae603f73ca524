// Attention in 16 bits, without the scores ever leaving the chip. A block owns 64 positions of one head, and
// the tiles of the other sequence pass by. The gradient takes two such kernels, one that owns queries and one
// that owns keys, so that every sum has a fixed order.
#ifndef NETC_CUDA_ATTEND_ATTEND_CUH
#define NETC_CUDA_ATTEND_ATTEND_CUH

#include "../start.cuh"
#include "tiles.cuh"

// Of a query: the logarithm of its softmax's total, and its dy . y.
struct netc_query_terms {
  float log_total, expected;
};

static __host__ __device__ inline int64_t netc_attend_blocks(int64_t positions) {
  return (positions + NETC_ATTEND_ROWS - 1) / NETC_ATTEND_ROWS;
}

template <int width, int own_count> struct netc_attend_shared {
  static constexpr int passing_rows = width > 64 ? 32 : 64;
  using Own = netc_tile<NETC_ATTEND_ROWS, width>;
  Own own[own_count];
  struct Passing {
    netc_tile<passing_rows, width> tiles[2];
    netc_query_terms terms[passing_rows];
  } passing[2];
};

template <int width, int own_count> struct netc_attend_block {
  using Shared = netc_attend_shared<width, own_count>;
  using Scores = netc_strip<Shared::passing_rows>;
  using Sums = netc_strip<Shared::Own::padded>;
  const netc_attending &of;
  Shared &shared = *(Shared *)netc_dynamic_shared();
  const float scale = 1 / sqrtf(width), scale_to_base_2 = scale * NETC_LOG2_E;
  int head, row, first, length;

  // Under a causal mask, the blocks with the most to do start first.
  __device__ netc_attend_block(const netc_attending &attending, const int32_t *lengths, bool owns_keys)
      : of(attending) {
    unsigned count = (unsigned)netc_attend_blocks(owns_keys ? of.keys : of.queries), at = blockIdx.x % count;
    first = (int)(owns_keys ? at : count - 1 - at) * NETC_ATTEND_ROWS;
    head = (int)(blockIdx.x / count % (unsigned)of.heads),
    row = (int)(blockIdx.x / count / (unsigned)of.heads);
    netc_follow_previous();
    length = lengths ? lengths[row] : (int)of.keys;
  }
  template <class T> __device__ netc_head<T> in(T *tensor, netc_columns columns, int64_t positions) const {
    return {tensor + row * positions * columns.pitch + columns.start + head * width, columns.pitch,
            (int)positions};
  }
  template <class T> __device__ netc_head<T> in_result(T *tensor) const {
    return in(tensor, {0, of.heads * width}, of.queries);
  }
  __device__ netc_head<const netc_narrow> in_keys(const netc_narrow *tensor, netc_columns columns) const {
    return {in(tensor, columns, of.keys).first, columns.pitch, length};
  }
  // Where this head's queries begin, in a tensor with `count` values for each head.
  __device__ int64_t head_start(int64_t count) const {
    return (row * of.heads + head) * count;
  }
  __device__ int keys_seen_by(int query) const {
    return of.causal ? min(length, query + 1) : length;
  }
  // Calls body(passing, position) for each tile from `begin` to `end`, while the next is being loaded.
  template <class Load, class Body> __device__ void pass(int begin, int end, Load load, Body body) {
    if (begin < end)
      load(shared.passing[0], begin);
    for (int position = begin, turn = 0; position < end; position += Shared::passing_rows, turn ^= 1) {
      netc_finish_copies();
      __syncthreads();
      if (position + Shared::passing_rows < end)
        load(shared.passing[turn ^ 1], position + Shared::passing_rows);
      body(shared.passing[turn], position);
    }
  }
  // Calls body(scores, k, v) for each tile of the keys that the queries in own[0] see.
  template <class Tensors, class Body> __device__ void pass_keys(const Tensors &tensors, Body body) {
    shared.own[0].load(in(tensors.q, of.q, of.queries), first);
    auto k = in_keys(tensors.k, of.k), v = in_keys(tensors.v, of.v);
    auto load = [&](auto &passing, int position) {
      passing.tiles[0].load(k, position);
      passing.tiles[1].load(v, position);
    };
    pass(0, keys_seen_by(first + NETC_ATTEND_ROWS - 1), load, [&](auto &passing, int position) {
      Scores scores = passing.tiles[0].compare(shared.own[0]);
      if (position + Shared::passing_rows > keys_seen_by(first))
        scores.each([&](float &score, int group, int element) {
          score = position + Scores::column(group, element) < keys_seen_by(first + Scores::row(element))
                      ? score
                      : -INFINITY;
        });
      body(scores, passing.tiles[0], passing.tiles[1]);
    });
  }
  __device__ void store_gradient(int own, Sums &sums, float factor, netc_narrow *tensor, netc_columns source,
                                 int64_t positions) {
    sums.each([&](float &sum, int, int) { sum *= factor; });
    if (tensor)
      shared.own[own].store(
          sums, in(tensor, of.joint ? source : netc_columns{0, of.heads * width}, positions), first);
  }
};

template <int width>
__global__ void __launch_bounds__(NETC_ATTEND_THREADS)
    netc_attend_kernel(netc_attending of, netc_attend_tensors tensors) {
  netc_attend_block<width, 1> block(of, tensors.lengths, false);
  typename decltype(block)::Sums y;
  float peaks[2] = {-INFINITY, -INFINITY}, totals[2] = {}; // the peaks are scaled, to base 2
  block.pass_keys(tensors, [&](auto &scores, auto &, auto &v) {
    float highest[2] = {-INFINITY, -INFINITY}, fade[2];
    scores.each(
        [&](float &score, int, int element) { highest[element / 2] = fmaxf(highest[element / 2], score); });
    NETC_UNROLL for (int half = 0; half < 2; half++) {
      float peak = fmaxf(peaks[half], netc_across_row(highest[half], netc_max()) * block.scale_to_base_2);
      fade[half] = netc_quick_exp2(peaks[half] - peak);
      peaks[half] = peak, totals[half] *= fade[half];
    }
    scores.each([&](float &score, int, int element) {
      score = netc_quick_exp2(score * block.scale_to_base_2 - peaks[element / 2]);
      totals[element / 2] += score;
    });
    y.each([&](float &sum, int, int element) { sum *= fade[element / 2]; });
    v.blend(scores, y);
  });
  NETC_UNROLL for (int half = 0; half < 2; half++) {
    int query = block.first + y.row(2 * half);
    totals[half] = netc_across_row(totals[half], netc_sum());
    if (tensors.log_totals && query < of.queries && threadIdx.x % 4 == 0)
      tensors.log_totals[block.head_start(of.queries) + query] = peaks[half] + log2f(totals[half]);
  }
  y.each([&](float &sum, int, int element) { sum = netc_quick_divide(sum, totals[element / 2]); });
  block.shared.own[0].store(y, block.in_result(tensors.y), block.first);
}

template <int width>
NETC_DEVICE netc_query_terms netc_terms_of(const netc_attend_block<width, 2> &block,
                                           const netc_attend_grad_tensors &tensors, int query) {
  auto y = block.in_result(tensors.y), dy = block.in_result(tensors.dy);
  float expected = 0;
  NETC_UNROLL for (int base = 0; base < width; base += 32) {
    int column = base + (int)threadIdx.x % 4 * 8;
    bool valid = query < y.count && column < width;
    auto a = netc_load<8>(y.first + query * y.pitch + column, valid),
         b = netc_load<8>(dy.first + query * y.pitch + column, valid);
    NETC_UNROLL for (int at = 0; at < 8; at++) expected += a[at] * b[at];
  }
  float log_total = query < y.count ? tensors.log_totals[block.head_start(y.count) + query] : 0;
  return {log_total, netc_across_row(expected, netc_sum())};
}

// Also fills `all_terms`, which has whole blocks of queries for each head.
template <int width>
__global__ void __launch_bounds__(NETC_ATTEND_THREADS)
    netc_attend_query_grad_kernel(netc_attending of, netc_attend_grad_tensors tensors,
                                  netc_query_terms *all_terms) {
  netc_attend_block<width, 2> block(of, tensors.lengths, false);
  typename decltype(block)::Sums dq;
  block.shared.own[1].load(block.in_result(tensors.dy), block.first);
  netc_query_terms terms[2];
  NETC_UNROLL for (int half = 0; half < 2; half++) terms[half] =
      netc_terms_of(block, tensors, block.first + dq.row(2 * half));
  block.pass_keys(tensors, [&](auto &scores, auto &k, auto &v) {
    auto dshares = v.compare(block.shared.own[1]);
    scores.each([&](float &score, int group, int element) {
      float share = netc_quick_exp2(score * block.scale_to_base_2 - terms[element / 2].log_total);
      score = share * (dshares.at[group][element] - terms[element / 2].expected);
    });
    k.blend(scores, dq);
  });
  all_terms += block.head_start(netc_attend_blocks(of.queries) * NETC_ATTEND_ROWS) + block.first;
  if (threadIdx.x % 4 == 0)
    all_terms[dq.row(0)] = terms[0], all_terms[dq.row(2)] = terms[1];
  block.store_gradient(0, dq, block.scale, tensors.dq, of.q, of.queries);
}

// Here a row of the scores is a key, and a column a query.
template <int width>
__global__ void __launch_bounds__(NETC_ATTEND_THREADS, width > 64 ? 2 : 3)
    netc_attend_key_grad_kernel(netc_attending of, netc_attend_grad_tensors tensors,
                                netc_query_terms *all_terms) {
  netc_attend_block<width, 2> block(of, tensors.lengths, true);
  typename decltype(block)::Sums dk, dv;
  block.shared.own[0].load(block.in_keys(tensors.k, of.k), block.first);
  block.shared.own[1].load(block.in_keys(tensors.v, of.v), block.first);
  all_terms += block.head_start(netc_attend_blocks(of.queries) * NETC_ATTEND_ROWS);
  auto q = block.in(tensors.q, of.q, of.queries), dy = block.in_result(tensors.dy);
  auto load = [&](auto &passing, int position) {
    passing.tiles[0].load(q, position);
    passing.tiles[1].load(dy, position);
    if (threadIdx.x < sizeof passing.terms / 16)
      netc_copy_soon(passing.terms + 2 * threadIdx.x, all_terms + position + 2 * threadIdx.x, true);
  };
  int end = block.first < block.length ? (int)of.queries : 0;
  block.pass(of.causal ? block.first : 0, end, load, [&](auto &passing, int position) {
    auto scores = passing.tiles[0].compare(block.shared.own[0]);
    scores.each([&](float &score, int group, int element) {
      score = netc_quick_exp2(score * block.scale_to_base_2 -
                              passing.terms[scores.column(group, element)].log_total);
    });
    if (block.first + NETC_ATTEND_ROWS > block.keys_seen_by(position))
      scores.each([&](float &share, int group, int element) {
        share =
            block.first + scores.row(element) < block.keys_seen_by(position + scores.column(group, element))
                ? share
                : 0;
      });
    passing.tiles[1].blend(scores, dv);
    auto dshares = passing.tiles[1].compare(block.shared.own[1]);
    scores.each([&](float &share, int group, int element) {
      share *= dshares.at[group][element] - passing.terms[scores.column(group, element)].expected;
    });
    passing.tiles[0].blend(scores, dk);
  });
  netc_finish_copies(); // where no query passed, nothing has waited for the block's own tiles
  __syncthreads();
  block.store_gradient(0, dk, block.scale, of.joint ? tensors.dq : tensors.dk, of.k, of.keys);
  block.store_gradient(1, dv, 1, of.joint ? tensors.dq : tensors.dv, of.v, of.keys);
}

static inline netc_geometry netc_attend_geometry(const netc_attending *of, int64_t positions,
                                                 size_t shared_bytes) {
  netc_geometry geometry = {};
  geometry.blocks[0] = (unsigned)(of->rows * of->heads * netc_attend_blocks(positions));
  geometry.blocks[1] = geometry.blocks[2] = 1;
  geometry.threads = NETC_ATTEND_THREADS;
  geometry.shared_bytes = (unsigned)shared_bytes;
  return geometry;
}

template <int width>
static void netc_attend(netc_run *run, const netc_attending *of, netc_attend_tensors tensors, void *) {
  netc_start(run, netc_attend_kernel<width>,
             netc_attend_geometry(of, of->queries, sizeof(netc_attend_shared<width, 1>)), *of, tensors);
}

template <int width>
static void netc_attend_grad(netc_run *run, const netc_attending *of, netc_attend_grad_tensors tensors,
                             void *workspace) {
  constexpr size_t shared_bytes = sizeof(netc_attend_shared<width, 2>);
  netc_query_terms *terms = (netc_query_terms *)workspace;
  netc_start(run, netc_attend_query_grad_kernel<width>, netc_attend_geometry(of, of->queries, shared_bytes),
             *of, tensors, terms);
  netc_start(run, netc_attend_key_grad_kernel<width>, netc_attend_geometry(of, of->keys, shared_bytes), *of,
             tensors, terms);
}

#endif
