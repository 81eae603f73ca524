// A layer's recurrence. Its `sums` are [N, T, D, S, H].
#include "../core/cells.h"
#include "fused.h"
#include "scan_walk.h"

enum { PRODUCTS = 4 * NETC_PANEL }; // the most of a patch's row

typedef struct {
  netc_walk walk;
  netc_scan_tensors tensors;
} Scan;

// What the cells of a patch's row work on.
typedef struct {
  netc_units inputs[4], sums[4], h, c;
} Cells;

typedef struct {
  netc_units of_inputs[4], of_products[4];
} Biases;

// A panel of units has a packed matrix of its own, with the gates side by side, each in whole vectors.
static netc_real *packed_panel(const netc_walk *walk, int64_t direction, netc_range units) {
  return netc_packed_weights(walk, direction) + NETC_GATES(walk->of->cell) * units.first * walk->of->hidden;
}

static void pack(const netc_walk *walk, int64_t direction, netc_range units) {
  int64_t gates = NETC_GATES(walk->of->cell), hidden = walk->of->hidden, width = netc_width_of(units);
  for (int64_t gate = 0; gate < gates; gate++) {
    const netc_real *weights =
        ((const Scan *)walk)->tensors.weights + ((direction * gates + gate) * hidden + units.first) * hidden;
    netc_pack_transposed(packed_panel(walk, direction, units), hidden, gates * width, (netc_range){0, hidden},
                         (netc_range){gate * width, units.count}, (netc_matrix){weights, 1, hidden});
  }
}

static void multiply(const netc_walk *walk, const netc_patch *patch, int64_t step,
                     netc_real products[][PRODUCTS]) {
  const netc_scanning *of = walk->of;
  const netc_real *h = netc_operands_of(walk, patch->direction, patch->rows.first, step, 1);
  netc_multiply_block(&(netc_block){.a = {h, of->directions * of->hidden, 1},
                                    .b = packed_panel(walk, patch->direction, patch->units),
                                    .c = products[0],
                                    .c_row = PRODUCTS,
                                    .rows = patch->rows.count,
                                    .columns = NETC_GATES(of->cell) * netc_width_of(patch->units),
                                    .depth = of->hidden});
}

NETC_INLINE void advance_cells(netc_cell cell, int64_t width, Cells *restrict cells,
                               const netc_real *restrict products, const Biases *restrict biases) {
  const int gates = NETC_GATES(cell), sum_count = NETC_SUMS(cell);
  for (int64_t unit = 0; unit < width; unit++) {
    netc_gates from_x = {{0}}, from_h = {{0}};
    NETC_UNROLLED (int gate = 0; gate < gates; gate++) {
      from_x.of[gate] = cells->inputs[gate].of[unit] + biases->of_inputs[gate].of[unit];
      from_h.of[gate] = products[gate * width + unit] + biases->of_products[gate].of[unit];
    }
    netc_gates sums = netc_cell_sums(cell, from_x, from_h);
    netc_cell_state state = {cells->h.of[unit], cells->c.of[unit]};
    state = netc_cell_advance(cell, sums, netc_cell_memory(cell, state)).next;
    NETC_UNROLLED (int sum = 0; sum < sum_count; sum++)
      cells->sums[sum].of[unit] = sums.of[sum];
    cells->h.of[unit] = state.h;
    cells->c.of[unit] = state.c;
  }
}

static void advance_row(const netc_walk *walk, const netc_patch *patch, int64_t row, int64_t step,
                        const netc_real *products, const Biases *biases) {
  const netc_scan_tensors *tensors = &((const Scan *)walk)->tensors;
  netc_cell cell = walk->of->cell;
  int64_t gates = NETC_GATES(cell), sums = NETC_SUMS(cell), hidden = walk->of->hidden;
  int64_t frame = netc_frame_of(walk, patch->direction, row, step);
  int64_t first = patch->units.first, count = patch->units.count;
  netc_real *h = netc_buffer(walk, NETC_BUFFER_H) + netc_in_state(walk, patch, row);
  netc_real *c = netc_buffer(walk, NETC_BUFFER_C) + netc_in_state(walk, patch, row);
  Cells cells;
  for (int64_t gate = 0; gate < gates; gate++)
    netc_get_units(&cells.inputs[gate], tensors->inputs + (frame * gates + gate) * hidden + first, count);
  netc_get_units(&cells.h, h, count);
  netc_get_units(&cells.c, c, count);
  netc_keep_units(tensors->previous, frame * hidden + first, &cells.h, count);
  netc_keep_units(tensors->memory, frame * hidden + first, cell == NETC_CELL_LSTM ? &cells.c : &cells.h,
                  count);

  NETC_WITH_CELL(cell, advance_cells, netc_width_of(patch->units), &cells, products, biases);
  netc_put_units(h, &cells.h, count);
  netc_put_units(c, &cells.c, count);
  netc_put_units(netc_operands_of(walk, patch->direction, row, step + 1, 1) + first, &cells.h, count);
  netc_keep_units(tensors->y, frame * hidden + first, &cells.h, count);
  for (int64_t sum = 0; sum < sums; sum++)
    netc_keep_units(tensors->sums, (frame * sums + sum) * hidden + first, &cells.sums[sum], count);
}

static void prefetch_results(const netc_walk *walk, const netc_patch *patch, int64_t step) {
  const netc_scan_tensors *tensors = &((const Scan *)walk)->tensors;
  netc_prefetch_patch(walk, patch, step, tensors->sums, NETC_SUMS(walk->of->cell));
  netc_prefetch_patch(walk, patch, step, tensors->y, 1);
  netc_prefetch_patch(walk, patch, step, tensors->previous, 1);
  netc_prefetch_patch(walk, patch, step, tensors->memory, 1);
}

static void take_step(const netc_walk *walk, const netc_patch *patch, int64_t step) {
  const netc_scan_tensors *tensors = &((const Scan *)walk)->tensors;
  int64_t gates = NETC_GATES(walk->of->cell);
  _Alignas(netc_vector) netc_real products[NETC_PATCH_ROWS][PRODUCTS];
  Biases biases;
  netc_prefetch_patch(walk, patch, step, tensors->inputs, gates);
  for (int64_t gate = 0; gate < gates; gate++) {
    int64_t first = (patch->direction * gates + gate) * walk->of->hidden + patch->units.first;
    netc_get_units(&biases.of_inputs[gate], tensors->bias_ih + first, patch->units.count);
    netc_get_units(&biases.of_products[gate], tensors->bias_hh + first, patch->units.count);
  }
  prefetch_results(walk, patch, step);
  multiply(walk, patch, step, products);
  for (int64_t at = 0; at < patch->rows.count; at++)
    if (netc_takes(walk, patch->rows.first + at, step))
      advance_row(walk, patch, patch->rows.first + at, step, products[at], &biases);
}

void netc_pack_scan(netc_run *run, const netc_scanning *scanning, const netc_real *weights, netc_real *packed,
                    void *workspace) {
  (void)workspace;
  Scan scan = {{.of = scanning, .packed = packed, .pack = pack}, {.weights = weights}};
  netc_pack_weights(run, &scan.walk);
}

void netc_fused_scan(netc_run *run, const netc_scanning *scanning, netc_scan_tensors tensors, void *workspace,
                     netc_fusion fusion) {
  netc_real *packed = fusion.packed ? (netc_real *)tensors.weights
                                    : (netc_real *)workspace + netc_scan_buffers_size(scanning);
  if (!fusion.packed)
    netc_pack_scan(run, scanning, tensors.weights, packed, NULL);
  Scan scan = {{scanning, tensors.lengths, false, workspace, packed, pack, take_step}, tensors};
  const netc_walk *walk = &scan.walk;
  netc_copy_state(walk, netc_buffer(walk, NETC_BUFFER_H), tensors.h0);
  netc_copy_state(walk, netc_buffer(walk, NETC_BUFFER_C), tensors.c0);
  netc_copy_state(walk, netc_buffer(walk, NETC_BUFFER_OPERANDS), tensors.h0);
  netc_copy_state(walk, netc_buffer(walk, NETC_BUFFER_OPERANDS + 1), NULL);
  netc_walk_steps(run, walk);
  netc_copy_state(walk, tensors.h, netc_buffer(walk, NETC_BUFFER_H));
  netc_copy_state(walk, tensors.c, netc_buffer(walk, NETC_BUFFER_C));
  netc_clear_padding(walk, tensors.y, 1);
  netc_clear_padding(walk, tensors.previous, 1);
}

void netc_scan(netc_run *run, const netc_scanning *scanning, netc_scan_tensors tensors, void *workspace) {
  netc_fused_scan(run, scanning, tensors, workspace, (netc_fusion){0});
}
