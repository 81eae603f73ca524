// What is known of an on-chip scan when it is compiled.
#ifndef NETC_CUDA_SCAN_LAYER_CUH
#define NETC_CUDA_SCAN_LAYER_CUH

#include "../loops.cuh"
#include "../warp_intrinsics.cuh"
#include "sizes.h"

enum {
  NETC_CREW = NETC_TILE_ROWS * NETC_WARP, // a block has two: one multiplies, and one runs the cells
  NETC_PACKET = sizeof(uint4) / sizeof(netc_narrow), // the numbers in 16 bytes
  NETC_BLOCK_CHUNKS = sizeof(netc_narrow) / 2,       // those that a block's units fill
  NETC_BLOCK_PACKETS = NETC_BLOCK_CHUNKS * NETC_WARP,
  NETC_PREFETCH_STEPS = 8
};

#if defined(NETC_EXACT_CAPABILITY) && NETC_COMPUTE_CAPABILITY == 90
#define NETC_TRADES_REGISTERS true
#else
#define NETC_TRADES_REGISTERS false
#endif

// How numbers meet the tensor cores.
enum netc_encoding {
  NETC_AS_STORED,
  NETC_ROUNDED_TF32,
  NETC_HALVES,    // single precision as the sum of two f16, once scaled: three products, and no other work
  NETC_SPLIT_TF32 // or of two tf32, which is slower, for a state that has no bound to be scaled by
};

#if defined(NETC_MIXED)
#define NETC_ENCODING(bounded) NETC_AS_STORED
#elif defined(NETC_TF32)
#define NETC_ENCODING(bounded) NETC_ROUNDED_TF32
#else
#define NETC_ENCODING(bounded) ((bounded) ? NETC_HALVES : NETC_SPLIT_TF32)
#endif

template <netc_cell its_cell, int its_hidden, int its_tiles, bool its_clustered, int its_far,
          bool its_backward>
struct netc_scan_layer {
  static constexpr netc_cell cell = its_cell;
  static constexpr int hidden = its_hidden, tiles = its_tiles, far = its_far, gates = NETC_GATES(cell);
  static constexpr bool clustered = its_clustered, backward = its_backward;
  static constexpr netc_scan_team team = {cell, hidden,    (int)sizeof(netc_narrow), tiles,
                                          far,  clustered, NETC_TRADES_REGISTERS,    backward};
  static constexpr netc_encoding encoding = NETC_ENCODING(backward || cell != NETC_CELL_RELU);
  static constexpr int blocks = netc_team_blocks(team), fragments = netc_team_fragments(team),
                       held = netc_held_fragments(team);
  static constexpr int inbox_packets = netc_inbox_chunks(team) * NETC_WARP;
  static constexpr int inboxes_bytes = netc_inboxes_bytes(team), outboxes_bytes = netc_outboxes_bytes(team);
  static constexpr int shared_bytes = netc_team_shared_bytes(team);
  static constexpr size_t mail_bytes = netc_team_mail_bytes(team);
  static constexpr size_t workspace_bytes = netc_team_workspace_bytes(team);
};

// The parts of a block's shared memory.
template <class Layer> struct netc_scan_shared {
  char *start = netc_kept_shared(netc_dynamic_shared());

  __device__ uint4 *inbox(int box) const {
    return (uint4 *)start + box * Layer::inbox_packets;
  }
  __device__ uint64_t *barrier(int box) const {
    return (uint64_t *)(start + Layer::inboxes_bytes) + box;
  }
  __device__ uint4 *outbox(int tile) const {
    return (uint4 *)((char *)barrier(0) + NETC_BARRIERS_BYTES) + tile * NETC_BLOCK_PACKETS;
  }
  // A tile has two, which its messages use by turns.
  __device__ char *meeting(int tile, int message) const {
    return (char *)outbox(0) + Layer::outboxes_bytes + (2 * tile + (message & 1)) * NETC_MEETING_BYTES;
  }
  __device__ uint4 *fragments() const {
    return (uint4 *)meeting(Layer::tiles, 0);
  }
};

// The teams of one launch.
struct netc_muster {
  int first_team, team_rows, tile_rows; // the second tile has the rest of the team's
  char *workspace;                      // for teams that are not clusters
  unsigned *counters;                   // likewise
};

#endif
