// A block runs its units' cells backward, multiplies their gradients by their weights, and sends each block a
// term of its dh.
#ifndef NETC_CUDA_SCAN_BACKWARD_CUH
#define NETC_CUDA_SCAN_BACKWARD_CUH

#include "member.cuh"
#include "products.cuh"

// A packet of terms has four neighbouring units of two rows. This order spares its readers a conflict of
// banks.
NETC_DEVICE int netc_slot_of_terms(int four_units, int two_rows) {
  return four_units * 4 + (two_rows ^ four_units / 2);
}

// What the cells hand over.
struct netc_gate_gradients {
  uint4 chunks[4][NETC_BLOCK_PACKETS];
  float2 scales_down[NETC_TILE_ROWS / 2];
};

static_assert(sizeof(netc_gate_gradients) <= NETC_MEETING_BYTES);

// The same element of each line.
NETC_DEVICE netc_eight netc_column(const netc_pack<netc_narrow, 4> (&lines)[8], int column) {
  netc_eight eight;
#ifdef NETC_MIXED
  NETC_UNROLLED (int at = 0; at < 4; at++)
    eight.pairs[at] = __byte_perm(lines[2 * at].pairs[column / 2], lines[2 * at + 1].pairs[column / 2],
                                  column % 2 ? 0x7632 : 0x5410);
#else
  NETC_UNROLLED (int at = 0; at < 8; at++)
    eight.elements[at] = lines[at][column];
#endif
  return eight;
}

// `products` have the first two and the last two of the thread's four units.
template <class Layer, class Product>
NETC_DEVICE void netc_send_terms(netc_member<Layer> &block, int tile, int message, int round,
                                 const Product *products, float2 scales) {
  float terms[8];
  NETC_UNROLLED (int at = 0; at < 8; at++)
    terms[at] = products[at / 2 % 2][at % 2 * 2 + at / 4] * (at / 4 ? scales.y : scales.x);
  netc_eight eight;
  eight.fill(terms);
  netc_packets packets;
  memcpy(&packets, &eight, sizeof packets);
  NETC_UNROLLED (int chunk = 0; chunk < NETC_BLOCK_CHUNKS; chunk++)
    block.post.send(tile, message, round, chunk * NETC_WARP, packets.of[chunk]);
}

// In each round, a warp multiplies for one block: warp w for blocks w, w + 8 and so on.
template <class Layer>
NETC_DEVICE void netc_multiply_gradients(netc_member<Layer> &block, const netc_narrow *all) {
  constexpr int warps = NETC_CREW / NETC_WARP, rounds = (Layer::blocks + warps - 1) / warps;
  constexpr int together = Layer::encoding == NETC_AS_STORED && rounds % 2 == 0 ? 2 : 1;
  const int four_units = block.lane / 4, quarter = block.lane % 4;
  auto has_peer = [&](int round) {
    return (round + 1) * warps <= Layer::blocks || round * warps + block.warp < Layer::blocks;
  };
  netc_fragments<Layer> weights(block.post, [&](int group) {
    int column = (group / 2 / Layer::gates * warps + block.warp) * NETC_BLOCK_UNITS + four_units * 4;
    int unit = block.post.rank * NETC_BLOCK_UNITS + quarter * 8;
    netc_pack<netc_narrow, 4> lines[8];
    NETC_UNROLLED (int k = 0; k < 8; k++)
      lines[k] =
          netc_load_weights<Layer, 4>(block.own_weights(all), group / 2 % Layer::gates, unit + k, column);
    return group % 2 ? netc_weight_group{netc_column(lines, 2), netc_column(lines, 3)}
                     : netc_weight_group{netc_column(lines, 0), netc_column(lines, 1)};
  });
  block.post.aim(block.warp, netc_slot_of_terms(four_units, quarter));
  block.for_each_product([&](int tile, int message) {
    const netc_gate_gradients &gradients = *(netc_gate_gradients *)block.post.shared.meeting(tile, message);
    block.meet();
    float2 scales = {1, 1};
    if (Layer::encoding == NETC_HALVES)
      scales = {gradients.scales_down[quarter].x * weights.scale.down,
                gradients.scales_down[quarter].y * weights.scale.down};
    NETC_UNROLLED (int first = 0; first < rounds; first += together) {
      netc_tile_product<Layer, together == 2> products[2 * together];
      NETC_UNROLLED (int gate = 0; gate < Layer::gates && has_peer(first); gate++) {
        netc_packets packets = netc_packets::at(gradients.chunks[gate] + block.lane);
        NETC_UNROLLED (int at = 0; at < 2 * together; at++)
          products[at].add(weights, ((first + at / 2) * Layer::gates + gate) * 2 + at % 2, packets);
      }
      NETC_UNROLLED (int round = first; round < first + together; round++)
        if (2 * quarter < block.rows(tile) && has_peer(round))
          netc_send_terms(block, tile, message, round, products + 2 * (round - first), scales);
    }
    block.post.seal(tile);
  });
}

template <class Layer>
NETC_DEVICE void netc_hand_over_gradients(netc_member<Layer> &block, int tile, int message,
                                          netc_gates dsums) {
  netc_gate_gradients &gradients = *(netc_gate_gradients *)block.post.shared.meeting(tile, message);
  float dproducts[Layer::gates], most = 0;
  NETC_UNROLLED (int gate = 0; gate < Layer::gates; gate++) {
    dproducts[gate] = dsums.of[netc_cell_sum_of_product(Layer::cell, gate)];
    most = fmaxf(most, fabsf(dproducts[gate]));
  }
  netc_scale scale = netc_scale_for<Layer>(most);
  NETC_UNROLLED (int gate = 0; gate < Layer::gates; gate++)
    netc_put_unit<Layer>(gradients.chunks[gate], block.own_row(tile), block.lane, dproducts[gate] * scale.up);
  if (Layer::encoding == NETC_HALVES && block.lane == 0)
    ((float *)gradients.scales_down)[block.own_row(tile)] = scale.down;
  block.meet();
}

template <class Layer> NETC_DEVICE float netc_receive_dh(netc_member<Layer> &block, int tile, int message) {
  int row = block.own_row(tile), term = row % 2 * 4 + block.lane % 4;
  int slot = term / NETC_PACKET * NETC_WARP + netc_slot_of_terms(block.lane / 4, row / 2);
  const netc_narrow *first =
      (const netc_narrow *)(block.post.receive(tile, message, block.rows(tile)) + slot) + term % NETC_PACKET;
  float sums[4] = {};
  NETC_UNROLLED (int peer = 0; peer < Layer::blocks; peer++) {
    float value = netc_get(first + peer * NETC_BLOCK_PACKETS * NETC_PACKET);
    sums[peer % 4] = peer < 4 ? value : sums[peer % 4] + value;
  }
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

template <class Layer>
NETC_DEVICE void netc_retreat_rows(netc_member<Layer> &block, const netc_scan_grad_tensors &tensors) {
  netc_backward_unit<Layer::cell> units[Layer::tiles];
  NETC_UNROLLED (int tile = 0; tile < Layer::tiles; tile++) {
    auto &unit = units[tile];
    block.find(unit, tile);
    unit.gradient = unit.load(tensors.dh, tensors.dc);
    unit.fetch(tensors, block.longest - 1);
    for (int ahead = 1; ahead < NETC_PREFETCH_STEPS; ahead++)
      unit.prefetch(tensors, block.longest - 1 - ahead);
  }
  block.for_each_own_row([&](int tile, int message) {
    auto &unit = units[tile];
    int step = block.longest - 1 - message;
    netc_cell_step replayed = unit.replay(step);
    unit.fetch(tensors, step - 1);
    if (message > 0)
      unit.gradient.h += netc_receive_dh(block, tile, message - 1);
    netc_gates dsums = unit.retreat(step, replayed);
    netc_hand_over_gradients(block, tile, message, dsums);
    unit.record(tensors, step, dsums);
    unit.prefetch(tensors, step - NETC_PREFETCH_STEPS);
  });
  NETC_UNROLLED (int tile = 0; tile < Layer::tiles; tile++) {
    auto &unit = units[tile];
    if (block.has_row(tile) && block.longest > 0)
      unit.gradient.h += netc_receive_dh(block, tile, block.longest - 1);
    unit.store(tensors.dh0, tensors.dc0, unit.gradient);
    for (int time = unit.length; unit.exists && time < block.sizes.steps; time++)
      unit.pad(tensors, time);
  }
}

template <class Layer>
__global__ void __launch_bounds__(2 * NETC_CREW, 1)
    netc_scan_grad_kernel(netc_scan_sizes sizes, netc_muster muster, netc_scan_grad_tensors tensors) {
  netc_member<Layer> block(sizes, muster, tensors.lengths);
  block.work([&] { netc_multiply_gradients(block, tensors.weights); },
             [&] { netc_retreat_rows(block, tensors); });
}

#endif
