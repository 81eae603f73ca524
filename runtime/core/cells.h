// One unit of a recurrent cell for one step, and its reverse, written once for C and CUDA. Callers pass a
// constant `cell`, so that only its own formulas remain.
#ifndef NETC_CORE_CELLS_H
#define NETC_CORE_CELLS_H

#include "scalar.h"
#include "sequence.h"

typedef struct {
  netc_real h, c;
} netc_cell_state;

// A value for each gate, in PyTorch's order, or for each sum. An LSTM's are its input, forget, candidate and
// output gates. A GRU's sums are its reset and update gates, then its candidate's terms from x and from h.
typedef struct {
  netc_real of[4];
} netc_gates;

// The sum that a gate's term from h goes to. Its term from x goes to the sum of its own number.
NETC_SCALAR int netc_cell_sum_of_product(netc_cell cell, int gate) {
  return cell == NETC_CELL_GRU && gate == 2 ? 3 : gate;
}

NETC_SCALAR netc_gates netc_cell_sums(netc_cell cell, netc_gates from_x, netc_gates from_h) {
  const netc_real *x = from_x.of, *h = from_h.of;
  netc_gates sums = {{x[0] + h[0], x[1] + h[1], x[2] + h[2], x[3] + h[3]}};
  netc_gates apart = {{sums.of[0], sums.of[1], x[2], h[2]}};
  return cell == NETC_CELL_GRU ? apart : sums;
}

// With its sums, all that a step's gradient needs of the state before it.
NETC_SCALAR netc_real netc_cell_memory(netc_cell cell, netc_cell_state state) {
  return cell == NETC_CELL_LSTM ? state.c : state.h;
}

// A step's result, and its slopes, which cost nothing where they are not used.
typedef struct {
  netc_cell_state next;
  netc_gates by_sum;   // of h; but of c for an LSTM's first three
  netc_real by_memory; // of the next memory
  netc_real h_by_c;
} netc_cell_step;

NETC_SCALAR netc_cell_step netc_lstm_step(netc_gates sums, netc_real before) {
  netc_real in = netc_sigmoid(sums.of[0]), keep = netc_sigmoid(sums.of[1]);
  netc_real fresh = netc_tanh(sums.of[2]), out = netc_sigmoid(sums.of[3]);
  netc_real c = keep * before + in * fresh, shown = netc_tanh(c);
  netc_cell_step step = {{out * shown, c},
                         {{fresh * in * (1 - in), before * keep * (1 - keep), in * (1 - fresh * fresh),
                           shown * out * (1 - out)}},
                         keep,
                         out * (1 - shown * shown)};
  return step;
}

NETC_SCALAR netc_cell_step netc_gru_step(netc_gates sums, netc_real before) {
  netc_real reset = netc_sigmoid(sums.of[0]), keep = netc_sigmoid(sums.of[1]);
  netc_real fresh = netc_tanh(sums.of[2] + reset * sums.of[3]), slope = (1 - keep) * (1 - fresh * fresh);
  netc_cell_step step = {{fresh + keep * (before - fresh), 0},
                         {{slope * sums.of[3] * reset * (1 - reset), (before - fresh) * keep * (1 - keep),
                           slope, slope * reset}},
                         keep,
                         0};
  return step;
}

NETC_SCALAR netc_cell_step netc_cell_advance(netc_cell cell, netc_gates sums, netc_real memory) {
  if (cell == NETC_CELL_LSTM)
    return netc_lstm_step(sums, memory);
  if (cell == NETC_CELL_GRU)
    return netc_gru_step(sums, memory);
  netc_real h = cell == NETC_CELL_TANH ? netc_tanh(sums.of[0]) : netc_relu(sums.of[0], 0);
  netc_real slope = cell == NETC_CELL_TANH ? 1 - h * h : h > 0 ? 1 : 0;
  netc_cell_step step = {{h, 0}, {{slope, 0, 0, 0}}, 0, 0};
  return step;
}

// Returns the sums' gradient. `gradient` is that of the state after the step, and becomes that of the state
// before it, but for what reaches h through the weights.
NETC_SCALAR netc_gates netc_cell_retreat(netc_cell cell, netc_cell_step step, netc_cell_state *gradient) {
  netc_real dh = gradient->h, dmemory = cell == NETC_CELL_LSTM ? gradient->c + dh * step.h_by_c : dh;
  const netc_real *by = step.by_sum.of;
  netc_gates dsums = {{dmemory * by[0], dmemory * by[1], dmemory * by[2], dh * by[3]}};
  gradient->h = cell == NETC_CELL_GRU ? dmemory * step.by_memory : 0;
  gradient->c = cell == NETC_CELL_LSTM ? dmemory * step.by_memory : 0;
  return dsums;
}

#endif
