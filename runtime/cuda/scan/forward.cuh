// A block multiplies all of h by its units' weights, runs their cells, and sends them to the whole team.
#ifndef NETC_CUDA_SCAN_FORWARD_CUH
#define NETC_CUDA_SCAN_FORWARD_CUH

#include "member.cuh"
#include "products.cuh"

// Two warps share eight units, each with half of every sum. The odd width spreads the rows over the banks.
typedef float4 netc_half_sums[NETC_TILE_ROWS][NETC_BLOCK_UNITS + 1];

template <class Layer>
NETC_DEVICE void netc_multiply_states(netc_member<Layer> &block, const netc_narrow *all) {
  constexpr int pairs = (Layer::gates + 1) / 2, chunks = Layer::inbox_packets / NETC_WARP / 2;
  const int half = block.warp % 2, unit = block.warp / 2 * 8 + block.lane / 4, quarter = block.lane % 4;
  netc_fragments<Layer> weights(block.post.shared);
  NETC_UNROLL for (int at = 0; at < chunks * pairs; at++) {
    auto load = [&](int gate) {
      int column = ((half * chunks + at / pairs) * 4 + quarter) * NETC_PACKET;
      return netc_words(netc_load_weights<Layer, NETC_PACKET>(
          block.own_weights(all), gate, block.post.rank * NETC_BLOCK_UNITS + unit, column));
    };
    weights.set_pair(at, load(at % pairs * 2), load(at % pairs * 2 + 1));
  }
  block.for_each_product([&](int tile, int step) {
    const uint4 *h =
        block.post.receive(tile, step, block.rows(tile)) + half * chunks * NETC_WARP + block.lane;
    netc_tile_product<false> products[2];
    NETC_UNROLL for (auto &product : products) product.begin(step);
    NETC_UNROLL for (int chunk = 0; chunk < chunks; chunk++) {
      uint4 packet = h[chunk * NETC_WARP];
      NETC_UNROLL for (int pair = 0; pair < pairs; pair++) products[pair].add(weights, chunk * pairs + pair,
                                                                              packet);
    }
    netc_half_sums &sums = ((netc_half_sums *)block.post.shared.meeting(tile))[half];
    NETC_UNROLL for (int odd = 0; odd < 2; odd++) sums[2 * quarter + odd][unit] = {
        products[0][odd], products[0][2 + odd], products[1][odd], products[1][2 + odd]};
    block.hand_over(tile);
  });
}

template <class Layer>
NETC_DEVICE void netc_advance_rows(netc_member<Layer> &block, const netc_scan_tensors &tensors) {
  netc_forward_unit<Layer::cell> units[Layer::tiles];
  block.post.aim_broadcasts();
  NETC_UNROLL for (int tile = 0; tile < Layer::tiles; tile++) {
    auto &unit = units[tile];
    block.find(unit, tile);
    unit.state = unit.load(tensors.h0, tensors.c0);
    unit.fetch(tensors, 0);
    for (int step = 1; step < NETC_PREFETCH_STEPS; step++)
      unit.prefetch(tensors, step);
    if (block.has_row(tile) && block.longest > 0)
      block.post.broadcast(tile, 0, block.own_row(tile), unit.state.h);
  }
  netc_gates biases = units[0].bias(tensors);
  for (int step = 0; step < block.longest; step++) {
    NETC_UNROLL for (int tile = 0; tile < Layer::tiles; tile++) {
      if (!block.has_row(tile))
        continue;
      auto &unit = units[tile];
      unit.begin(biases);
      unit.fetch(tensors, step + 1);
      block.take_over(tile);
      const netc_half_sums *halves = (const netc_half_sums *)block.post.shared.meeting(tile);
      float4 a = halves[0][block.own_row(tile)][block.lane], b = halves[1][block.own_row(tile)][block.lane];
      unit.advance(step, {{a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w}});
      if (step + 1 < block.longest)
        block.post.broadcast(tile, step + 1, block.own_row(tile), unit.state.h);
      unit.record(tensors, step);
      unit.prefetch(tensors, step + NETC_PREFETCH_STEPS);
    }
  }
  NETC_UNROLL for (auto &unit : units) {
    unit.store(tensors.h, tensors.c, unit.state);
    for (int time = unit.length; unit.exists && time < block.sizes.steps; time++)
      unit.pad(tensors, time);
  }
}

template <class Layer>
__global__ void __launch_bounds__(2 * NETC_CREW, 1)
    netc_scan_kernel(netc_scan_sizes sizes, netc_muster muster, netc_scan_tensors tensors) {
  netc_member<Layer> block(sizes, muster, tensors.lengths);
  block.work([&] { netc_multiply_states(block, tensors.weights); },
             [&] { netc_advance_rows(block, tensors); });
}

#endif
