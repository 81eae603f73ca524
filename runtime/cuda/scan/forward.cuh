// A block multiplies all of h by its units' weights, runs their cells, and sends them to the whole team.
#ifndef NETC_CUDA_SCAN_FORWARD_CUH
#define NETC_CUDA_SCAN_FORWARD_CUH

#include "member.cuh"
#include "products.cuh"

// Two warps share eight units, each with half of every sum. Row r has unit u at u ^ (r & 6), which spreads
// the rows over the banks.
typedef float4 netc_half_sums[NETC_TILE_ROWS][NETC_BLOCK_UNITS];

template <class Layer>
NETC_DEVICE void netc_multiply_states(netc_member<Layer> &block, const netc_narrow *all) {
  constexpr int pairs = (Layer::gates + 1) / 2, peers = (Layer::blocks + 1) / 2;
  const int half = block.warp % 2, unit = block.warp / 2 * 8 + block.lane / 4, quarter = block.lane % 4;
  netc_fragments<Layer> weights(block.post, [&](int group) {
    auto load = [&](int gate) {
      return netc_load_weights<Layer, 8>(block.own_weights(all), gate,
                                         block.post.rank * NETC_BLOCK_UNITS + unit,
                                         (half * peers + group / pairs) * NETC_BLOCK_UNITS + quarter * 8);
    };
    return netc_weight_group{load(group % pairs * 2), load(group % pairs * 2 + 1)};
  });
  const uint32_t first_packet = netc_kept(half * peers * NETC_BLOCK_PACKETS + block.lane);
  float4 *first_sums = netc_kept_shared(
      &((netc_half_sums *)block.post.shared.meeting(0, 0))[half][2 * quarter][unit ^ 2 * quarter]);
  block.for_each_product([&](int tile, int step) {
    const uint4 *h = block.post.receive(tile, step, block.rows(tile)) + first_packet;
    netc_tile_product<Layer> products[2];
    products[0].tie_to(step);
    NETC_UNROLLED (int peer = 0; peer < peers; peer++) {
      netc_packets packets = netc_packets::at(h + peer * NETC_BLOCK_PACKETS);
      NETC_UNROLLED (int pair = 0; pair < pairs; pair++)
        products[pair].add(weights, peer * pairs + pair, packets);
    }
    netc_half_sums &sums =
        *(netc_half_sums *)((char *)first_sums + (2 * tile + (step & 1)) * NETC_MEETING_BYTES);
    auto sum = [&](int gate, int odd) { return products[gate / 2][gate % 2 * 2 + odd] * weights.scale.down; };
    NETC_UNROLLED (int odd = 0; odd < 2; odd++)
      sums[odd][0] = {sum(0, odd), sum(1, odd), sum(2, odd), sum(3, odd)};
    block.meet();
  });
}

// A bounded cell's h never outgrows 1, or the largest that its row starts with.
template <class Layer> NETC_DEVICE netc_scale netc_state_scale(netc_unit_place place, const netc_real *h0) {
  float most = 1;
  for (place.unit %= NETC_WARP;
       Layer::encoding == NETC_HALVES && h0 && place.row < place.sizes.rows && place.unit < Layer::hidden;
       place.unit += NETC_WARP)
    most = fmaxf(most, fabsf(h0[place.in_state()]));
  return netc_scale_for<Layer>(most);
}

template <class Layer>
NETC_DEVICE void netc_advance_rows(netc_member<Layer> &block, const netc_scan_tensors &tensors) {
  netc_forward_unit<Layer::cell> units[Layer::tiles];
  netc_scale scales[Layer::tiles];
  block.post.aim_broadcasts();
  NETC_UNROLLED (int tile = 0; tile < Layer::tiles; tile++) {
    auto &unit = units[tile];
    block.find(unit, tile);
    unit.state = unit.load(tensors.h0, tensors.c0);
    unit.fetch(tensors, 0);
    scales[tile] = netc_state_scale<Layer>(unit, tensors.h0);
    for (int step = 1; step < NETC_PREFETCH_STEPS; step++)
      unit.prefetch(tensors, step);
    if (block.has_row(tile) && block.longest > 0)
      block.post.broadcast(tile, 0, block.own_row(tile), unit.state.h * scales[tile].up);
  }
  netc_gates biases = units[0].bias(tensors);
  block.for_each_own_row([&](int tile, int step) {
    auto &unit = units[tile];
    unit.begin(biases);
    unit.fetch(tensors, step + 1);
    block.meet();
    const netc_half_sums *halves = (const netc_half_sums *)block.post.shared.meeting(tile, step);
    int row = block.own_row(tile), column = block.lane ^ (row & 6);
    float4 a = halves[0][row][column], b = halves[1][row][column];
    float down = scales[tile].down;
    unit.advance(step, {{(a.x + b.x) * down, (a.y + b.y) * down, (a.z + b.z) * down, (a.w + b.w) * down}});
    if (step + 1 < block.longest)
      block.post.broadcast(tile, step + 1, block.own_row(tile), unit.state.h * scales[tile].up);
    unit.record(tensors, step);
    unit.prefetch(tensors, step + NETC_PREFETCH_STEPS);
  });
  NETC_UNROLLED (auto &unit : units) {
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
