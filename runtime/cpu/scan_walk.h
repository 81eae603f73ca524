// What a scan and its gradient share: where things are, and how threads walk through the steps.
#ifndef NETC_CPU_SCAN_WALK_H
#define NETC_CPU_SCAN_WALK_H

#include "parallel.h"
#include "scan_sizes.h"
#include "tile.h"

enum { NETC_PATCH_ROWS = 24 };

// Up to NETC_PATCH_ROWS rows and a panel of units, in one direction.
typedef struct {
  int64_t direction;
  netc_range rows, units;
} netc_patch;

typedef struct netc_walk netc_walk;
struct netc_walk {
  const netc_scanning *of;
  const int32_t *lengths;
  bool backward;
  netc_real *workspace, *packed;
  void (*pack)(const netc_walk *walk, int64_t direction, netc_range units);
  // Some of the patch's rows may be too short for the step. The gradient ends with step -1.
  void (*take_step)(const netc_walk *walk, const netc_patch *patch, int64_t step);
};

void netc_pack_weights(const netc_run *run, const netc_walk *walk);

// Takes every step. A step of a row starts once all its units have taken the last.
void netc_walk_steps(const netc_run *run, const netc_walk *walk);

// Copies a whole [N, D, H]. A missing source gives zeros, and a missing target gets nothing.
void netc_copy_state(const netc_walk *walk, netc_real *to, const netc_real *from);

// Zeroes what lies past each row's length in [N, T, D, blocks * H], which may be missing.
void netc_clear_padding(const netc_walk *walk, netc_real *sequence, int64_t blocks);

// Asks the cache for a patch's part of [N, T, D, blocks * H], which may be missing.
void netc_prefetch_patch(const netc_walk *walk, const netc_patch *patch, int64_t step,
                         const netc_real *sequence, int64_t blocks);

static inline int64_t netc_length_of(const netc_walk *walk, int64_t row) {
  return walk->lengths ? walk->lengths[row] : walk->of->steps;
}

static inline bool netc_takes(const netc_walk *walk, int64_t row, int64_t step) {
  return step >= 0 && step < netc_length_of(walk, row);
}

// In whole vectors, in a form that shows it to the vectoriser.
static inline int64_t netc_width_of(netc_range units) {
  return (units.count + NETC_LANES - 1) & -NETC_LANES;
}

// Where a patch's units start in a row of [N, D, H].
static inline int64_t netc_in_state(const netc_walk *walk, const netc_patch *patch, int64_t row) {
  return (row * walk->of->directions + patch->direction) * walk->of->hidden + patch->units.first;
}

// The index in [N, T, D] of a row's step.
static inline int64_t netc_frame_of(const netc_walk *walk, int64_t direction, int64_t row, int64_t step) {
  int64_t time = direction ? netc_length_of(walk, row) - 1 - step : step;
  return (row * walk->of->steps + time) * walk->of->directions + direction;
}

static inline netc_real *netc_packed_weights(const netc_walk *walk, int64_t direction) {
  return walk->packed + direction * NETC_GATES(walk->of->cell) * netc_scan_gate_size(walk->of);
}

// The buffers are each [N, D, H]. The operands of the product take them by turns, G at a time.
enum { NETC_BUFFER_H, NETC_BUFFER_C, NETC_BUFFER_OPERANDS };

static inline netc_real *netc_buffer(const netc_walk *walk, int64_t buffer) {
  return walk->workspace + buffer * netc_scan_state_size(walk->of);
}

// A row's `blocks` * H operands of the product that starts this step.
static inline netc_real *netc_operands_of(const netc_walk *walk, int64_t direction, int64_t row, int64_t step,
                                          int64_t blocks) {
  netc_real *all = netc_buffer(walk, NETC_BUFFER_OPERANDS + (step & 1) * blocks);
  return all + (row * walk->of->directions + direction) * blocks * walk->of->hidden;
}

// Calls function(cell, ...) with the cell as a constant.
#define NETC_WITH_CELL(cell, function, ...)                                                                  \
  ((cell) == NETC_CELL_LSTM   ? function(NETC_CELL_LSTM, __VA_ARGS__)                                        \
   : (cell) == NETC_CELL_GRU  ? function(NETC_CELL_GRU, __VA_ARGS__)                                         \
   : (cell) == NETC_CELL_TANH ? function(NETC_CELL_TANH, __VA_ARGS__)                                        \
                              : function(NETC_CELL_RELU, __VA_ARGS__))

// A value for each unit of a patch's row. Loops go over netc_width_of them.
typedef union {
  netc_real of[NETC_PANEL];
  netc_vector vectors[NETC_TILE_VECTORS];
} netc_units;

NETC_INLINE void netc_get_units(netc_units *to, const netc_real *from, int64_t count) {
  NETC_UNROLLED (int64_t at = 0; at < NETC_TILE_VECTORS; at++)
    to->vectors[at] = at * NETC_LANES < count ? netc_lanes_at(from + at * NETC_LANES, count - at * NETC_LANES)
                                              : netc_splat(0);
}

NETC_INLINE void netc_put_units(netc_real *to, const netc_units *from, int64_t count) {
  NETC_UNROLLED (int64_t at = 0; at < NETC_TILE_VECTORS; at++)
    if (at * NETC_LANES < count)
      netc_put_lanes(to + at * NETC_LANES, from->vectors[at], count - at * NETC_LANES);
}

// The same for a tensor that may be missing, which reads as zeros.
NETC_INLINE void netc_fetch_units(netc_units *to, const netc_real *tensor, int64_t at, int64_t count) {
  if (tensor)
    netc_get_units(to, tensor + at, count);
  else
    *to = (netc_units){{0}};
}

NETC_INLINE void netc_keep_units(netc_real *tensor, int64_t at, const netc_units *from, int64_t count) {
  if (tensor)
    netc_put_units(tensor + at, from, count);
}

#endif
