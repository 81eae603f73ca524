// The CPU's scans against plain loops. tests/cpu/rules.mk also builds this file in double precision and for
// this machine's own vectors.
#include "cpu/parallel.h"
#include "cpu/scan_sizes.h"
#include "harness.h"
#include "scan_reference.h"

#include <string.h>

#define TOLERANCE (sizeof(netc_real) == sizeof(float) ? 2e-5 : 1e-8) // of the largest element

enum { THREADS = 3, RESULTS = 8 };

static double random_fraction(void) {
  static uint32_t state = 1;
  state = state * 1664525 + 1013904223;
  return (state >> 20) / 4096.0;
}

static double *random_values(int64_t count, double reach) {
  double *values = arena_allocate(test_arena, count * sizeof *values);
  for (int64_t at = 0; at < count; at++)
    values[at] = (netc_real)((2 * random_fraction() - 1) * reach);
  return values;
}

static netc_real *poisoned(int64_t count) {
  size_t bytes = count * sizeof(netc_real);
  return memset(arena_allocate(test_arena, bytes), 0xff, bytes);
}

static netc_real *as_reals(const double *values, int64_t count) {
  netc_real *reals = poisoned(count);
  for (int64_t at = 0; at < count; at++)
    reals[at] = (netc_real)values[at];
  return reals;
}

static bool is_near(const netc_real *found, const double *right, int64_t count) {
  double largest = 0;
  for (int64_t at = 0; at < count; at++)
    largest = fmax(largest, fabs(right[at]));
  bool near = true;
  for (int64_t at = 0; at < count; at++)
    near &= fabs(found[at] - right[at]) <= TOLERANCE * largest;
  return near;
}

typedef struct {
  ScanReference right;
  int64_t states, units, gates, biases; // the elements of h, y, inputs and bias_ih
} Case;

// Row 0 is whole and row 1 is empty. The padding holds NaN.
static void draw_lengths(const Case *test) {
  const ScanReference *scan = &test->right;
  int64_t steps = scan->of.steps, frame = test->gates / scan->of.rows / steps;
  for (int64_t row = 0; row < scan->of.rows; row++) {
    scan->lengths[row] =
        (int32_t)(row < 2 ? (1 - row) * steps : (int64_t)(random_fraction() * (double)(steps + 1)));
    for (int64_t at = scan->lengths[row] * frame; at < steps * frame; at++)
      scan->inputs[row * steps * frame + at] = NAN;
  }
}

static Case make_case(netc_scanning of) {
  Case test = {.right.of = of, .states = of.rows * of.directions * of.hidden};
  test.units = test.states * of.steps;
  test.gates = test.units * NETC_GATES(of.cell);
  test.biases = of.directions * NETC_GATES(of.cell) * of.hidden;
  ScanReference *scan = &test.right;
  scan->lengths = arena_allocate(test_arena, of.rows * sizeof(int32_t));
  scan->inputs = random_values(test.gates, 1), scan->dy = random_values(test.units, 1);
  scan->weights = random_values(test.biases * of.hidden, 1 / sqrt((double)of.hidden));
  scan->bias_ih = random_values(test.biases, 1), scan->bias_hh = random_values(test.biases, 1);
  scan->h0 = random_values(test.states, 1), scan->c0 = random_values(test.states, of.cell == NETC_CELL_LSTM);
  scan->dh = random_values(test.states, 1), scan->dc = random_values(test.states, of.cell == NETC_CELL_LSTM);
  scan->y = random_values(test.units, 0), scan->previous = random_values(test.units, 0);
  scan->h = random_values(test.states, 0), scan->c = random_values(test.states, 0);
  scan->dh0 = random_values(test.states, 0), scan->dc0 = random_values(test.states, 0);
  scan->dinputs = random_values(test.gates, 0), scan->dproducts = random_values(test.gates, 0);
  draw_lengths(&test);
  for (int64_t at = 0; at < of.rows * of.directions; at++)
    reference_scan(scan, at / of.directions, at % of.directions);
  return test;
}

// The results are in the order of ScanReference's.
static void run_both_ways(const Case *test, int threads, netc_real *const results[RESULTS]) {
  static _Alignas(NETC_ALIGNMENT) char scratch[THREADS * NETC_SCRATCH_BYTES];
  const ScanReference *scan = &test->right;
  netc_run run = {.threads = threads, .scratch = scratch};
  size_t bytes = netc_cpu_scan_workspace(&scan->of, sizeof(netc_real));
  void *workspace = NULL;
  CU_ASSERT_FATAL(posix_memalign(&workspace, NETC_ALIGNMENT, bytes) == 0);
  netc_scan_tensors forward = {as_reals(scan->inputs, test->gates),
                               as_reals(scan->weights, test->biases * scan->of.hidden),
                               as_reals(scan->bias_ih, test->biases),
                               as_reals(scan->bias_hh, test->biases),
                               scan->lengths,
                               as_reals(scan->h0, test->states),
                               as_reals(scan->c0, test->states),
                               results[0],
                               results[1],
                               results[2],
                               results[3],
                               poisoned(4 * test->units),
                               poisoned(test->units)};
  netc_scan(&run, &scan->of, forward, memset(workspace, 0xff, bytes));
  netc_scan_grad_tensors backward = {as_reals(scan->dy, test->units),
                                     as_reals(scan->dh, test->states),
                                     as_reals(scan->dc, test->states),
                                     forward.weights,
                                     scan->lengths,
                                     forward.sums,
                                     forward.memory,
                                     results[4],
                                     results[5],
                                     results[6],
                                     results[7]};
  netc_scan_grad(&run, &scan->of, backward, memset(workspace, 0xff, bytes));
  free(workspace);
}

static void check_scan(netc_cell cell, int64_t rows, int64_t steps, int64_t directions, int64_t hidden) {
  Case test = make_case((netc_scanning){
      .cell = cell, .rows = rows, .steps = steps, .directions = directions, .hidden = hidden});
  const ScanReference *scan = &test.right;
  const double *right[] = {scan->y,       scan->h,         scan->c,   scan->previous,
                           scan->dinputs, scan->dproducts, scan->dh0, scan->dc0};
  int64_t counts[] = {test.units, test.states, test.states, test.units,
                      test.gates, test.gates,  test.states, test.states};
  netc_real *alone[RESULTS], *shared[RESULTS];
  for (int at = 0; at < RESULTS; at++)
    alone[at] = poisoned(counts[at]), shared[at] = poisoned(counts[at]);
  run_both_ways(&test, 1, alone);
  run_both_ways(&test, THREADS, shared);
  for (int at = 0; at < RESULTS; at++) {
    CU_ASSERT(is_near(alone[at], right[at], counts[at]));
    CU_ASSERT(memcmp(alone[at], shared[at], counts[at] * sizeof(netc_real)) == 0);
  }
}

TEST(cpu_scan, every_cell_at_ragged_sizes) {
  for (netc_cell cell = NETC_CELL_LSTM; cell <= NETC_CELL_RELU; cell++) {
    check_scan(cell, 5, 4, 2, 3);
    check_scan(cell, 2, 1, 1, 1);
    check_scan(cell, 29, 3, 2, 71);
    check_scan(cell, 1, 3, 2, 71);
  }
}

TEST(cpu_scan, threads_that_share_out_the_units) {
  check_scan(NETC_CELL_LSTM, 3, 5, 1, 270);
  check_scan(NETC_CELL_GRU, 4, 3, 2, 301);
  check_scan(NETC_CELL_GRU, 2, 9, 1, 210);
}
