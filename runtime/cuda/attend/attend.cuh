// Attention in 16 bits, without the scores ever leaving the chip. A block owns 64 positions of one head, and
// the tiles of the other sequence pass by. The gradient takes two such kernels, one that owns queries and one
// that owns keys, so that every sum has a fixed order.
#ifndef NETC_CUDA_ATTEND_ATTEND_CUH
#define NETC_CUDA_ATTEND_ATTEND_CUH

#include "../start.cuh"
#include "tiles.cuh"

// How many blocks to leave registers for. Warpgroup products need fewer, as their operands stay in memory.
#ifdef NETC_WARPGROUPS
#define NETC_RESIDENT(blocks) (blocks)
#else
#define NETC_RESIDENT(blocks) ((blocks)-1)
#endif

// Of a query: the logarithm of its softmax's total, and its dy . y.
struct alignas(8) netc_query_terms {
  float log_total, expected;
};

static __host__ __device__ inline int64_t netc_attend_blocks(int64_t positions) {
  return (positions + NETC_ATTEND_ROWS - 1) / NETC_ATTEND_ROWS;
}

template <int width, int own_count> struct netc_attend_shared {
  static constexpr int passing_rows = width > 64 ? 32 : 64;
  using Own = netc_head_tile<NETC_ATTEND_ROWS, width>;
  Own own[own_count];
  netc_head_tile<passing_rows, width> passing[2][2];
  netc_query_terms terms[2][passing_rows];
};

template <int width, int own_count> struct netc_attend_block {
  using Shared = netc_attend_shared<width, own_count>;
  using Scores = netc_strip<Shared::passing_rows>;
  using Shares = netc_narrow_strip<Shared::passing_rows>;
  using Sums = netc_strip<Shared::Own::padded>;
  const netc_attending &of;
  Shared &shared = *(Shared *)netc_dynamic_shared();
  const float scale = 1 / sqrtf(width), scale_to_base_2 = scale * NETC_LOG2_E;
  int head, row, first, length;

  // Under a causal mask, the blocks with the most to do start first. The keys' gradient follows the queries',
  // and starts with the rows that it left in the cache.
  __device__ netc_attend_block(const netc_attending &attending, const int32_t *lengths, bool owns_keys)
      : of(attending) {
    unsigned count = (unsigned)netc_attend_blocks(owns_keys ? of.keys : of.queries), at = blockIdx.x % count;
    first = (int)(owns_keys ? at : count - 1 - at) * NETC_ATTEND_ROWS;
    unsigned sequence = (owns_keys ? gridDim.x - 1 - blockIdx.x : blockIdx.x) / count;
    head = (int)(sequence % (unsigned)of.heads), row = (int)(sequence / (unsigned)of.heads);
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
  // Calls body(turn, position) for each tile from `begin` to `end`, while the next is being loaded.
  template <class Load, class Body> __device__ void pass(int begin, int end, Load load, Body body) {
    if (begin < end)
      load(0, begin);
    for (int position = begin, turn = 0; position < end; position += Shared::passing_rows, turn ^= 1) {
      netc_await_tiles();
      if (position + Shared::passing_rows < end)
        load(turn ^ 1, position + Shared::passing_rows);
      body(turn, position);
    }
  }
  // Loads the queries into own[0], and calls body(k, v, position) for each tile of the keys that they see.
  template <class Tensors, class Body> __device__ void pass_keys(const Tensors &tensors, Body body) {
    shared.own[0].load(in(tensors.q, of.q, of.queries), first);
    auto k = in_keys(tensors.k, of.k), v = in_keys(tensors.v, of.v);
    auto load = [&](int turn, int position) {
      shared.passing[turn][0].load(k, position);
      shared.passing[turn][1].load(v, position);
    };
    pass(0, keys_seen_by(first + NETC_ATTEND_ROWS - 1), load,
         [&](int turn, int position) { body(shared.passing[turn][0], shared.passing[turn][1], position); });
  }
  __device__ void hide_keys(Scores &scores, int position) const {
    if (position + Shared::passing_rows <= keys_seen_by(first))
      return;
    scores.each([&](float &score, int group, int element) {
      int seen = keys_seen_by(first + Scores::row(element)) - position - Scores::column(0, 0);
      score = 8 * group + element % 2 < seen ? score : -INFINITY;
    });
  }
  // The same where a row is a key, and a column a query.
  __device__ void hide_queries(Scores &scores, int position) const {
    if (first + NETC_ATTEND_ROWS <= keys_seen_by(position))
      return;
    scores.each([&](float &score, int group, int element) {
      int key = first + Scores::row(element);
      int blind = key >= length ? Shared::passing_rows
                  : of.causal   ? key - position - Scores::column(0, 0)
                                : 0;
      score = 8 * group + element % 2 < blind ? -INFINITY : score;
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
__global__ void __launch_bounds__(NETC_ATTEND_THREADS, NETC_RESIDENT(width > 64 ? 3 : 5))
    netc_attend_kernel(netc_attending of, netc_attend_tensors tensors) {
  using Block = netc_attend_block<width, 1>;
  Block block(of, tensors.lengths, false);
  typename Block::Sums y;
  float peaks[2] = {-INFINITY, -INFINITY}, totals[2] = {}; // the peaks are scaled, to base 2
  block.pass_keys(tensors, [&](auto &k, auto &v, int position) {
    typename Block::Scores scores;
    netc_multiply_into([&] { k.compare(block.shared.own[0], scores); }, scores);
    block.hide_keys(scores, position);
    float highest[2] = {-INFINITY, -INFINITY}, fade[2];
    scores.each(
        [&](float &score, int, int element) { highest[element / 2] = fmaxf(highest[element / 2], score); });
    NETC_UNROLLED (int half = 0; half < 2; half++) {
      float peak = fmaxf(peaks[half], netc_across_row(highest[half], netc_max()) * block.scale_to_base_2);
      fade[half] = netc_quick_exp2(peaks[half] - peak);
      peaks[half] = peak, totals[half] *= fade[half];
    }
    scores.each([&](float &score, int, int element) {
      score = netc_quick_exp2(score * block.scale_to_base_2 - peaks[element / 2]);
      totals[element / 2] += score;
    });
    y.each([&](float &sum, int, int element) { sum *= fade[element / 2]; });
    typename Block::Shares shares(scores);
    netc_multiply_into([&] { v.blend(shares, y); }, y);
  });
  NETC_UNROLLED (int half = 0; half < 2; half++) {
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
  NETC_UNROLLED (int base = 0; base < width; base += 32) {
    int column = base + (int)threadIdx.x % 4 * 8;
    bool valid = query < y.count && column < width;
    auto a = netc_load<8>(y.first + query * y.pitch + column, valid),
         b = netc_load<8>(dy.first + query * y.pitch + column, valid);
    NETC_UNROLLED (int at = 0; at < 8; at++)
      expected += a[at] * b[at];
  }
  float log_total = query < y.count ? tensors.log_totals[block.head_start(y.count) + query] : 0;
  return {log_total, netc_across_row(expected, netc_sum())};
}

// Also fills `all_terms`, which has whole blocks of queries for each head.
template <int width>
__global__ void __launch_bounds__(NETC_ATTEND_THREADS, NETC_RESIDENT(width > 64 ? 2 : 4))
    netc_attend_query_grad_kernel(netc_attending of, netc_attend_grad_tensors tensors,
                                  netc_query_terms *all_terms) {
  using Block = netc_attend_block<width, 2>;
  Block block(of, tensors.lengths, false);
  typename Block::Sums dq;
  block.shared.own[1].load(block.in_result(tensors.dy), block.first);
  netc_query_terms terms[2];
  NETC_UNROLLED (int half = 0; half < 2; half++)
    terms[half] = netc_terms_of(block, tensors, block.first + dq.row(2 * half));
  block.pass_keys(tensors, [&](auto &k, auto &v, int position) {
    typename Block::Scores scores, dshares;
    netc_multiply_into(
        [&] { k.compare(block.shared.own[0], scores), v.compare(block.shared.own[1], dshares); }, scores,
        dshares);
    block.hide_keys(scores, position);
    scores.each([&](float &score, int group, int element) {
      float share = netc_quick_exp2(score * block.scale_to_base_2 - terms[element / 2].log_total);
      score = share * (dshares.at[group][element] - terms[element / 2].expected);
    });
    typename Block::Shares dscores(scores);
    netc_multiply_into([&] { k.blend(dscores, dq); }, dq);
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
  using Block = netc_attend_block<width, 2>;
  Block block(of, tensors.lengths, true);
  auto &shared = block.shared;
  typename Block::Sums dk, dv;
  block.shared.own[0].load(block.in_keys(tensors.k, of.k), block.first);
  block.shared.own[1].load(block.in_keys(tensors.v, of.v), block.first);
  all_terms += block.head_start(netc_attend_blocks(of.queries) * NETC_ATTEND_ROWS);
  auto q = block.in(tensors.q, of.q, of.queries), dy = block.in_result(tensors.dy);
  auto load = [&](int turn, int position) {
    shared.passing[turn][0].load(q, position);
    shared.passing[turn][1].load(dy, position);
    if (threadIdx.x < sizeof shared.terms[turn] / 16)
      netc_copy_soon(shared.terms[turn] + 2 * threadIdx.x, all_terms + position + 2 * threadIdx.x, true);
  };
  int end = block.first < block.length ? (int)of.queries : 0;
  block.pass(of.causal ? block.first : 0, end, load, [&](int turn, int position) {
    auto &queries = shared.passing[turn][0], &dys = shared.passing[turn][1];
    typename Block::Scores scores, dscores;
    netc_multiply_into([&] { queries.compare(shared.own[0], scores), dys.compare(shared.own[1], dscores); },
                       scores, dscores);
    block.hide_queries(scores, position);
    scores.each([&](float &score, int group, int element) {
      netc_query_terms terms = shared.terms[turn][scores.column(group, element)];
      score = netc_quick_exp2(score * block.scale_to_base_2 - terms.log_total);
      dscores.at[group][element] = score * (dscores.at[group][element] - terms.expected);
    });
    typename Block::Shares shares(scores), dnarrow(dscores);
    netc_multiply_into([&] { dys.blend(shares, dv), queries.blend(dnarrow, dk); }, dv, dk);
  });
  netc_await_tiles(); // where no query passed, nothing has waited for the block's own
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
