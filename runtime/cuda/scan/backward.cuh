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

// The gates' gradients take two places by turns, since the next may be ready while a warp still reads these.
template <class Layer>
NETC_DEVICE uint4 *netc_gradient_chunks(const netc_member<Layer> &block, int tile, int message) {
  return (uint4 *)block.post.shared.meeting(tile) + (message & 1) * Layer::gates * NETC_BLOCK_PACKETS;
}

// In each round, a warp multiplies for one block: warp w for blocks w, w + 8 and so on.
template <class Layer>
NETC_DEVICE void netc_multiply_gradients(netc_member<Layer> &block, const netc_narrow *all) {
  constexpr int warps = NETC_CREW / NETC_WARP, rounds = (Layer::blocks + warps - 1) / warps,
                chunks = Layer::gates * NETC_BLOCK_CHUNKS;
  const int four_units = block.lane / 4, quarter = block.lane % 4;
  netc_fragments<Layer> weights(block.post.shared);
  NETC_UNROLL for (int at = 0; at < rounds * chunks; at++) {
    int column = (at / chunks * warps + block.warp) * NETC_BLOCK_UNITS + four_units * 4, chunk = at % chunks;
    int unit = block.post.rank * NETC_BLOCK_UNITS + (chunk % NETC_BLOCK_CHUNKS * 4 + quarter) * NETC_PACKET;
    netc_pack<netc_narrow, 4> lines[NETC_PACKET];
    NETC_UNROLL for (int k = 0; k < NETC_PACKET; k++) lines[k] =
        netc_load_weights<Layer, 4>(block.own_weights(all), chunk / NETC_BLOCK_CHUNKS, unit + k, column);
    weights.set_pair(2 * at, netc_column(lines, 0), netc_column(lines, 1));
    weights.set_pair(2 * at + 1, netc_column(lines, 2), netc_column(lines, 3));
  }
  block.post.aim(block.warp, netc_slot_of_terms(four_units, quarter));
  block.for_each_product([&](int tile, int message) {
    constexpr int together = NETC_BLOCK_CHUNKS == 1 && rounds % 2 == 0 ? 2 : 1;
    const uint4 *gradients = netc_gradient_chunks(block, tile, message) + block.lane;
    block.take_over(tile);
    NETC_UNROLL for (int first = 0; first < rounds && first * warps + block.warp < Layer::blocks;
                     first += together) {
      netc_tile_product<together == 2> products[together][2];
      NETC_UNROLL for (int at = 0; at < 2 * together; at++) products[at / 2][at % 2].begin(message);
      NETC_UNROLL for (int chunk = 0; chunk < chunks; chunk++) {
        uint4 packet = gradients[chunk * NETC_WARP];
        NETC_UNROLL for (int at = 0; at < 2 * together; at++) products[at / 2][at % 2].add(
            weights, ((first + at / 2) * chunks + chunk) * 2 + at % 2, packet);
      }
      NETC_UNROLL for (int round = first; round < first + together; round++) {
        float terms[8];
        NETC_UNROLL for (int at = 0; at < 8; at++) terms[at] =
            products[round - first][at / 2 % 2][at % 2 * 2 + at / 4];
        if (2 * quarter < block.rows(tile) && round * warps + block.warp < Layer::blocks)
          NETC_UNROLL for (int part = 0; part < NETC_BLOCK_CHUNKS; part++) block.post.send(
              tile, message, round, part * NETC_WARP, netc_packet(terms + part * NETC_PACKET));
      }
    }
    block.post.seal(tile);
  });
}

template <class Layer> NETC_DEVICE float netc_receive_dh(netc_member<Layer> &block, int tile, int message) {
  int row = block.own_row(tile), term = row % 2 * 4 + block.lane % 4;
  int slot = term / NETC_PACKET * NETC_WARP + netc_slot_of_terms(block.lane / 4, row / 2);
  const netc_narrow *first =
      (const netc_narrow *)(block.post.receive(tile, message, block.rows(tile)) + slot) + term % NETC_PACKET;
  float sums[4] = {};
  NETC_UNROLL for (int peer = 0; peer < Layer::blocks; peer++) {
    float value = netc_get(first + peer * NETC_BLOCK_PACKETS * NETC_PACKET);
    sums[peer % 4] = peer < 4 ? value : sums[peer % 4] + value;
  }
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

template <class Layer>
NETC_DEVICE void netc_retreat_rows(netc_member<Layer> &block, const netc_scan_grad_tensors &tensors) {
  netc_backward_unit<Layer::cell> units[Layer::tiles];
  NETC_UNROLL for (int tile = 0; tile < Layer::tiles; tile++) {
    auto &unit = units[tile];
    block.find(unit, tile);
    unit.gradient = unit.load(tensors.dh, tensors.dc);
    unit.fetch(tensors, block.longest - 1);
    for (int ahead = 1; ahead < NETC_PREFETCH_STEPS; ahead++)
      unit.prefetch(tensors, block.longest - 1 - ahead);
  }
  for (int message = 0; message < block.longest; message++) {
    int step = block.longest - 1 - message;
    NETC_UNROLL for (int tile = 0; tile < Layer::tiles; tile++) {
      if (!block.has_row(tile))
        continue;
      auto &unit = units[tile];
      netc_cell_step replayed = unit.replay(step);
      unit.fetch(tensors, step - 1);
      if (message > 0)
        unit.gradient.h += netc_receive_dh(block, tile, message - 1);
      netc_gates dsums = unit.retreat(step, replayed);
      NETC_UNROLL for (int gate = 0; gate < Layer::gates; gate++) {
        uint4 *chunks = netc_gradient_chunks(block, tile, message) + gate * NETC_BLOCK_PACKETS;
        netc_set(netc_in_chunks(chunks, block.own_row(tile), block.lane),
                 dsums.of[netc_cell_sum_of_product(Layer::cell, gate)]);
      }
      block.hand_over(tile);
      unit.record(tensors, step, dsums);
      unit.prefetch(tensors, step - NETC_PREFETCH_STEPS);
    }
  }
  NETC_UNROLL for (int tile = 0; tile < Layer::tiles; tile++) {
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
