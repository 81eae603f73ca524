// The scheme that serves any product or convolution.
//
// A block keeps to one tile of columns and walks down its share of the tiles of rows. Operands arrive through
// a ring of stages in shared memory, which runs on into the next tile while this one's epilogue works.
#ifndef NETC_CUDA_GEMM_TILED_CUH
#define NETC_CUDA_GEMM_TILED_CUH

#include "epilogue.cuh"
#include "jobs.cuh"
#include "split.cuh"

template <class Problem_, int tile_rows_, int tile_columns_, int stages_,
          int residents_,  // blocks that are to fit one multiprocessor
          int walkers_,    // blocks, or clusters, that share a tile of columns
          int splits_,     // blocks of a cluster, which share the depth and add up their sums
          int parts_,      // pieces of the depth that give a result each
          bool keeps_b_,   // whether a block fetches all of its b once
          bool settled_b_, // whether b is ready before the previous kernel ends
          bool bulk_       // whether the operands come as maps for the copy engine
          >
struct netc_tiled : netc_jobs<Problem_, tile_rows_, tile_columns_, walkers_, splits_, parts_> {
  using Jobs = typename netc_tiled::netc_jobs;
  using Jobs::jobs, Jobs::steps, Jobs::walkers, Jobs::splits, Jobs::parts, Jobs::tile_rows,
      Jobs::tile_columns;
  using Tiled = netc_tiled;
  using Problem = Problem_;
  static constexpr int threads = 2 * tile_rows;
  static constexpr int stages = stages_, residents = residents_;
  static constexpr bool bulk = bulk_, keeps_b = keeps_b_,
                        settled_b = settled_b_ && !netc_swaps_operands<Problem>;

  template <class Operand, int extent>
  using Fetcher =
      std::conditional_t<bulk, netc_bulk_fetcher<Operand, extent>, netc_fetcher<Operand, extent, threads>>;
  using FetcherA = Fetcher<typename Problem::A, tile_rows>;
  using FetcherB = Fetcher<typename Problem::B, tile_columns>;
  using A = typename FetcherA::Tile;
  using B = typename FetcherB::Tile;

  static constexpr bool walks = walkers < jobs;
  static constexpr bool wraps = walks || steps > stages;   // whether stages are used again
  static constexpr int lag = !wraps || stages > 3 ? 1 : 0; // products that run on while the next step starts
  static constexpr int ahead = wraps ? stages - 1 - lag : steps; // steps that are being fetched meanwhile
  static constexpr int halves_at = stages * A::bytes + (keeps_b ? steps : stages) * B::bytes;
  static constexpr int ring_bytes = halves_at + netc_halves_bytes<B>;

  static constexpr int barriers_at = ring_bytes + (splits > 1 ? 4 * tile_rows * tile_columns + 8 : 0);
  static constexpr int shared_bytes = barriers_at + (bulk ? 8 * stages : 0);

  static_assert(ahead > 0 && walkers <= jobs && !(splits > 1 && walks));
  static_assert(!keeps_b || (parts == 1 && Problem::batches == 1));

  NETC_DEVICE char *a_tile(int stage) {
    return netc_dynamic_shared() + stage * A::bytes;
  }
  NETC_DEVICE char *b_tile(int stage, int step) {
    return a_tile(stages) + (keeps_b ? step : stage) * B::bytes;
  }
};

// Fills the stages in turn, and empties them in turn into the tensor cores.
template <class Gemm> struct netc_ring {
  typename Gemm::FetcherA a;
  typename Gemm::FetcherB b;
  int job, step = 0, first_step; // what is to be fetched next
  int filling = 0, emptying = 0, lap = 0;
  const int warp = netc_warp_number();

  NETC_DEVICE int after(int stage) {
    return stage + 1 < Gemm::stages ? stage + 1 : 0;
  }
  NETC_DEVICE uint64_t *barrier(int stage) {
    return (uint64_t *)(netc_dynamic_shared() + Gemm::barriers_at) + stage;
  }
  NETC_DEVICE bool fetches() {
    return !Gemm::bulk || threadIdx.x == 0;
  }

  __device__ __forceinline__ void aim(int number) {
    const auto next = Gemm::job(netc_in_order<Gemm>(job = number));
    a.aim(next.batch, next.first_row);
    b.aim(next.batch, Gemm::first_column());
    first_step = next.first_step;
  }

  __device__ __forceinline__ void fetch(bool with_b) {
    if (job < Gemm::jobs) {
      if (fetches()) {
        a.fetch(Gemm::a_tile(filling), first_step + step, barrier(filling));
        if (with_b)
          b.fetch(Gemm::b_tile(filling, step), first_step + step, barrier(filling));
        if constexpr (Gemm::bulk)
          netc_barrier_close(barrier(filling));
      }
      if (++step == Gemm::steps) {
        step = 0;
        if constexpr (Gemm::walks)
          aim(job + Gemm::walkers);
        else
          job = Gemm::jobs;
      }
    }
    filling = after(filling);
    if constexpr (!Gemm::bulk)
      netc_close_copy_group();
  }

  __device__ __forceinline__ netc_ring(const netc_narrow *a_elements, const netc_narrow *b_elements) {
    constexpr int early = Gemm::keeps_b     ? Gemm::steps
                          : Gemm::settled_b ? netc_least(Gemm::ahead, Gemm::steps)
                                            : 0;
    a.elements = a_elements, b.elements = b_elements;
    aim(Gemm::walker());
    if constexpr (Gemm::bulk) {
      if (fetches()) {
        netc_prefetch_map(a_elements), netc_prefetch_map(b_elements);
        NETC_UNROLL for (int stage = 0; stage < Gemm::stages; stage++) netc_barrier_create(barrier(stage));
      }
      __syncthreads();
    }
    if (!Gemm::settled_b)
      netc_follow_previous();
    if (fetches()) {
      NETC_UNROLL for (int at = 0; at < early; at++) {
        b.fetch(Gemm::b_tile(at, at), first_step + at, barrier(Gemm::keeps_b ? 0 : at));
      }
    }
    if (Gemm::settled_b)
      netc_follow_previous();
    NETC_UNROLL for (int at = 0; at < Gemm::ahead; at++) fetch(!Gemm::keeps_b && at >= early);
  }

  // Waits until the next stage is full, and the one that is to be filled is no longer read.
  __device__ __forceinline__ void await() {
    if constexpr (!Gemm::bulk) {
      netc_await_copy_groups<Gemm::ahead - 1>();
      netc_publish_shared();
    }
    if constexpr (Gemm::wraps || !Gemm::bulk)
      __syncthreads();
    if constexpr (Gemm::bulk)
      netc_barrier_wait(barrier(emptying), lap);
  }

  __device__ __forceinline__ void refill() {
    if constexpr (Gemm::wraps)
      fetch(!Gemm::keeps_b);
    else if constexpr (!Gemm::bulk)
      netc_close_copy_group();
  }

  template <int tiles>
  __device__ __forceinline__ void multiply_and_refill(float (&sums)[tiles][4], const char *a_tile,
                                                      const char *b_tile) {
    using A = typename Gemm::A;
    using B = typename Gemm::B;
#if defined(NETC_SPLIT_WARPGROUPS)
    char *halves = netc_dynamic_shared() + Gemm::halves_at;
    netc_multiply_split<A, B, Gemm::slices>(sums, a_tile, b_tile, halves, warp, [&] { refill(); });
#elif defined(NETC_WARPGROUPS)
    netc_multiply<A, B, Gemm::slices>(sums, a_tile, b_tile, warp);
    refill();
#else
    refill();
    netc_multiply<A, B, Gemm::slices>(sums, a_tile, b_tile, warp);
#endif
  }

  // Makes one job's sums. Returns the last stage's a, which the block may use between its next two barriers.
  template <int tiles> __device__ __forceinline__ char *multiply(float (&sums)[tiles][4]) {
    char *last = nullptr;
    NETC_ROLLED for (int at = 0; at < Gemm::steps; at++) {
      await();
      last = Gemm::a_tile(emptying);
      multiply_and_refill(sums, last, Gemm::b_tile(emptying, at));
      netc_await_products<Gemm::lag>(sums);
      emptying = after(emptying);
      lap += emptying == 0;
    }
    netc_await_products<0>(sums);
    return last;
  }
};

template <class Gemm, class Start, class... Float>
NETC_DEVICE void netc_run_scheme(typename Gemm::Tiled, const netc_narrow *a, const netc_narrow *b,
                                 const Start &start, Float *...totals) {
  constexpr int columns = Gemm::Problem::columns, count = sizeof...(totals);
  using Alone = netc_warp_epilogue<Gemm, 1, count>;
  using Together = netc_cluster_epilogue<Gemm, count>;
  char *shared = netc_dynamic_shared(), *inbox = shared + Gemm::ring_bytes;
  const int column = Gemm::first_column(), warp = threadIdx.x / NETC_WARP;
  std::conditional_t<(Gemm::splits > 1), Together, Alone> epilogue;
  if constexpr (Gemm::splits > 1)
    epilogue.open(inbox);
  netc_ring<Gemm> ring(a, b);

  int number = Gemm::walker();
  do {
    const auto job = Gemm::job(netc_in_order<Gemm>(number));
    float sums[Gemm::tile_columns / 8][4] = {};
    if constexpr (Gemm::splits > 1) {
      const auto row_of = [&](int row) { return Gemm::result_row(job, row); };
      const auto started = epilogue.start_share(start, row_of, Gemm::rank(), column);
      ring.multiply(sums);
      epilogue.send(sums, inbox, Gemm::rank());
      epilogue.finish(inbox, started);
    } else {
      const auto row_of = [&](int row) { return Gemm::result_row(job, 16 * warp + row); };
      // Whether registers hold the epilogue's loads beside the products.
      constexpr bool has_room = Gemm::tile_columns <= NETC_LINE;
      char *staging = has_room ? nullptr : ring.multiply(sums);
      const auto started = epilogue.start_piece(start, row_of, column);
      staging = (has_room ? ring.multiply(sums) : staging) + warp * NETC_WARP_STAGING_BYTES;
      __syncthreads();
      epilogue.finish(&sums, staging, started, start, row_of, column);
    }
  } while (Gemm::walks && (number += Gemm::walkers) < Gemm::jobs);
  const int part = Gemm::walker() * Gemm::splits + Gemm::rank();
  epilogue.totals.template store<Gemm::threads>(shared, part * columns + column, columns - column, totals...);
}

#endif
