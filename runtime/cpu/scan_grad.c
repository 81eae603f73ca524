// The gradient of a layer's recurrence. The h and c buffers hold the gradient of the state.
#include "../core/cells.h"
#include "scan_walk.h"

typedef struct {
  netc_walk walk;
  netc_scan_grad_tensors tensors;
} ScanGrad;

// What the cells of a patch's row work on. The sums give way to their gradients.
typedef struct {
  netc_units sums[4], memory, dy, dh, dc;
} Cells;

static void pack(const netc_walk *walk, int64_t direction, netc_range units) {
  int64_t hidden = walk->of->hidden, depth = NETC_GATES(walk->of->cell) * hidden;
  const netc_real *weights = ((const ScanGrad *)walk)->tensors.weights + direction * depth * hidden;
  netc_pack(netc_packed_weights(walk, direction) + units.first * depth, depth, units.count,
            (netc_range){0, depth}, (netc_matrix){weights + units.first, hidden, 1});
}

// Adds to dh what reaches it through the weights, in the rows that have a later step.
static void multiply(const netc_walk *walk, const netc_patch *patch, int64_t step) {
  int64_t gates = NETC_GATES(walk->of->cell), depth = gates * walk->of->hidden, count = patch->units.count;
  const netc_real *dproducts = netc_operands_of(walk, patch->direction, patch->rows.first, step, gates);
  netc_units terms[NETC_PATCH_ROWS];
  netc_multiply_block(
      &(netc_block){.a = {dproducts, walk->of->directions * depth, 1},
                    .b = netc_packed_weights(walk, patch->direction) + patch->units.first * depth,
                    .c = terms[0].of,
                    .c_row = NETC_PANEL,
                    .rows = patch->rows.count,
                    .columns = count,
                    .depth = depth});
  for (int64_t at = 0, row = patch->rows.first; at < patch->rows.count; at++, row++) {
    netc_real *dh = netc_buffer(walk, NETC_BUFFER_H) + netc_in_state(walk, patch, row);
    for (int64_t unit = 0; unit < count && netc_takes(walk, row, step + 1); unit += NETC_LANES) {
      netc_vector term = netc_lanes_at(terms[at].of + unit, count - unit);
      netc_put_lanes(dh + unit, netc_lanes_at(dh + unit, count - unit) + term, count - unit);
    }
  }
}

NETC_INLINE void retreat_cells(netc_cell cell, int64_t width, Cells *cells) {
  const int sum_count = NETC_SUMS(cell);
  for (int64_t unit = 0; unit < width; unit++) {
    netc_gates sums = {{0}};
    NETC_UNROLLED (int sum = 0; sum < sum_count; sum++)
      sums.of[sum] = cells->sums[sum].of[unit];
    netc_cell_state gradient = {cells->dh.of[unit] + cells->dy.of[unit], cells->dc.of[unit]};
    sums = netc_cell_retreat(cell, netc_cell_advance(cell, sums, cells->memory.of[unit]), &gradient);
    NETC_UNROLLED (int sum = 0; sum < sum_count; sum++)
      cells->sums[sum].of[unit] = sums.of[sum];
    cells->dh.of[unit] = gradient.h;
    cells->dc.of[unit] = gradient.c;
  }
}

static void retreat_row(const netc_walk *walk, const netc_patch *patch, int64_t row, int64_t step) {
  const netc_scan_grad_tensors *tensors = &((const ScanGrad *)walk)->tensors;
  netc_cell cell = walk->of->cell;
  int64_t gates = NETC_GATES(cell), sums = NETC_SUMS(cell), hidden = walk->of->hidden;
  int64_t frame = netc_frame_of(walk, patch->direction, row, step);
  int64_t first = patch->units.first, count = patch->units.count;
  netc_real *dh = netc_buffer(walk, NETC_BUFFER_H) + netc_in_state(walk, patch, row);
  netc_real *dc = netc_buffer(walk, NETC_BUFFER_C) + netc_in_state(walk, patch, row);
  Cells cells;
  for (int64_t sum = 0; sum < sums; sum++)
    netc_get_units(&cells.sums[sum], tensors->sums + (frame * sums + sum) * hidden + first, count);
  netc_fetch_units(&cells.memory, tensors->memory, frame * hidden + first, count);
  netc_fetch_units(&cells.dy, tensors->dy, frame * hidden + first, count);
  netc_get_units(&cells.dh, dh, count);
  netc_get_units(&cells.dc, dc, count);

  NETC_WITH_CELL(cell, retreat_cells, netc_width_of(patch->units), &cells);
  netc_put_units(dh, &cells.dh, count);
  netc_put_units(dc, &cells.dc, count);
  netc_real *operands = netc_operands_of(walk, patch->direction, row, step - 1, gates);
  for (int gate = 0; gate < gates; gate++) {
    const netc_units *dproduct = &cells.sums[netc_cell_sum_of_product(cell, gate)];
    netc_put_units(operands + gate * hidden + first, dproduct, count);
    netc_keep_units(tensors->dproducts, (frame * gates + gate) * hidden + first, dproduct, count);
    netc_keep_units(tensors->dinputs, (frame * gates + gate) * hidden + first, &cells.sums[gate], count);
  }
}

static void take_step(const netc_walk *walk, const netc_patch *patch, int64_t step) {
  const netc_scan_grad_tensors *tensors = &((const ScanGrad *)walk)->tensors;
  netc_prefetch_patch(walk, patch, step, tensors->sums, NETC_SUMS(walk->of->cell));
  netc_prefetch_patch(walk, patch, step, tensors->memory, 1);
  netc_prefetch_patch(walk, patch, step, tensors->dy, 1);
  netc_prefetch_patch(walk, patch, step, tensors->dinputs, NETC_GATES(walk->of->cell));
  netc_prefetch_patch(walk, patch, step, tensors->dproducts, NETC_GATES(walk->of->cell));
  if (step + 1 < walk->of->steps)
    multiply(walk, patch, step);
  for (int64_t row = patch->rows.first; row < patch->rows.first + patch->rows.count; row++)
    if (netc_takes(walk, row, step))
      retreat_row(walk, patch, row, step);
}

void netc_scan_grad(netc_run *run, const netc_scanning *scanning, netc_scan_grad_tensors tensors,
                    void *workspace) {
  netc_real *packed = (netc_real *)workspace + netc_scan_buffers_size(scanning);
  ScanGrad scan = {{scanning, tensors.lengths, true, workspace, packed, pack, take_step}, tensors};
  const netc_walk *walk = &scan.walk;
  netc_copy_state(walk, netc_buffer(walk, NETC_BUFFER_H), tensors.dh);
  netc_copy_state(walk, netc_buffer(walk, NETC_BUFFER_C), tensors.dc);
  for (int buffer = 0; buffer < 2 * NETC_GATES(scanning->cell); buffer++)
    netc_copy_state(walk, netc_buffer(walk, NETC_BUFFER_OPERANDS + buffer), NULL);
  netc_pack_weights(run, walk);
  netc_walk_steps(run, walk);
  netc_copy_state(walk, tensors.dh0, netc_buffer(walk, NETC_BUFFER_H));
  netc_copy_state(walk, tensors.dc0, netc_buffer(walk, NETC_BUFFER_C));
  netc_clear_padding(walk, tensors.dinputs, NETC_GATES(scanning->cell));
  netc_clear_padding(walk, tensors.dproducts, NETC_GATES(scanning->cell));
}
