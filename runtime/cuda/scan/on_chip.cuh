// The scan as one kernel, with the recurrent weights in registers and shared memory throughout.
//
// Each block of a team has 32 units. Between the products, warp r has row r of a tile, and lane u its unit u.
// Forward, a block multiplies all of h by its units' weights, and sends its part of the next h to everyone.
// Backward, it multiplies its units' gradients by those same weights, and sends each block a term of its dh.
#ifndef NETC_CUDA_SCAN_ON_CHIP_CUH
#define NETC_CUDA_SCAN_ON_CHIP_CUH

#include <type_traits>

#include "../start.cuh"
#include "team.cuh"
#include "unit.cuh"

enum { NETC_PREFETCH_STEPS = 4 };

template <netc_cell its_cell, int its_hidden, int its_tiles, bool its_clustered, bool its_backward>
struct netc_scan_layer {
  static constexpr netc_cell cell = its_cell;
  static constexpr int hidden = its_hidden, tiles = its_tiles, gates = NETC_GATES(cell);
  static constexpr bool clustered = its_clustered, backward = its_backward;
  static constexpr netc_scan_team team = {cell, hidden, (int)sizeof(netc_narrow), tiles, clustered};
  static constexpr int blocks = netc_team_blocks(team), fragments = netc_team_fragments(team, backward);
  static constexpr int inbox_packets = netc_inbox_chunks(team) * NETC_WARP,
                       inboxes_bytes = netc_inboxes_bytes(team);
  static constexpr int outboxes_bytes = netc_outboxes_bytes(team, backward);
  static constexpr int shared_bytes = netc_team_shared_bytes(team, backward);
  static constexpr size_t mail_bytes = netc_team_mail_bytes(team, backward);
};

// What a block has in either kernel.
template <class Layer, class Unit> struct netc_member {
  std::conditional_t<Layer::clustered, netc_cluster_post<Layer>, netc_global_post<Layer>> post;
  netc_fragments<Layer::fragments> weights;
  Unit units[Layer::tiles];
  int rows[Layer::tiles]; // of which the first tile has some
  int rank, warp, lane, direction;
  int longest = 0; // of the team's rows
  int turn = 0;

  __device__ void join(netc_scan_sizes sizes, const netc_muster &muster, const int32_t *lengths) {
    int team = muster.first_team + (int)blockIdx.x / Layer::blocks;
    rank = (int)blockIdx.x % Layer::blocks, warp = (int)threadIdx.x / NETC_WARP,
    lane = (int)threadIdx.x % NETC_WARP;
    direction = team % sizes.directions, sizes.hidden = Layer::hidden;
    weights.spilled = (uint4 *)meeting_place(2) + threadIdx.x;
    for (uint4 *at = (uint4 *)netc_dynamic_shared() + threadIdx.x;
         at < (uint4 *)(netc_dynamic_shared() + Layer::inboxes_bytes); at += NETC_THREADS)
      *at = {};
    netc_await_previous();
    NETC_UNROLL for (int tile = 0; tile < Layer::tiles; tile++) {
      int first = team / sizes.directions * muster.team_rows + tile * muster.tile_rows;
      rows[tile] = min(tile ? muster.team_rows - muster.tile_rows : muster.tile_rows, sizes.rows - first);
      units[tile].find(sizes, lengths, warp < rows[tile] ? first + warp : sizes.rows, direction,
                       rank * NETC_BLOCK_UNITS + lane);
      for (int row = first; row < first + rows[tile]; row++)
        longest = max(longest, lengths ? lengths[row] : sizes.steps);
    }
    post.open(muster);
  }
  __device__ bool has(int tile) const {
    return tile == 0 || rows[tile] > 0;
  }
  __device__ void leave() {
    NETC_UNROLL for (int tile = 0; tile < Layer::tiles; tile++) if (has(tile)) post.close(tile, longest);
  }
  static __device__ char *outboxes() {
    return netc_dynamic_shared() + Layer::inboxes_bytes + NETC_BARRIERS_BYTES;
  }
  // The warps meet in two places by turns, so that one barrier a step is enough.
  static __device__ char *meeting_place(int which) {
    return outboxes() + Layer::outboxes_bytes + which * NETC_HALF_SUMS_BYTES;
  }
  __device__ char *next_meeting() {
    return meeting_place(turn ^= 1);
  }
  // `count` neighbours in weight_hh, with zeros for those that the layer does not have.
  template <int count>
  __device__ netc_pack<netc_narrow, count> load_weights(const netc_narrow *all, int gate, int unit,
                                                        int column) const {
    const netc_narrow *from =
        all + ((direction * Layer::gates + gate) * Layer::hidden + unit) * Layer::hidden + column;
    bool valid = gate < Layer::gates && unit < Layer::hidden;
    if constexpr (Layer::hidden % count == 0) {
      return netc_load<count>(from, valid && column < Layer::hidden);
    } else {
      float values[count];
      NETC_UNROLL for (int at = 0; at < count; at++) values[at] =
          valid && column + at < Layer::hidden ? netc_get(from + at) : 0;
      netc_pack<netc_narrow, count> pack;
      pack.fill(values);
      return pack;
    }
  }
};

NETC_DEVICE uint4 netc_words(netc_pack<netc_narrow, NETC_PACKET> pack) {
  uint4 words;
  memcpy(&words, &pack, sizeof words);
  return words;
}

NETC_DEVICE uint4 netc_packet(const float *values) {
  netc_pack<netc_narrow, NETC_PACKET> pack;
  pack.fill(values);
  return netc_words(pack);
}

// Two warps share eight units, each with half of every sum.
template <class Layer> struct netc_forward_member : netc_member<Layer, netc_forward_unit<Layer::cell>> {
  static constexpr int gate_pairs = (Layer::gates + 1) / 2,
                       half_chunks = Layer::inbox_packets / NETC_WARP / 2;

  __device__ void load(const netc_narrow *all) {
    int unit = this->rank * NETC_BLOCK_UNITS + this->warp / 2 * 8 + this->lane / 4;
    NETC_UNROLL for (int at = 0; at < half_chunks * gate_pairs; at++) {
      int chunk = this->warp % 2 * half_chunks + at / gate_pairs, gate = at % gate_pairs * 2;
      int column = (chunk * 4 + this->lane % 4) * NETC_PACKET;
      this->weights.set_pair(
          at, netc_words(this->template load_weights<NETC_PACKET>(all, gate, unit, column)),
          netc_words(this->template load_weights<NETC_PACKET>(all, gate + 1, unit, column)));
    }
  }
  __device__ void send_state(int tile, int message) {
    constexpr int width = 4 * NETC_PACKET, packets = NETC_BLOCK_UNITS / NETC_PACKET;
    uint4 *outbox = (uint4 *)this->outboxes() + (2 * tile + (message & 1)) * NETC_BLOCK_CHUNKS * NETC_WARP;
    int first = this->rank * NETC_BLOCK_CHUNKS * NETC_WARP, rows = this->rows[tile];
    netc_set((netc_narrow *)(outbox + this->lane / width * NETC_WARP + this->warp * 4) + this->lane % width,
             this->units[tile].state.h);
    if constexpr (SEND_MODE == 0 || !Layer::clustered) {
      __syncwarp();
      int packet = this->lane % packets, slot = packet / 4 * NETC_WARP + this->warp * 4 + packet % 4;
      uint4 words = outbox[slot];
      NETC_UNROLL for (int base = 0; base < Layer::blocks; base += NETC_WARP / packets) {
        int peer = base + this->lane / packets;
        if (peer < Layer::blocks && this->warp < rows)
          this->post.send(tile, message, peer, first + slot, words);
      }
    } else {
      if (SEND_MODE == 2)
        netc_fence_copies();
      __syncthreads();
      NETC_UNROLL for (int chunk = 0; chunk < NETC_BLOCK_CHUNKS; chunk++) {
        uint4 words = outbox[chunk * NETC_WARP + this->lane];
        NETC_UNROLL for (int base = 0; base < Layer::blocks; base += 8) {
          int turn = base + this->warp, peer = (this->rank + turn) % Layer::blocks;
          if (SEND_MODE == 1 && turn < Layer::blocks && this->lane < 4 * rows)
            this->post.send(tile, message, peer, first + chunk * NETC_WARP + this->lane, words);
          if (SEND_MODE == 2 && turn < Layer::blocks && this->lane == 0)
            this->post.copy(tile, message, peer, first + chunk * NETC_WARP, outbox + chunk * NETC_WARP,
                            4 * rows);
        }
      }
    }
    this->post.seal(tile);
  }
  __device__ netc_gates multiply(const uint4 *inbox) {
    int half = this->warp % 2;
    netc_tile_product products[2];
    NETC_UNROLL for (int chunk = 0; chunk < half_chunks; chunk++) {
      uint4 packet = inbox[(half * half_chunks + chunk) * NETC_WARP + this->lane];
      NETC_UNROLL for (int pair = 0; pair < gate_pairs; pair++) products[pair].add(
          this->weights, chunk * gate_pairs + pair, packet);
    }
    auto halves = (float4(*)[NETC_TILE_ROWS][NETC_BLOCK_UNITS + 1]) this->next_meeting();
    NETC_UNROLL for (int odd = 0; odd < 2; odd++)
        halves[half][this->lane % 4 * 2 + odd][this->warp / 2 * 8 + this->lane / 4] = {
            products[0][odd], products[0][2 + odd], products[1][odd], products[1][2 + odd]};
    __syncthreads();
    float4 a = halves[0][this->warp][this->lane], b = halves[1][this->warp][this->lane];
    return {{a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w}};
  }
};

template <class Layer>
__global__ void __launch_bounds__(NETC_THREADS, 1)
    netc_scan_kernel(netc_scan_sizes sizes, netc_muster muster, netc_scan_tensors tensors) {
  netc_forward_member<Layer> block;
  block.join(sizes, muster, tensors.lengths);
  block.load(tensors.weights);
  netc_gates bias = block.units[0].bias(tensors);
  NETC_UNROLL for (int tile = 0; tile < Layer::tiles; tile++) {
    auto &unit = block.units[tile];
    unit.state = unit.load(tensors.h0, tensors.c0);
    unit.fetch(tensors, 0);
    if (block.has(tile) && block.longest > 0) {
      block.post.expect(tile, 0, block.rows[tile]);
      block.send_state(tile, 0);
    }
  }
  for (int step = 0; step < block.longest; step++) {
    NETC_UNROLL for (int tile = 0; tile < Layer::tiles; tile++) {
      if (!block.has(tile))
        continue;
      auto &unit = block.units[tile];
      block.post.expect(tile, step + 1, block.rows[tile]);
      unit.advance(step, bias, block.multiply(block.post.receive(tile, step)));
      if (step + 1 < block.longest)
        block.send_state(tile, step + 1);
      unit.fetch(tensors, step + 1);
      unit.record(tensors, step);
      unit.prefetch(tensors, step + NETC_PREFETCH_STEPS);
    }
  }
  NETC_UNROLL for (auto &unit : block.units) {
    unit.store(tensors.h, tensors.c, unit.state);
    for (int time = unit.length; unit.exists && time < sizes.steps; time++)
      unit.pad(tensors, time);
  }
  block.leave();
}

// Warp w multiplies for blocks w, w + 8 and so on. A thread's sums are four neighbouring units of two rows.
template <class Layer> struct netc_backward_member : netc_member<Layer, netc_backward_unit<Layer::cell>> {
  static constexpr int chunks = Layer::gates * NETC_BLOCK_CHUNKS, rounds = (Layer::blocks + 7) / 8;

  // The order of a message's packets, which spares their readers any conflict of banks.
  static __device__ int slot_of(int four_units, int two_rows) {
    return BACK_MODE == 0 ? four_units * 4 + (two_rows ^ four_units / 2) : two_rows * 8 + four_units;
  }
  __device__ void load(const netc_narrow *all) {
    NETC_UNROLL for (int at = 0; at < rounds * chunks; at++) {
      int column = (at / chunks * 8 + this->warp) * NETC_BLOCK_UNITS + this->lane / 4 * 4,
          chunk = at % chunks;
      int unit =
          this->rank * NETC_BLOCK_UNITS + (chunk % NETC_BLOCK_CHUNKS * 4 + this->lane % 4) * NETC_PACKET;
      float columns[4][NETC_PACKET];
      NETC_UNROLL for (int k = 0; k < NETC_PACKET; k++) {
        auto row = this->template load_weights<4>(all, chunk / NETC_BLOCK_CHUNKS, unit + k, column);
        NETC_UNROLL for (int m = 0; m < 4; m++) columns[m][k] = row[m];
      }
      this->weights.set_pair(2 * at, netc_packet(columns[0]), netc_packet(columns[1]));
      this->weights.set_pair(2 * at + 1, netc_packet(columns[2]), netc_packet(columns[3]));
    }
  }
  __device__ void send_products(int tile, int message, netc_gates dsums) {
    constexpr int width = 4 * NETC_PACKET;
    auto operand = (netc_narrow(*)[NETC_TILE_ROWS][width])this->next_meeting();
    NETC_UNROLL for (int gate = 0; gate < Layer::gates; gate++)
        netc_set(&operand[gate * NETC_BLOCK_CHUNKS + this->lane / width][this->warp][this->lane % width],
                 dsums.of[netc_cell_sum_of_product(Layer::cell, gate)]);
    __syncthreads();
    uint4 packets[chunks];
    NETC_UNROLL for (int chunk = 0; chunk < chunks; chunk++) packets[chunk] =
        ((const uint4 *)operand[chunk])[this->lane];
    NETC_UNROLL for (int round = 0; round < rounds; round++) {
      int peer = round * 8 + this->warp;
      if (peer >= Layer::blocks)
        break;
      netc_tile_product products[2];
      NETC_UNROLL for (int at = 0; at < 2 * chunks; at++) products[at % 2].add(
          this->weights, round * 2 * chunks + at, packets[at / 2]);
      float terms[8];
      NETC_UNROLL for (int at = 0; at < 8; at++) terms[at] = products[at / 2 % 2][at % 2 * 2 + at / 4];
      int slot = this->rank * NETC_BLOCK_CHUNKS * NETC_WARP + slot_of(this->lane / 4, this->lane % 4);
      if constexpr (BACK_MODE == 2 && Layer::clustered) {
        uint4 *outbox = (uint4 *)this->outboxes() + (2 * tile + (message & 1)) * Layer::inbox_packets +
                        peer * NETC_BLOCK_CHUNKS * NETC_WARP;
        NETC_UNROLL for (int part = 0; part < NETC_BLOCK_CHUNKS; part++)
            outbox[part * NETC_WARP + slot_of(this->lane / 4, this->lane % 4)] =
                netc_packet(terms + part * NETC_PACKET);
        netc_fence_copies();
        __syncwarp();
        if (this->lane == 0)
          NETC_UNROLL for (int part = 0; part < NETC_BLOCK_CHUNKS; part++) this->post.copy(
              tile, message, peer, (this->rank * NETC_BLOCK_CHUNKS + part) * NETC_WARP,
              outbox + part * NETC_WARP, (this->rows[tile] + 1) / 2 * 8);
      } else if (this->lane % 4 * 2 < this->rows[tile])
        NETC_UNROLL for (int part = 0; part < NETC_BLOCK_CHUNKS; part++) this->post.send(
            tile, message, peer, slot + part * NETC_WARP, netc_packet(terms + part * NETC_PACKET));
    }
    this->post.seal(tile);
  }
  __device__ void expect(int tile, int message) {
    this->post.expect(tile, message, (this->rows[tile] + 1) / 2 * 2);
  }
  __device__ float receive_dh(int tile, int message) {
    int term = this->warp % 2 * 4 + this->lane % 4, slot = slot_of(this->lane / 4, this->warp / 2);
    const netc_narrow *first =
        (const netc_narrow *)(this->post.receive(tile, message) + term / NETC_PACKET * NETC_WARP + slot);
    float sums[4] = {};
    if (this->warp < this->rows[tile])
      NETC_UNROLL for (int peer = 0; peer < Layer::blocks; peer++) sums[peer % 4] +=
          netc_get(first + peer * NETC_TILE_ROWS * NETC_BLOCK_UNITS + term % NETC_PACKET);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }
};

template <class Layer>
__global__ void __launch_bounds__(NETC_THREADS, 1)
    netc_scan_grad_kernel(netc_scan_sizes sizes, netc_muster muster, netc_scan_grad_tensors tensors) {
  netc_backward_member<Layer> block;
  block.join(sizes, muster, tensors.lengths);
  block.load(tensors.weights);
  NETC_UNROLL for (auto &unit : block.units) {
    unit.gradient = unit.load(tensors.dh, tensors.dc);
    unit.fetch(tensors, block.longest - 1);
  }
  for (int message = 0; message < block.longest; message++) {
    int step = block.longest - 1 - message;
    NETC_UNROLL for (int tile = 0; tile < Layer::tiles; tile++) {
      if (!block.has(tile))
        continue;
      auto &unit = block.units[tile];
      block.expect(tile, message);
      netc_cell_step replayed = unit.replay(step);
      unit.fetch(tensors, step - 1);
      unit.prefetch(tensors, step - NETC_PREFETCH_STEPS);
      if (message > 0)
        unit.gradient.h += block.receive_dh(tile, message - 1);
      netc_gates dsums = unit.retreat(step, replayed);
      block.send_products(tile, message, dsums);
      unit.record(tensors, step, dsums);
    }
  }
  NETC_UNROLL for (int tile = 0; tile < Layer::tiles; tile++) {
    auto &unit = block.units[tile];
    if (block.has(tile) && block.longest > 0)
      unit.gradient.h += block.receive_dh(tile, block.longest - 1);
    unit.store(tensors.dh0, tensors.dc0, unit.gradient);
    for (int time = unit.length; unit.exists && time < sizes.steps; time++)
      unit.pad(tensors, time);
  }
  block.leave();
}

template <class Layer, class Kernel>
static int netc_teams_that_fit(netc_run *run, Kernel *kernel, const netc_geometry &geometry,
                               size_t workspace_bytes) {
  int by_blocks = run->device->multiprocessors / Layer::blocks;
  if (Layer::shared_bytes > run->device->shared_bytes)
    return 0;
  if constexpr (Layer::clustered)
    return min(by_blocks, netc_clusters_that_fit(run, kernel, geometry));
  else
    return min(min(by_blocks, NETC_COUNTERS / NETC_COUNTER_GAP / Layer::tiles),
               (int)(workspace_bytes / Layer::mail_bytes));
}

// A step costs more with each row that a team has, so the rows are spread over all the teams that fit, in the
// fewest waves. A row's bits do not depend on this.
static inline netc_muster netc_share_rows(const netc_scanning *scanning, int tiles, int at_once) {
  int64_t waves =
      netc_parts(scanning->directions * netc_parts(scanning->rows, tiles * NETC_TILE_ROWS), at_once);
  netc_muster muster = {};
  muster.team_rows = (int)netc_parts(scanning->rows, waves * at_once / scanning->directions);
  muster.tile_rows = min(muster.team_rows, (int)netc_parts(muster.team_rows, 2 * tiles) * 2);
  return muster;
}

// Returns false where this card cannot hold a team.
template <class Layer, class Tensors>
static bool netc_start_teams(netc_run *run, void (*kernel)(netc_scan_sizes, netc_muster, Tensors),
                             const netc_scanning *scanning, Tensors tensors, void *workspace) {
  netc_geometry geometry = {};
  geometry.blocks[0] = Layer::blocks, geometry.blocks[1] = geometry.blocks[2] = 1;
  geometry.threads = NETC_THREADS;
  geometry.shared_bytes =
      max(Layer::shared_bytes, run->device->shared_bytes / 2 + 1024); // a multiprocessor each
  geometry.cluster = Layer::clustered ? Layer::blocks : 0;
  geometry.together = !Layer::clustered;
  int at_once = netc_teams_that_fit<Layer>(run, kernel, geometry, scanning->workspace_bytes);
  if (!at_once)
    return false;
  netc_muster muster = netc_share_rows(scanning, Layer::tiles, at_once);
  muster.mail = (uint4 *)workspace, muster.counters = netc_cuda_counters(run);
  int teams = (int)(scanning->directions * netc_parts(scanning->rows, muster.team_rows));
  int in_launch = Layer::clustered ? teams : at_once;
  for (; muster.first_team < teams; muster.first_team += in_launch) {
    geometry.blocks[0] = (unsigned)(min(in_launch, teams - muster.first_team) * Layer::blocks);
    netc_start(run, kernel, geometry, netc_sizes_of(scanning), muster, tensors);
  }
  return true;
}

template <netc_cell cell, int hidden, int tiles, bool clustered>
static void netc_scan_on_chip(netc_run *run, const netc_scanning *scanning, netc_scan_tensors tensors,
                              void *workspace) {
  using Layer = netc_scan_layer<cell, hidden, tiles, clustered, false>;
  if (!netc_start_teams<Layer>(run, netc_scan_kernel<Layer>, scanning, tensors, workspace))
    netc_scan(run, scanning, tensors, workspace);
}

template <netc_cell cell, int hidden, int tiles, bool clustered>
static void netc_scan_grad_on_chip(netc_run *run, const netc_scanning *scanning,
                                   netc_scan_grad_tensors tensors, void *workspace) {
  using Layer = netc_scan_layer<cell, hidden, tiles, clustered, true>;
  if (!netc_start_teams<Layer>(run, netc_scan_grad_kernel<Layer>, scanning, tensors, workspace))
    netc_scan_grad(run, scanning, tensors, workspace);
}

#endif
