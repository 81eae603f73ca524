// The scan for any size and precision: each step is a product for all rows and directions, then the cells.
#include "../start.cuh"
#include "sizes.h"
#include "unit.cuh"

namespace {

// The operand and the result are [D, N, blocks of padded units], and the states [N, D, H].
struct Buffers {
  netc_cell_state *states;
  netc_narrow *operand, *result, *padded_weights;
  void *rest;
};

Buffers divide_workspace(const netc_scanning *scanning, void *workspace) {
  size_t bytes = netc_step_buffer_bytes(scanning, sizeof(netc_narrow));
  char *at = (char *)workspace;
  return {(netc_cell_state *)at, (netc_narrow *)(at + bytes), (netc_narrow *)(at + 2 * bytes),
          (netc_narrow *)(at + 3 * bytes),
          at + 3 * bytes + netc_padded_weights_bytes(scanning, sizeof(netc_narrow))};
}

// A block takes one padded unit of one gate in one direction.
__global__ void pad_weights(int hidden, const netc_narrow *weights, netc_narrow *padded) {
  netc_follow_previous();
  const int64_t units = netc_step_units(hidden), unit = blockIdx.x;
  const netc_narrow *from = weights + ((int64_t)blockIdx.y * hidden + unit) * hidden;
  for (int column = (int)threadIdx.x; column < units; column += NETC_THREADS)
    padded[(blockIdx.y * units + unit) * units + column] =
        unit < hidden && column < hidden ? from[column] : netc_narrow{};
}

template <class Unit> __device__ Unit find_unit(netc_scan_sizes sizes, const int32_t *lengths) {
  int64_t index = (int64_t)blockIdx.x * NETC_THREADS + threadIdx.x;
  int64_t units = netc_step_units(sizes.hidden);
  Unit unit;
  unit.find(sizes, lengths, (int)(index / units), (int)blockIdx.y, (int)(index % units));
  return unit;
}

__device__ int64_t in_product(const netc_unit_place &place, int blocks, int block) {
  int64_t row = (int64_t)place.direction * place.sizes.rows + place.row;
  return (row * blocks + block) * netc_step_units(place.sizes.hidden) + place.unit;
}

__device__ void clear_padding(const netc_unit_place &place, int blocks, netc_narrow *operand) {
  for (int block = 0; block < blocks && place.row < place.sizes.rows; block++)
    operand[in_product(place, blocks, block)] = {};
}

// Step -1 only brings in the first state.
template <netc_cell cell>
__global__ void advance_cells(netc_scan_sizes sizes, netc_scan_tensors tensors, Buffers buffers, int step) {
  netc_follow_previous();
  auto unit = find_unit<netc_forward_unit<cell>>(sizes, tensors.lengths);
  if (!unit.exists)
    return clear_padding(unit, 1, buffers.operand);
  unit.state = step < 0 ? unit.load(tensors.h0, tensors.c0) : buffers.states[unit.in_state()];
  if (unit.takes(step)) {
    netc_gates products = {};
    for (int gate = 0; gate < unit.gates; gate++)
      products.of[gate] = netc_get(buffers.result + in_product(unit, unit.gates, gate));
    unit.fetch(tensors, step);
    unit.begin(unit.bias(tensors));
    unit.advance(step, products);
    unit.record(tensors, step);
  } else if (step >= 0) {
    unit.pad(tensors, step);
  }
  buffers.states[unit.in_state()] = unit.state;
  netc_set(buffers.operand + in_product(unit, 1, 0), unit.state.h);
  if (step == sizes.steps - 1)
    unit.store(tensors.h, tensors.c, unit.state);
}

// Step -1 only gives the first state its gradient.
template <netc_cell cell>
__global__ void retreat_cells(netc_scan_sizes sizes, netc_scan_grad_tensors tensors, Buffers buffers,
                              int step) {
  netc_follow_previous();
  auto unit = find_unit<netc_backward_unit<cell>>(sizes, tensors.lengths);
  if (!unit.exists)
    return clear_padding(unit, unit.gates, buffers.operand);
  if (step == sizes.steps - 1) {
    unit.gradient = unit.load(tensors.dh, tensors.dc);
  } else {
    unit.gradient = buffers.states[unit.in_state()];
    unit.gradient.h += netc_get(buffers.result + in_product(unit, 1, 0));
  }
  if (step < 0)
    return unit.store(tensors.dh0, tensors.dc0, unit.gradient);
  unit.fetch(tensors, step);
  netc_gates dsums = unit.retreat(step, unit.replay(step));
  unit.record(tensors, step, dsums);
  if (!unit.takes(step))
    unit.pad(tensors, step);
  buffers.states[unit.in_state()] = unit.gradient;
  for (int gate = 0; gate < unit.gates; gate++)
    netc_set(buffers.operand + in_product(unit, unit.gates, gate),
             dsums.of[netc_cell_sum_of_product(cell, gate)]);
}

// Runs the cells at steps + 1 values from `first` on, with a product between each two.
template <class Tensors>
void alternate(netc_run *run, const netc_scanning *scanning, Tensors tensors, void *workspace,
               void (*cells)(netc_scan_sizes, Tensors, Buffers, int), int first, int change) {
  netc_scan_sizes sizes = netc_sizes_of(scanning);
  Buffers buffers = divide_workspace(scanning, workspace);
  const unsigned units = (unsigned)netc_step_units(sizes.hidden), directions = (unsigned)sizes.directions;
  if (units > scanning->hidden) {
    netc_start(run, pad_weights, {{units, directions * NETC_GATES(scanning->cell), 1}, NETC_THREADS},
               sizes.hidden, tensors.weights, buffers.padded_weights);
    tensors.weights = buffers.padded_weights;
  }
  const netc_geometry geometry = {{(unsigned)netc_parts(scanning->rows * units, NETC_THREADS), directions, 1},
                                  NETC_THREADS};
  for (int turn = 0; turn <= sizes.steps; turn++) {
    if (turn > 0)
      netc_matmul(run, &scanning->step, buffers.operand, tensors.weights, buffers.result, buffers.rest);
    netc_start(run, cells, geometry, sizes, tensors, buffers, first + turn * change);
  }
}

} // namespace

#define NETC_FOR_EACH_CELL(kernel)                                                                           \
  { kernel<NETC_CELL_LSTM>, kernel<NETC_CELL_GRU>, kernel<NETC_CELL_TANH>, kernel<NETC_CELL_RELU> }

void netc_scan(netc_run *run, const netc_scanning *scanning, netc_scan_tensors tensors, void *workspace) {
  void (*const kernels[])(netc_scan_sizes, netc_scan_tensors, Buffers, int) =
      NETC_FOR_EACH_CELL(advance_cells);
  alternate(run, scanning, tensors, workspace, kernels[scanning->cell], -1, 1);
}

void netc_scan_grad(netc_run *run, const netc_scanning *scanning, netc_scan_grad_tensors tensors,
                    void *workspace) {
  void (*const kernels[])(netc_scan_sizes, netc_scan_grad_tensors, Buffers, int) =
      NETC_FOR_EACH_CELL(retreat_cells);
  alternate(run, scanning, tensors, workspace, kernels[scanning->cell], (int)scanning->steps - 1, -1);
}
