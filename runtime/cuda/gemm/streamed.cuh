// The scheme for large products on Hopper. One thread keeps the copy engine filling a ring of stages, and
// warpgroups empty it: either together, or two of them taking turns with a job each, so that the epilogue of
// one runs beside the products of the other.
#ifndef NETC_CUDA_GEMM_STREAMED_CUH
#define NETC_CUDA_GEMM_STREAMED_CUH

#include "epilogue.cuh"
#include "jobs.cuh"
#include "multiply.cuh"

template <class Problem_, int tile_rows_, int tile_columns_, int stages_,
          int teams_, // 2 to take turns
          int walkers_, int parts_,
          bool keeps_b_ // whether a block fetches all of its b once
          >
struct netc_streamed : netc_jobs<Problem_, tile_rows_, tile_columns_, walkers_, 1, parts_> {
  using Streamed = netc_streamed;
  using Problem = Problem_;
  using FetcherA = netc_bulk_fetcher<typename Problem::A, tile_rows_>;
  using FetcherB = netc_bulk_fetcher<typename Problem::B, tile_columns_>;
  using A = typename FetcherA::Tile;
  using B = typename FetcherB::Tile;
  static constexpr bool bulk = true, keeps_b = keeps_b_;
  static constexpr int residents = 1, stages = stages_, teams = teams_;
  // Two teams need the registers that a whole warpgroup of fillers can give up. One leaves room for other
  // kernels.
  static constexpr int workers = teams > 1 ? 256 : 2 * tile_rows_, threads = workers + (teams > 1 ? 128 : 32);
  static constexpr int team_warps = workers / NETC_WARP / teams, slabs = tile_rows_ / 16 / team_warps;

  struct Shared {
    char a[stages][A::bytes], b[keeps_b ? netc_streamed::steps : stages][B::bytes];
    char staging[workers / NETC_WARP][NETC_WARP_STAGING_BYTES];
    uint64_t full[stages], empty[stages], turn[2];
  };

  // Every job has at least one. The copy engine's steps never straddle two taps.
  NETC_DEVICE int count_steps(int batch) {
    if constexpr (netc_phases<Problem> == 1)
      return netc_streamed::steps;
    int count = 0;
    NETC_UNROLL for (int step = 0; step < netc_streamed::steps; step++) count +=
        netc_step_counts<Problem>(batch, step * NETC_LINE);
    return count;
  }

  static constexpr int shared_bytes = sizeof(Shared);
  static_assert(!keeps_b || (parts_ == 1 && Problem::batches == 1));
};

#ifdef NETC_WARPGROUPS
template <class Gemm>
NETC_DEVICE void netc_fill_stages(typename Gemm::Shared &shared, const netc_narrow *a_map,
                                  const netc_narrow *b_map) {
  typename Gemm::FetcherA a = {a_map};
  typename Gemm::FetcherB b = {b_map};
  unsigned filled = 0;
  for (int number = Gemm::walker(); number < Gemm::jobs; number += Gemm::walkers) {
    const netc_gemm_job job = Gemm::job(netc_in_order<Gemm>(number));
    a.aim(job.batch, job.first_row);
    b.aim(job.batch, Gemm::first_column());
    NETC_ROLLED for (int step = 0; step < Gemm::steps; step++) {
      if (!netc_step_counts<typename Gemm::Problem>(job.batch, step * NETC_LINE))
        continue;
      const int stage = filled % Gemm::stages;
      netc_barrier_wait(&shared.empty[stage], filled / Gemm::stages + 1);
      a.fetch(shared.a[stage], job.first_step + step, &shared.full[stage]);
      if (!Gemm::keeps_b || filled < Gemm::steps)
        b.fetch(shared.b[Gemm::keeps_b ? step : stage], job.first_step + step, &shared.full[stage]);
      netc_barrier_close(&shared.full[stage]);
      filled++;
    }
  }
}

// Makes the sums of the block's job number `turn`, from the stages that are filled after so many others.
template <class Gemm, int tiles>
NETC_DEVICE void netc_empty_stages(typename Gemm::Shared &shared, float (&sums)[Gemm::slabs][tiles][4],
                                   unsigned turn, unsigned earlier, int steps, int first_row) {
  using A = typename Gemm::A;
  using B = typename Gemm::B;
  const bool speaks = threadIdx.x % NETC_WARP == 0;
  if constexpr (Gemm::teams > 1)
    netc_barrier_wait(&shared.turn[turn % 2], (turn + 1) / 2 + 1);
  int previous = 0;
  NETC_UNROLL for (auto &slab : sums) netc_pin(slab);
  NETC_ROLLED for (int step = 0; step < steps; step++) {
    const unsigned emptied = earlier + step, stage = emptied % Gemm::stages;
    netc_barrier_wait(&shared.full[stage], emptied / Gemm::stages);
    netc_open_product_group();
    NETC_UNROLL for (int at = 0; at < Gemm::slices * Gemm::slabs; at++) {
      const int slab = at % Gemm::slabs, slice = at / Gemm::slabs;
      netc_warpgroup_mma<A::across, B::across>(
          sums[slab], A::descriptor(shared.a[stage], first_row + 64 * slab, slice),
          B::descriptor(shared.b[Gemm::keeps_b ? step : stage], 0, slice));
    }
    netc_close_product_group();
    netc_await_product_groups<1>();
    if (speaks && step > 0)
      netc_barrier_close(&shared.empty[previous]);
    previous = stage;
  }
  if (speaks && Gemm::teams > 1)
    netc_barrier_close(&shared.turn[(turn + 1) % 2]);
  netc_await_product_groups<0>();
  NETC_UNROLL for (auto &slab : sums) netc_pin(slab);
  if (speaks)
    netc_barrier_close(&shared.empty[previous]);
}

template <class Gemm, class Start, class... Float>
NETC_DEVICE void netc_run_scheme(typename Gemm::Streamed, const netc_narrow *a_map, const netc_narrow *b_map,
                                 const Start &start, Float *...totals) {
  constexpr int columns = Gemm::Problem::columns;
  auto &shared = *(typename Gemm::Shared *)netc_dynamic_shared();
  const int warp = netc_warp_number(), column = Gemm::first_column();
  if (threadIdx.x == Gemm::workers) {
    netc_prefetch_map(a_map), netc_prefetch_map(b_map);
    NETC_UNROLL for (int stage = 0; stage < Gemm::stages; stage++) {
      netc_barrier_create(&shared.full[stage], 1);
      netc_barrier_create(&shared.empty[stage], Gemm::team_warps);
    }
    NETC_UNROLL for (uint64_t &turn : shared.turn) netc_barrier_create(&turn, Gemm::team_warps);
    netc_publish_shared();
  }
  __syncthreads();
  netc_follow_previous();
  if (warp >= Gemm::workers / NETC_WARP) {
    if constexpr (Gemm::teams > 1)
      netc_keep_registers<40>();
    if (threadIdx.x == Gemm::workers)
      netc_fill_stages<Gemm>(shared, a_map, b_map);
  } else {
    if constexpr (Gemm::teams > 1)
      netc_take_registers<232>();
    netc_warp_epilogue<Gemm, Gemm::slabs, sizeof...(totals)> epilogue;
    const int first_row = warp % Gemm::team_warps / 4 * 64 * Gemm::slabs;
    for (int turn = 0, earlier = 0, steps; Gemm::walker() + turn * Gemm::walkers < Gemm::jobs;
         turn++, earlier += steps) {
      const netc_gemm_job job = Gemm::job(netc_in_order<Gemm>(Gemm::walker() + turn * Gemm::walkers));
      steps = Gemm::count_steps(job.batch);
      if (turn % Gemm::teams != warp / Gemm::team_warps)
        continue;
      const auto row_of = [&](int row) { return Gemm::result_row(job, first_row + warp % 4 * 16 + row); };
      const auto started = epilogue.start_piece(start, row_of, column);
      float sums[Gemm::slabs][Gemm::tile_columns / 8][4] = {};
      netc_empty_stages<Gemm>(shared, sums, turn, earlier, steps, first_row);
      epilogue.finish(sums, shared.staging[warp], started, start, row_of, column);
    }
    epilogue.totals.template store<Gemm::workers, false>(shared.a[0], Gemm::walker() * columns + column,
                                                         columns - column, totals...);
  }
}
#endif

#endif
