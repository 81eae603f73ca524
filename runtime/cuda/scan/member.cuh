// A block of a team, which has 32 units of a layer. Its first crew of warps holds their weights and
// multiplies. In the second, a warp runs the cells of one row of each tile, with a unit to each lane. So
// whatever the cells load, store or wait for, the tensor cores can go on with the other tile.
#ifndef NETC_CUDA_SCAN_MEMBER_CUH
#define NETC_CUDA_SCAN_MEMBER_CUH

#include <type_traits>

#include "post.cuh"
#include "unit.cuh"

template <class Layer> struct netc_member {
  std::conditional_t<Layer::clustered, netc_cluster_post<Layer>, netc_global_post<Layer>> post;
  netc_scan_sizes sizes;
  const int32_t *lengths;
  int warp, lane; // within the crew
  int direction, first_row, first_rows, second_rows;
  int longest; // of the team's rows

  __device__ netc_member(netc_scan_sizes of, const netc_muster &muster, const int32_t *its_lengths)
      : sizes(of), lengths(its_lengths) {
    int team = muster.first_team + (int)(blockIdx.x / Layer::blocks);
    warp = (int)netc_kept(threadIdx.x % NETC_CREW / NETC_WARP);
    lane = (int)netc_kept(threadIdx.x % NETC_WARP);
    sizes.hidden = Layer::hidden;
    direction = team % sizes.directions, first_row = team / sizes.directions * muster.team_rows;
    int team_rows = min(muster.team_rows, sizes.rows - first_row);
    first_rows = min(muster.tile_rows, team_rows);
    second_rows = Layer::tiles > 1 ? team_rows - first_rows : 0;
    for (int at = (int)threadIdx.x; at < Layer::inboxes_bytes / (int)sizeof(uint4); at += 2 * NETC_CREW)
      post.shared.inbox(0)[at] = {};
    post.open(muster);
    netc_await_previous();
    longest = lengths ? 0 : sizes.steps;
    for (int row = first_row; lengths && row < first_row + team_rows; row++)
      longest = max(longest, lengths[row]);
  }
  __device__ int rows(int tile) const {
    return tile ? second_rows : first_rows;
  }
  __device__ bool has_tile(int tile) const {
    return tile == 0 || second_rows > 0;
  }
  // The second tile's rows start from the other end, so that few warps have two.
  __device__ int own_row(int tile) const {
    return tile ? NETC_TILE_ROWS - 1 - warp : warp;
  }
  __device__ bool has_row(int tile) const {
    return own_row(tile) < rows(tile);
  }
  __device__ void find(netc_unit_place &unit, int tile) const {
    int row = has_row(tile) ? first_row + tile * first_rows + own_row(tile) : sizes.rows;
    unit.find(sizes, lengths, row, direction, post.rank * NETC_BLOCK_UNITS + lane);
  }
  __device__ const netc_narrow *own_weights(const netc_narrow *all) const {
    return all + direction * Layer::gates * Layer::hidden * Layer::hidden;
  }
  // One crew has filled a tile's meeting place, and the other then reads it. The whole block takes part, so
  // that racecheck can follow it.
  __device__ void meet() const {
    netc_sync_branches();
  }
  // Calls body(tile, message), which is to meet once.
  template <class Body> __device__ void for_each_message(Body body) const {
#pragma unroll 1
    for (int message = 0; message < longest; message++) {
      NETC_UNROLLED (int tile = 0; tile < Layer::tiles; tile++)
        if (has_tile(tile))
          body(tile, message);
    }
  }
  // The same for the second crew, where a warp without a row only meets.
  template <class Body> __device__ void for_each_own_row(Body body) const {
    for_each_message([&](int tile, int message) {
      post.let_in();
      if (has_row(tile))
        body(tile, message);
      else
        meet();
    });
  }
  // The same for the first crew, which also tells the post what is to come.
  template <class Body> __device__ void for_each_product(Body body) {
    NETC_UNROLLED (int tile = 0; tile < Layer::tiles; tile++)
      if (has_tile(tile))
        post.expect(tile, 0, rows(tile));
    for_each_message([&](int tile, int message) {
      body(tile, message);
      post.expect(tile, message + 1, rows(tile));
    });
  }
  template <class Multiply, class RunCells> __device__ void work(Multiply multiply, RunCells run_cells) {
    if (threadIdx.x < NETC_CREW) {
      trade_registers<true>();
      multiply();
      post.close(longest, first_rows, second_rows);
    } else {
      trade_registers<false>();
      run_cells();
      post.close(longest, first_rows, second_rows);
    }
  }
  template <bool multiplies> static __device__ void trade_registers() {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    constexpr int traded = Layer::held <= NETC_HELD_FRAGMENTS  ? 0
                           : Layer::encoding == NETC_AS_STORED ? 48
                                                               : 56;
    if constexpr (traded && multiplies)
      netc_take_registers<128 + traded>();
    else if constexpr (traded)
      netc_keep_registers<128 - traded>();
#endif
  }
};

#endif
