// The sizes that the compiler and the CUDA scans must agree on.
#ifndef NETC_CUDA_SCAN_SIZES_H
#define NETC_CUDA_SCAN_SIZES_H

#include "../../core/sequence.h"

#ifdef __CUDACC__
#define NETC_SIZE static constexpr __host__ __device__
#else
#define NETC_SIZE static inline
#endif

NETC_SIZE int64_t netc_parts(int64_t count, int64_t part) {
  return (count + part - 1) / part;
}

// Step by step, the products see the units padded to whole vectors, which tensor cores need.
NETC_SIZE int64_t netc_step_units(int64_t hidden) {
  return netc_parts(hidden, 8) * 8;
}

// The workspace then has the state, an operand and a result as wide as the gates, any padded weights, and the
// product's own. This is the size of each of the first three.
NETC_SIZE size_t netc_step_buffer_bytes(const netc_scanning *scanning, size_t narrow_bytes) {
  size_t unit_bytes = narrow_bytes == 8 ? 32 : 16;
  int64_t units = scanning->rows * scanning->directions * netc_step_units(scanning->hidden);
  return (size_t)netc_parts(units, 16) * 16 * unit_bytes;
}

NETC_SIZE size_t netc_padded_weights_bytes(const netc_scanning *scanning, size_t narrow_bytes) {
  int64_t units = netc_step_units(scanning->hidden);
  int64_t count =
      units > scanning->hidden ? scanning->directions * NETC_GATES(scanning->cell) * units * units : 0;
  return (size_t)netc_parts(count, 128) * 128 * narrow_bytes;
}

// On chip, a team of blocks shares out a direction's weights, and serves one or two tiles of rows.
enum {
  NETC_BLOCK_UNITS = 32,
  NETC_TILE_ROWS = 8,
  NETC_LARGEST_CLUSTER = 16,
  NETC_BARRIERS_BYTES = 128,
  NETC_CHUNK_BYTES = 512, // 64 bytes for each row of a tile: what a warp multiplies at a time
  NETC_FRAGMENT_BYTES = 8 * NETC_CHUNK_BYTES, // 16 for each thread that multiplies
  NETC_MEETING_BYTES =
      2 * NETC_TILE_ROWS * NETC_BLOCK_UNITS * 16 // where a tile passes between the products and the cells
};

// How many fragments stay in a thread's registers; most of the rest are in shared memory. On sm_90a the warps
// that multiply can take registers from the others.
enum { NETC_HELD_FRAGMENTS = 18, NETC_HELD_AFTER_TRADE = 32 };

typedef struct {
  netc_cell cell;
  int hidden, narrow_bytes;
  int tiles;
  int far;        // fragments for which there is no room on chip, and which the cache serves at each step
  bool clustered; // whether a team is a cluster, or else talks through global memory
  bool trades_registers;
  bool backward;
} netc_scan_team;

// A lone block would have nobody to be a cluster with.
NETC_SIZE int netc_team_blocks(netc_scan_team team) {
  return team.hidden > NETC_BLOCK_UNITS ? (int)netc_parts(team.hidden, NETC_BLOCK_UNITS) : 2;
}

// How many chunks a block receives for a tile at each step, rounded up to two halves.
NETC_SIZE int netc_inbox_chunks(netc_scan_team team) {
  return (int)netc_parts(netc_team_blocks(team), 2) * team.narrow_bytes;
}

NETC_SIZE int netc_inboxes_bytes(netc_scan_team team) {
  int copies = team.clustered ? 2 : team.backward ? 0 : 1;
  return copies * team.tiles * netc_inbox_chunks(team) * NETC_CHUNK_BYTES;
}

NETC_SIZE int netc_outboxes_bytes(netc_scan_team team) {
  return team.clustered && !team.backward ? team.tiles * team.narrow_bytes / 2 * NETC_CHUNK_BYTES : 0;
}

NETC_SIZE int netc_team_fragments(netc_scan_team team) {
  int gates = NETC_GATES(team.cell);
  if (team.backward)
    return (int)netc_parts(netc_team_blocks(team), 8) * 2 * gates * team.narrow_bytes;
  return (gates + 1) / 2 * netc_inbox_chunks(team);
}

NETC_SIZE int netc_held_fragments(netc_scan_team team) {
  int room = team.trades_registers ? (int)NETC_HELD_AFTER_TRADE : (int)NETC_HELD_FRAGMENTS;
  return netc_team_fragments(team) < room ? netc_team_fragments(team) : room;
}

// In this order.
NETC_SIZE int netc_team_shared_bytes(netc_scan_team team) {
  return netc_inboxes_bytes(team) + NETC_BARRIERS_BYTES + netc_outboxes_bytes(team) +
         2 * team.tiles * NETC_MEETING_BYTES +
         (netc_team_fragments(team) - netc_held_fragments(team) - team.far) * NETC_FRAGMENT_BYTES;
}

// A team that is not a cluster has two copies of each tile's inboxes, which forward are alike.
NETC_SIZE size_t netc_team_mail_bytes(netc_scan_team team) {
  int inboxes = 2 * team.tiles * (team.backward ? netc_team_blocks(team) : 1);
  return (size_t)inboxes * (size_t)netc_inbox_chunks(team) * NETC_CHUNK_BYTES;
}

// Its mail, and then each block's far fragments.
NETC_SIZE size_t netc_team_workspace_bytes(netc_scan_team team) {
  return netc_team_mail_bytes(team) + (size_t)(netc_team_blocks(team) * team.far) * NETC_FRAGMENT_BYTES;
}

#endif
