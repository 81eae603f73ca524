// A thread's share of a scan: one unit of one row in one direction. It does everything but the product with
// the recurrent weights. In `sums`, a unit's sums lie side by side.
#ifndef NETC_CUDA_SCAN_UNIT_CUH
#define NETC_CUDA_SCAN_UNIT_CUH

#include "../../core/cells.h"
#include "../loops.cuh"
#include "../warp_intrinsics.cuh"

struct netc_scan_sizes {
  int rows, steps, directions, hidden;
};

static inline netc_scan_sizes netc_sizes_of(const netc_scanning *scanning) {
  return {(int)scanning->rows, (int)scanning->steps, (int)scanning->directions, (int)scanning->hidden};
}

// Where a unit's elements are. A unit past the last row or the hidden size has none, and a length of 0.
struct netc_unit_place {
  netc_scan_sizes sizes;
  int row, direction, unit, length;
  int first_frame, stride; // in [N, T, D]
  bool exists;

  __device__ void find(netc_scan_sizes of, const int32_t *lengths, int at_row, int at_direction,
                       int at_unit) {
    sizes = of, row = at_row, direction = at_direction, unit = at_unit;
    exists = row < sizes.rows && unit < sizes.hidden;
    length = !exists ? 0 : lengths ? lengths[row] : sizes.steps;
    first_frame = frame(direction ? length - 1 : 0),
    stride = direction ? -sizes.directions : sizes.directions;
  }
  __device__ int frame(int time) const {
    return (row * sizes.steps + time) * sizes.directions + direction;
  }
  __device__ bool takes(int step) const {
    return (unsigned)step < (unsigned)length;
  }
  // In the first block of [N, T, D, blocks * H].
  __device__ int64_t in_frame(int of, int blocks) const {
    return (int64_t)of * (blocks * sizes.hidden) + unit;
  }
  __device__ int64_t at(int step, int blocks = 1) const {
    return in_frame(first_frame + step * stride, blocks);
  }
  __device__ int64_t in_padding(int time, int blocks = 1) const {
    return in_frame(frame(time), blocks);
  }
  __device__ int64_t in_state() const {
    return (int64_t)(row * sizes.directions + direction) * sizes.hidden + unit;
  }
  __device__ netc_cell_state load(const netc_real *h, const netc_real *c) const {
    return {exists && h ? h[in_state()] : 0, exists && c ? c[in_state()] : 0};
  }
  __device__ void store(netc_real *h, netc_real *c, netc_cell_state state) const {
    if (exists && h)
      h[in_state()] = state.h;
    if (exists && c)
      c[in_state()] = state.c;
  }
};

template <netc_cell cell> struct netc_forward_unit : netc_unit_place {
  static constexpr int gates = NETC_GATES(cell), sum_count = NETC_SUMS(cell);
  netc_cell_state state, before;
  netc_gates sums;
  netc_pack<netc_narrow, 1> inputs[gates] = {}; // left as they are in memory, so that nothing waits for them

  __device__ netc_gates bias(const netc_scan_tensors &tensors) const {
    netc_gates of_x = {}, of_h = {};
    NETC_UNROLLED (int gate = 0; gate < gates; gate++) {
      int at = (direction * gates + gate) * sizes.hidden + unit;
      of_x.of[gate] = unit < sizes.hidden ? tensors.bias_ih[at] : 0;
      of_h.of[gate] = unit < sizes.hidden ? tensors.bias_hh[at] : 0;
    }
    return netc_cell_sums(cell, of_x, of_h);
  }
  __device__ void fetch(const netc_scan_tensors &tensors, int step) {
    const netc_narrow *from = tensors.inputs + at(step, gates);
    if (takes(step))
      NETC_UNROLLED (int gate = 0; gate < gates; gate++)
        inputs[gate] = netc_load<1>(from + gate * sizes.hidden);
  }
  // The lanes of a warp share out the gates.
  __device__ void prefetch(const netc_scan_tensors &tensors, int step) const {
    if (takes(step))
      netc_prefetch(tensors.inputs + at(step, gates) + unit % gates * sizes.hidden);
  }
  // Uses up what was fetched, and needs nothing from the other units.
  __device__ void begin(netc_gates biases) {
    sums = biases;
    NETC_UNROLLED (int gate = 0; gate < gates; gate++)
      sums.of[gate] += inputs[gate][0];
  }
  __device__ void advance(int step, netc_gates products) {
    NETC_UNROLLED (int gate = 0; gate < gates; gate++)
      sums.of[netc_cell_sum_of_product(cell, gate)] += products.of[gate];
    before = state;
    netc_cell_state next = netc_cell_advance(cell, sums, netc_cell_memory(cell, state)).next;
    state = takes(step) ? next : state;
  }
  __device__ void record(const netc_scan_tensors &tensors, int step) const {
    if (!takes(step))
      return;
    int64_t here = at(step);
    if (tensors.y)
      netc_set(tensors.y + here, state.h);
    if (tensors.previous)
      netc_set(tensors.previous + here, before.h);
    if (!tensors.sums)
      return;
    netc_pack<netc_narrow, sum_count> kept;
    kept.fill(sums.of);
    ((netc_pack<netc_narrow, sum_count> *)tensors.sums)[here] = kept;
    if (gates > 1)
      tensors.memory[here] = netc_cell_memory(cell, before);
  }
  __device__ void pad(const netc_scan_tensors &tensors, int time) const {
    if (tensors.y)
      netc_set(tensors.y + in_padding(time), (netc_real)0);
    if (tensors.previous)
      netc_set(tensors.previous + in_padding(time), (netc_real)0);
  }
};

template <netc_cell cell> struct netc_backward_unit : netc_unit_place {
  static constexpr int gates = NETC_GATES(cell), sum_count = NETC_SUMS(cell);
  netc_cell_state gradient;
  netc_pack<netc_narrow, sum_count> sums = {};
  netc_pack<netc_narrow, 1> dy = {};
  netc_real memory = 0;

  __device__ void fetch(const netc_scan_grad_tensors &tensors, int step) {
    if (!takes(step))
      return;
    sums = netc_load<sum_count>(tensors.sums + at(step) * sum_count);
    if (gates > 1)
      memory = tensors.memory[at(step)];
    if (tensors.dy)
      dy = netc_load<1>(tensors.dy + at(step));
  }
  __device__ void prefetch(const netc_scan_grad_tensors &tensors, int step) const {
    if (!takes(step))
      return;
    netc_prefetch(tensors.sums + at(step) * sum_count);
    if (gates > 1)
      netc_prefetch(tensors.memory + at(step));
    if (tensors.dy)
      netc_prefetch(tensors.dy + at(step));
  }
  // Uses up what was fetched, and needs nothing from the other units.
  __device__ netc_cell_step replay(int step) {
    netc_gates wide = {};
    NETC_UNROLLED (int sum = 0; sum < sum_count; sum++)
      wide.of[sum] = sums[sum];
    gradient.h += takes(step) ? dy[0] : 0;
    return netc_cell_advance(cell, wide, memory);
  }
  __device__ netc_gates retreat(int step, netc_cell_step replayed) {
    return takes(step) ? netc_cell_retreat(cell, replayed, &gradient) : netc_gates{};
  }
  __device__ void write(const netc_scan_grad_tensors &tensors, int64_t first, netc_gates dsums) const {
    NETC_UNROLLED (int gate = 0; gate < gates; gate++) {
      if (tensors.dinputs)
        netc_set(tensors.dinputs + first + gate * sizes.hidden, dsums.of[gate]);
      if (cell == NETC_CELL_GRU && tensors.dproducts)
        netc_set(tensors.dproducts + first + gate * sizes.hidden,
                 dsums.of[netc_cell_sum_of_product(cell, gate)]);
    }
  }
  __device__ void record(const netc_scan_grad_tensors &tensors, int step, netc_gates dsums) const {
    if (takes(step))
      write(tensors, at(step, gates), dsums);
  }
  __device__ void pad(const netc_scan_grad_tensors &tensors, int time) const {
    write(tensors, in_padding(time, gates), netc_gates{});
  }
};

#endif
