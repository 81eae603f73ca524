// Two ways for a team's blocks to pass messages.
//
// Each tile has a series of messages, to which every block adds its part. A block sends its part of a message
// only after it has read all of the one before, so two inboxes are enough. Forward, everyone gets the same
// message, which is h; backward, each block gets its own, with a term of its dh from every block.
#ifndef NETC_CUDA_SCAN_POST_CUH
#define NETC_CUDA_SCAN_POST_CUH

#include "products.cuh"

enum { NETC_COUNTER_GAP = 32 };

// In a cluster, blocks write into each other's shared memory, and barriers there count the bytes.
template <class Layer> struct netc_cluster_post {
  static constexpr unsigned packets = NETC_BLOCK_UNITS / NETC_PACKET; // of a block's row
  static constexpr int gap =
      Layer::backward ? NETC_CREW / NETC_WARP : NETC_WARP / packets; // between a thread's peers
  static constexpr int rounds = (Layer::blocks + gap - 1) / gap;
  int rank = (int)(blockIdx.x % Layer::blocks);
  uint32_t inboxes[rounds], barriers[rounds]; // of those peers
  netc_scan_shared<Layer> shared;

  __device__ void open(const netc_muster &) {
    if (threadIdx.x < 2 * Layer::tiles)
      netc_barrier_create(shared.barrier((int)threadIdx.x));
    netc_sync_cluster();
  }
  __device__ uint4 *far_fragments() const {
    static_assert(Layer::far == 0);
    return nullptr;
  }
  __device__ void aim(int first_peer, int slot) {
    NETC_UNROLLED (int round = 0; round < rounds; round++) {
      int peer = min(first_peer + round * gap, Layer::blocks - 1);
      inboxes[round] = netc_kept(netc_peer_address(shared.inbox(0) + rank * NETC_BLOCK_PACKETS + slot, peer));
      barriers[round] = netc_kept(netc_peer_address(shared.barrier(0), peer));
    }
  }
  __device__ void expect(int tile, int message, int rows) {
    int sent_rows = Layer::backward ? rows + rows % 2 : rows;
    if (threadIdx.x == 0)
      netc_barrier_expect(shared.barrier(2 * tile + (message & 1)),
                          sent_rows * Layer::blocks * (int)(packets * sizeof(uint4)));
  }
  __device__ void send(int tile, int message, int round, int offset, uint4 packet) {
    uint32_t box = 2 * tile + (message & 1);
    netc_send_to_address(inboxes[round] + (box * Layer::inbox_packets + offset) * (uint32_t)sizeof(uint4),
                         packet, barriers[round] + box * (uint32_t)sizeof(uint64_t));
  }
  __device__ void seal(int) {}
  __device__ void aim_broadcasts() {
    aim((int)(threadIdx.x % NETC_WARP / packets), own_slot());
  }
  static __device__ int own_slot() {
    return (int)(threadIdx.x % packets / 4 * NETC_WARP + threadIdx.x % 4);
  }
  // Each lane collects one packet of its warp's row, and sends it to its share of the team.
  __device__ void broadcast(int tile, int message, int row, float value) {
    unsigned lane = threadIdx.x % NETC_WARP;
    uint4 *outbox = shared.outbox(tile);
    netc_put_unit<Layer>(outbox, row, lane, value);
    __syncwarp();
    uint4 packet = outbox[row * 4 + own_slot()];
    NETC_UNROLLED (int round = 0; round < rounds; round++) {
      if (round * gap + lane / packets < Layer::blocks)
        send(tile, message, round, row * 4, packet);
    }
  }
  __device__ const uint4 *receive(int tile, int message, int) {
    int box = 2 * tile + (message & 1);
    netc_barrier_wait(shared.barrier(box), message >> 1);
    return shared.inbox(box);
  }
  __device__ void let_in() const {}
  __device__ void close(int, int, int) {
    netc_sync_cluster();
  }
};

// Elsewhere the messages go through global memory, and a counter tells how many warps have sent theirs.
template <class Layer> struct netc_global_post {
  static constexpr int addressees = Layer::backward ? Layer::blocks : 1;
  int rank = (int)(blockIdx.x % Layer::blocks);
  uint4 *mail;
  unsigned *counters;
  int first_peer, slot;
  netc_scan_shared<Layer> shared;

  static __device__ unsigned parts(int messages, int rows) {
    return (unsigned)messages * Layer::blocks * (Layer::backward ? NETC_CREW / NETC_WARP : rows);
  }
  __device__ uint4 *box(int tile, int message, int peer) const {
    return mail + ((2 * tile + (message & 1)) * addressees + peer % addressees) * Layer::inbox_packets;
  }
  __device__ void open(const netc_muster &muster) {
    unsigned team = blockIdx.x / Layer::blocks;
    mail = (uint4 *)(muster.workspace + team * Layer::workspace_bytes);
    counters = muster.counters + team * Layer::tiles * NETC_COUNTER_GAP;
    __syncthreads();
  }
  __device__ uint4 *far_fragments() const {
    return mail + Layer::mail_bytes / sizeof(uint4) + rank * Layer::far * NETC_CREW;
  }
  __device__ void expect(int, int, int) {}
  __device__ void aim(int peer, int its_slot) {
    first_peer = peer, slot = rank * NETC_BLOCK_PACKETS + its_slot;
  }
  __device__ void aim_broadcasts() {}
  __device__ void send(int tile, int message, int round, int offset, uint4 packet) {
    box(tile, message, first_peer + round * NETC_CREW / NETC_WARP)[slot + offset] = packet;
  }
  __device__ void seal(int tile) {
    __syncwarp();
    if (threadIdx.x % NETC_WARP == 0)
      netc_count_release(counters + tile * NETC_COUNTER_GAP);
  }
  __device__ void broadcast(int tile, int message, int row, float value) {
    netc_put_unit<Layer>(box(tile, message, 0) + rank * NETC_BLOCK_PACKETS, row, threadIdx.x % NETC_WARP,
                         value);
    seal(tile);
  }
  __device__ const uint4 *receive(int tile, int message, int rows) {
    const uint4 *from = box(tile, message, rank);
    while (netc_read_acquire(counters + tile * NETC_COUNTER_GAP) < parts(message + 1, rows)) {
    }
    return Layer::backward ? from : bring_in(tile, from, rows);
  }
  // Forward, several warps read each packet, so the crew brings the message into shared memory.
  __device__ const uint4 *bring_in(int tile, const uint4 *from, int rows) {
    for (int at = (int)threadIdx.x; at < Layer::blocks * NETC_BLOCK_PACKETS; at += NETC_CREW)
      netc_copy_soon(shared.inbox(tile) + at, from + at, at % NETC_WARP < 4 * rows);
    netc_finish_copies();
    netc_sync_branches();
    return shared.inbox(tile);
  }
  // The other crew passes that barrier too: racecheck misreads one of this crew alone.
  __device__ void let_in() const {
    if (!Layer::backward)
      netc_sync_branches();
  }
  // The last block to leave takes each counter back to zero.
  __device__ void close(int messages, int first_rows, int second_rows) {
    netc_sync_branches();
    int rows = threadIdx.x == 0 ? first_rows : threadIdx.x == 1 ? second_rows : 0;
    if (rows > 0)
      atomicInc(counters + threadIdx.x * NETC_COUNTER_GAP, parts(messages, rows) + Layer::blocks - 1);
  }
};

#endif
