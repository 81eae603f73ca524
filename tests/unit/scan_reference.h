// One row of a scan in one direction, and its gradient, as plain loops in double precision.
#ifndef TESTS_SCAN_REFERENCE_H
#define TESTS_SCAN_REFERENCE_H

#include <math.h>
#include <stdlib.h>

#include "core/sequence.h"

// Whole tensors, shaped as in core/sequence.h. The results start as zeros.
typedef struct {
  netc_scanning of;
  int32_t *lengths;
  double *inputs, *weights, *bias_ih, *bias_hh, *h0, *c0, *dy, *dh, *dc;
  double *y, *h, *c, *previous, *dinputs, *dproducts, *dh0, *dc0;
} ScanReference;

typedef struct {
  double h, c;
} UnitState;

static double logistic(double x) {
  return 1 / (1 + exp(-x));
}

// `terms` has a unit's four terms from x, its four from h, and its h and c.
enum { TERM_X = 0, TERM_PRODUCT = 4, TERM_H = 8, TERM_C, TERMS };

static UnitState reference_cell(netc_cell cell, const double *terms) {
  const double *x = terms + TERM_X, *p = terms + TERM_PRODUCT;
  UnitState next = {cell == NETC_CELL_TANH ? tanh(x[0] + p[0]) : fmax(x[0] + p[0], 0), 0};
  if (cell == NETC_CELL_LSTM) {
    next.c = logistic(x[1] + p[1]) * terms[TERM_C] + logistic(x[0] + p[0]) * tanh(x[2] + p[2]);
    next.h = logistic(x[3] + p[3]) * tanh(next.c);
  } else if (cell == NETC_CELL_GRU) {
    double update = logistic(x[1] + p[1]);
    next.h = (1 - update) * tanh(x[2] + logistic(x[0] + p[0]) * p[2]) + update * terms[TERM_H];
  }
  return next;
}

// The gradient of one term, by central differences.
static double reference_slope(netc_cell cell, double *terms, int term, double dh, double dc) {
  const double nudge = 1e-6, value = terms[term];
  terms[term] = value + nudge;
  UnitState above = reference_cell(cell, terms);
  terms[term] = value - nudge;
  UnitState below = reference_cell(cell, terms);
  terms[term] = value;
  return (dh * (above.h - below.h) + dc * (above.c - below.c)) / (2 * nudge);
}

static int64_t reference_frame(const ScanReference *scan, int64_t row, int64_t direction, int64_t step) {
  int64_t time = direction ? scan->lengths[row] - 1 - step : step;
  return (row * scan->of.steps + time) * scan->of.directions + direction;
}

static void reference_forward(const ScanReference *scan, int64_t row, int64_t direction, double *all_terms) {
  int64_t hidden = scan->of.hidden, gates = NETC_GATES(scan->of.cell);
  int64_t state = (row * scan->of.directions + direction) * hidden;
  double *h = scan->h + state, *c = scan->c + state;
  for (int64_t unit = 0; unit < hidden; unit++)
    h[unit] = scan->h0[state + unit], c[unit] = scan->c0[state + unit];
  for (int64_t step = 0; step < scan->lengths[row]; step++) {
    int64_t frame = reference_frame(scan, row, direction, step);
    for (int64_t at = 0; at < gates * hidden; at++) {
      int64_t line = direction * gates * hidden + at;
      double *terms = all_terms + (step * hidden + at % hidden) * TERMS, product = scan->bias_hh[line];
      for (int64_t k = 0; k < hidden; k++)
        product += scan->weights[line * hidden + k] * h[k];
      terms[TERM_X + at / hidden] = scan->inputs[frame * gates * hidden + at] + scan->bias_ih[line];
      terms[TERM_PRODUCT + at / hidden] = product;
    }
    for (int64_t unit = 0; unit < hidden; unit++) {
      double *terms = all_terms + (step * hidden + unit) * TERMS;
      scan->previous[frame * hidden + unit] = terms[TERM_H] = h[unit];
      terms[TERM_C] = c[unit];
      UnitState next = reference_cell(scan->of.cell, terms);
      scan->y[frame * hidden + unit] = h[unit] = next.h;
      c[unit] = next.c;
    }
  }
}

static void reference_backward(const ScanReference *scan, int64_t row, int64_t direction, double *all_terms) {
  netc_cell cell = scan->of.cell;
  int64_t hidden = scan->of.hidden, gates = NETC_GATES(cell);
  int64_t state = (row * scan->of.directions + direction) * hidden;
  double *dh = scan->dh0 + state, *dc = scan->dc0 + state;
  for (int64_t unit = 0; unit < hidden; unit++)
    dh[unit] = scan->dh[state + unit], dc[unit] = scan->dc[state + unit];
  for (int64_t step = scan->lengths[row] - 1; step >= 0; step--) {
    int64_t frame = reference_frame(scan, row, direction, step), first = frame * gates * hidden;
    for (int64_t unit = 0; unit < hidden; unit++) {
      double *terms = all_terms + (step * hidden + unit) * TERMS;
      double of_h = dh[unit] + scan->dy[frame * hidden + unit], of_c = dc[unit];
      for (int gate = 0; gate < gates; gate++) {
        int64_t at = first + gate * hidden + unit;
        scan->dinputs[at] = reference_slope(cell, terms, TERM_X + gate, of_h, of_c);
        scan->dproducts[at] = reference_slope(cell, terms, TERM_PRODUCT + gate, of_h, of_c);
      }
      dh[unit] = reference_slope(cell, terms, TERM_H, of_h, of_c);
      dc[unit] = reference_slope(cell, terms, TERM_C, of_h, of_c);
    }
    for (int64_t at = 0; at < gates * hidden; at++)
      for (int64_t k = 0; k < hidden; k++)
        dh[k] += scan->dproducts[first + at] * scan->weights[(direction * gates * hidden + at) * hidden + k];
  }
}

static void reference_scan(const ScanReference *scan, int64_t row, int64_t direction) {
  double *terms = (double *)calloc((size_t)(scan->of.steps * scan->of.hidden) * TERMS, sizeof *terms);
  reference_forward(scan, row, direction, terms);
  reference_backward(scan, row, direction, terms);
  free(terms);
}

#endif
