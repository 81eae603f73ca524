// The sizes that the compiler and the CUDA scans must agree on.
#ifndef NETC_CUDA_SCAN_SIZES_H
#define NETC_CUDA_SCAN_SIZES_H

#include "../../core/sequence.h"

#ifndef SEND_MODE
#define SEND_MODE 1
#define BACK_MODE 0
#endif

#ifdef __CUDACC__
#define NETC_SIZE static constexpr __host__ __device__
#else
#define NETC_SIZE static inline
#endif

NETC_SIZE int64_t netc_parts(int64_t count, int64_t part) {
  return (count + part - 1) / part;
}

// Step by step, the workspace has the state, an operand and a result as wide as the gates, and then the
// product's own. This is the size of each of the first three.
NETC_SIZE size_t netc_step_buffer_bytes(const netc_scanning *scanning, size_t narrow_bytes) {
  size_t unit_bytes = narrow_bytes == 8 ? 32 : 16;
  return (size_t)netc_parts(scanning->rows * scanning->directions * scanning->hidden, 16) * 16 * unit_bytes;
}

// On chip, a team of blocks shares out a direction's weights, and serves one or two tiles of rows.
enum {
  NETC_BLOCK_UNITS = 32,
  NETC_TILE_ROWS = 8,
  NETC_HELD_FRAGMENTS = 32, // of 16 bytes, in each thread's registers; the rest are in shared memory
  NETC_LARGEST_CLUSTER = 16,
  NETC_BARRIERS_BYTES = 128,
  NETC_CHUNK_BYTES = 512, // 64 bytes for each row of a tile: what a warp multiplies at a time
  NETC_FRAGMENT_BYTES = 8 * NETC_CHUNK_BYTES,         // across a block
  NETC_HALF_SUMS_BYTES = 2 * NETC_TILE_ROWS * 33 * 16 // where the two halves of each product meet
};

typedef struct {
  netc_cell cell;
  int hidden, narrow_bytes;
  int tiles;
  bool clustered; // whether a team is a cluster, or else talks through global memory
} netc_scan_team;

// A lone block would have nobody to be a cluster with.
NETC_SIZE int netc_team_blocks(netc_scan_team team) {
  return team.hidden > NETC_BLOCK_UNITS ? (int)netc_parts(team.hidden, NETC_BLOCK_UNITS) : 2;
}

// How many chunks a block receives for a tile at each step, rounded up to two halves.
NETC_SIZE int netc_inbox_chunks(netc_scan_team team) {
  return (int)netc_parts(netc_team_blocks(team) * team.narrow_bytes / 2, 2) * 2;
}

NETC_SIZE int netc_inboxes_bytes(netc_scan_team team) {
  return (team.clustered ? 2 * team.tiles : 1) * netc_inbox_chunks(team) * NETC_CHUNK_BYTES;
}

NETC_SIZE int netc_outboxes_bytes(netc_scan_team team, bool backward) {
#if BACK_MODE == 2
  if (backward)
    return netc_inboxes_bytes(team);
#endif
  return backward ? 0 : 2 * team.tiles * team.narrow_bytes / 2 * NETC_CHUNK_BYTES;
}

NETC_SIZE int netc_team_fragments(netc_scan_team team, bool backward) {
  int gates = NETC_GATES(team.cell);
  if (backward)
    return (int)netc_parts(netc_team_blocks(team), 8) * 2 * gates * team.narrow_bytes;
  return (gates + 1) / 2 * netc_inbox_chunks(team);
}

// The inboxes, their barriers, the outboxes, two buffers in which the block's warps meet, and the fragments.
NETC_SIZE int netc_team_shared_bytes(netc_scan_team team, bool backward) {
  int spilled = netc_team_fragments(team, backward) - NETC_HELD_FRAGMENTS;
  return netc_inboxes_bytes(team) + NETC_BARRIERS_BYTES + netc_outboxes_bytes(team, backward) +
         2 * NETC_HALF_SUMS_BYTES + (spilled > 0 ? spilled : 0) * NETC_FRAGMENT_BYTES;
}

// The workspace of a team that is not a cluster: two copies of each tile's inboxes, which forward are alike.
NETC_SIZE size_t netc_team_mail_bytes(netc_scan_team team, bool backward) {
  int inboxes = 2 * team.tiles * (backward ? netc_team_blocks(team) : 1);
  return team.clustered ? 0 : (size_t)inboxes * (size_t)netc_inbox_chunks(team) * NETC_CHUNK_BYTES;
}

#endif
