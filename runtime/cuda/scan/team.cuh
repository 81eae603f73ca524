// What a team of blocks needs in order to keep a layer's weights on chip: a home for each thread's share of
// them, products on tensor cores, and two ways to pass messages.
#ifndef NETC_CUDA_SCAN_TEAM_CUH
#define NETC_CUDA_SCAN_TEAM_CUH

#include "../loops.cuh"
#include "../warp_intrinsics.cuh"
#include "sizes.h"

enum {
  NETC_PACKET = sizeof(uint4) / sizeof(netc_narrow), // the numbers in 16 bytes
  NETC_BLOCK_CHUNKS = sizeof(netc_narrow) / 2,       // those that a block's units fill
  NETC_COUNTER_GAP = 16
};

// A chunk is uint4[8 rows][4]: lane l multiplies packet l. Its weights for two rows of the product make a
// pair of fragments. The order within a sum is free, so neither needs to be shuffled into mma's own.
template <int count> struct netc_fragments {
  uint4 held[count < NETC_HELD_FRAGMENTS ? count : NETC_HELD_FRAGMENTS];
  uint4 *spilled; // this thread's first

  __device__ uint4 get(int at) const {
    return at < NETC_HELD_FRAGMENTS ? held[at] : spilled[(at - NETC_HELD_FRAGMENTS) * NETC_THREADS];
  }
  __device__ void set(int at, uint4 words) {
#ifdef NETC_TF32
    words = {netc_round_to_tf32(words.x), netc_round_to_tf32(words.y), netc_round_to_tf32(words.z),
             netc_round_to_tf32(words.w)};
#endif
    if (at < NETC_HELD_FRAGMENTS)
      held[at] = words;
    else
      spilled[(at - NETC_HELD_FRAGMENTS) * NETC_THREADS] = words;
  }
  __device__ void set_pair(int pair, uint4 upper, uint4 lower) {
    set(2 * pair, {upper.x, lower.x, upper.y, lower.y});
    set(2 * pair + 1, {upper.z, lower.z, upper.w, lower.w});
  }
};

// A 16 x 8 product, summed in separate chains so that no mma waits for the one before.
struct netc_tile_product {
#if defined(NETC_MIXED) || defined(NETC_TF32)
  float chains[2][4] = {};

  __device__ void add_half(int half, uint4 a, uint32_t b0, uint32_t b1) {
#ifdef NETC_TF32
    b0 = netc_round_to_tf32(b0), b1 = netc_round_to_tf32(b1);
#endif
    netc_mma(chains[half], a, b0, b1);
  }
  __device__ float operator[](int at) const {
    return chains[0][at] + chains[1][at];
  }
#else
  float chains[3][4] = {};
  uint32_t mask = netc_fresh_tf32_mask();

  // What tensor cores drop when they read a float as tf32.
  __device__ uint32_t rest(uint32_t whole) const {
    return __float_as_uint(__uint_as_float(whole) - __uint_as_float(whole & mask));
  }
  // Each float is the sum of two of tf32. The product of the two small parts is below rounding.
  __device__ void add_half(int, uint4 a, uint32_t b0, uint32_t b1) {
    uint4 small = {rest(a.x), rest(a.y), rest(a.z), rest(a.w)};
    netc_mma(chains[0], a, b0, b1);
    netc_mma(chains[1], a, rest(b0), rest(b1));
    netc_mma(chains[2], small, b0, b1);
  }
  __device__ float operator[](int at) const {
    return chains[0][at] + (chains[1][at] + chains[2][at]);
  }
#endif

  template <class Fragments> __device__ void add(const Fragments &weights, int pair, uint4 packet) {
    add_half(0, weights.get(2 * pair), packet.x, packet.y);
    add_half(1, weights.get(2 * pair + 1), packet.z, packet.w);
  }
};

// The teams of one launch.
struct netc_muster {
  int first_team, team_rows, tile_rows; // the second tile has the rest of the team's
  uint4 *mail;                          // for teams that are not clusters
  unsigned *counters;                   // likewise
};

// Each tile has a series of messages, to which every block adds its part. A block sends its part of a message
// only after all its threads have read the one before, so two inboxes are enough.
//
// In a cluster, blocks write into each other's shared memory, and barriers there count the bytes.
template <class Layer> struct netc_cluster_post {
  uint4 *inboxes;
  uint64_t *barriers;

  __device__ void open(const netc_muster &) {
    inboxes = (uint4 *)netc_dynamic_shared();
    barriers = (uint64_t *)(netc_dynamic_shared() + Layer::inboxes_bytes);
    if (threadIdx.x < 2 * Layer::tiles)
      netc_barrier_create(&barriers[threadIdx.x]);
    netc_sync_cluster();
  }
  __device__ void expect(int tile, int message, int rows) {
    if (threadIdx.x == NETC_THREADS - 1)
      netc_barrier_expect(&barriers[2 * tile + (message & 1)],
                          rows * Layer::blocks * NETC_BLOCK_UNITS * (int)sizeof(netc_narrow));
  }
  __device__ void send(int tile, int message, int peer, int slot, uint4 packet) {
    int box = 2 * tile + (message & 1);
    netc_send_to_peer(peer, inboxes + box * Layer::inbox_packets + slot, packet, &barriers[box]);
  }
  __device__ void copy(int tile, int message, int peer, int slot, const uint4 *from, int packets) {
    int box = 2 * tile + (message & 1);
    netc_copy_to_peer(peer, inboxes + box * Layer::inbox_packets + slot, from, packets * (int)sizeof(uint4),
                      &barriers[box]);
  }
  __device__ void seal(int) {}
  __device__ const uint4 *receive(int tile, int message) {
    int box = 2 * tile + (message & 1);
    netc_barrier_wait(&barriers[box], message >> 1);
    return inboxes + box * Layer::inbox_packets;
  }
  __device__ void close(int, int) {
    netc_sync_cluster();
  }
};

// Elsewhere the messages go through global memory, and a counter tells how many parts have been sent.
template <class Layer> struct netc_global_post {
  static constexpr int addressees = Layer::backward ? Layer::blocks : 1;
  uint4 *mail;
  unsigned *counters;

  __device__ void open(const netc_muster &muster) {
    int team = (int)blockIdx.x / Layer::blocks;
    mail = muster.mail + (size_t)team * 2 * Layer::tiles * addressees * Layer::inbox_packets;
    counters = muster.counters + team * Layer::tiles * NETC_COUNTER_GAP;
    __syncthreads();
  }
  __device__ void expect(int, int, int) {}
  __device__ uint4 *box(int tile, int message, int peer) const {
    return mail + ((2 * tile + (message & 1)) * addressees + peer % addressees) * Layer::inbox_packets;
  }
  __device__ void send(int tile, int message, int peer, int slot, uint4 packet) {
    if (peer < addressees)
      box(tile, message, peer)[slot] = packet;
  }
  __device__ void seal(int tile) {
    __syncthreads();
    if (threadIdx.x == 0)
      netc_count_release(counters + tile * NETC_COUNTER_GAP);
  }
  __device__ const uint4 *receive(int tile, int message) {
    uint4 *inbox = (uint4 *)netc_dynamic_shared();
    const uint4 *from = box(tile, message, (int)blockIdx.x % Layer::blocks);
    if (threadIdx.x == 0)
      while (netc_read_acquire(counters + tile * NETC_COUNTER_GAP) <
             (unsigned)(message + 1) * Layer::blocks) {
      }
    __syncthreads();
    for (int at = (int)threadIdx.x; at < Layer::blocks * NETC_BLOCK_CHUNKS * NETC_WARP; at += NETC_THREADS)
      netc_copy_soon(inbox + at, from + at, true);
    netc_finish_copies();
    __syncthreads();
    return inbox;
  }
  // The last block to leave takes the counter back to zero.
  __device__ void close(int tile, int messages) {
    if (threadIdx.x == 0)
      atomicInc(counters + tile * NETC_COUNTER_GAP, (unsigned)(messages + 1) * Layer::blocks - 1);
  }
};

#endif
