// The CPU's products, convolutions and scatter against plain loops. tests/cpu/rules.mk also builds this file
// in double precision and for this machine's own vectors.
#include "cpu/fused.h"
#include "cpu/parallel.h"
#include "cpu/windows.h"
#include "cpu/workspace.h"
#include "harness.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TOLERANCE (sizeof(netc_real) == sizeof(float) ? 2e-5 : 1e-13) // of the largest element

enum { THREADS = 5 };

static uint32_t random_state = 1;

static int64_t random_between(int64_t low, int64_t high) {
  random_state = random_state * 1664525 + 1013904223;
  return low + (random_state >> 8) % (high - low + 1);
}

// Allocated on its own, so that the address sanitizer sees its ends.
static netc_real *random_reals(int64_t count) {
  netc_real *reals = calloc(count, sizeof *reals);
  for (int64_t at = 0; at < count; at++)
    reals[at] = (netc_real)random_between(-1000, 1000) / 1000;
  return reals;
}

static void *poisoned(size_t bytes) {
  void *memory = NULL;
  CU_ASSERT_FATAL(posix_memalign(&memory, NETC_ALIGNMENT, bytes) == 0);
  return memset(memory, 0xff, bytes);
}

typedef struct {
  void (*call)(netc_run *, const void *, const netc_real *, const void *, netc_real *, void *);
  const void *descriptor;
  const netc_real *first;
  const void *second;
  size_t workspace_bytes;
} Call;

#define ADAPT(name)                                                                                          \
  static void name(netc_run *run, const void *descriptor, const netc_real *first, const void *second,        \
                   netc_real *result, void *workspace) {                                                     \
    netc_##name(run, descriptor, first, second, result, workspace);                                          \
  }
ADAPT(matmul)
ADAPT(conv)
ADAPT(conv_grad_data)
ADAPT(conv_grad_filter)
ADAPT(scatter)

// The fused forms have an epilogue that adds 1, which is then taken off again.
typedef struct {
  netc_real *result;
  int64_t columns;
} Result;

static void add_one(const void *context, netc_range rows, netc_range columns) {
  const Result *result = context;
  for (int64_t row = rows.first; row < netc_end(rows); row++)
    for (int64_t column = columns.first; column < netc_end(columns); column++)
      result->result[row * result->columns + column] += 1;
}

static void take_one(netc_real *result, int64_t count) {
  for (int64_t at = 0; at < count; at++)
    result[at] -= 1;
}

static void fused_matmul(netc_run *run, const void *descriptor, const netc_real *a, const void *b,
                         netc_real *c, void *workspace) {
  const netc_product *product = descriptor;
  netc_real *packed = poisoned(netc_packed_matmul_count(product) * sizeof *packed);
  netc_pack_matmul(run, product, b, packed, NULL);
  netc_fused_matmul(run, product, a, packed, c, workspace,
                    (netc_fusion){.packed = true, .epilogue = {add_one, &(Result){c, product->n}}});
  take_one(c, product->batches * product->m * product->n);
  free(packed);
}

static void fused_conv(netc_run *run, const void *descriptor, const netc_real *x, const void *w, netc_real *y,
                       void *workspace) {
  const netc_convolution *shape = descriptor;
  netc_real *packed = poisoned(netc_packed_conv_count(shape) * sizeof *packed);
  netc_pack_conv(run, shape, w, packed, NULL);
  netc_fused_conv(run, shape, x, packed, y, workspace,
                  (netc_fusion){.packed = true, .epilogue = {add_one, &(Result){y, shape->filters}}});
  take_one(y, shape->rows * netc_volume(shape->out) * shape->filters);
  free(packed);
}

static void fused_grad_data(netc_run *run, const void *descriptor, const netc_real *dy, const void *w,
                            netc_real *dx, void *workspace) {
  const netc_convolution *shape = descriptor;
  netc_fused_conv_grad_data(run, shape, dy, w, dx, workspace,
                            (netc_fusion){.epilogue = {add_one, &(Result){dx, shape->channels}}});
  take_one(dx, shape->rows * netc_volume(shape->in) * shape->channels);
}

static bool is_same(double a, double b) {
  return a == b || (isnan(a) && isnan(b));
}

// Whether the call gives the right result, with the same bits on one thread and on several.
static bool gives(Call call, const double *right, int64_t count) {
  static _Alignas(NETC_ALIGNMENT) char scratch[THREADS * NETC_SCRATCH_BYTES];
  netc_real *results[2];
  for (int turn = 0; turn < 2; turn++) {
    netc_run run = {.threads = turn ? THREADS : 1, .scratch = scratch};
    void *workspace = poisoned(call.workspace_bytes);
    results[turn] = poisoned(count * sizeof(netc_real));
    call.call(&run, call.descriptor, call.first, call.second, results[turn], workspace);
    free(workspace);
  }
  double largest = 0.1;
  for (int64_t at = 0; at < count; at++)
    largest = isfinite(right[at]) ? fmax(largest, fabs(right[at])) : largest;
  bool good = true;
  for (int64_t at = 0; at < count; at++)
    good &= is_same(results[0][at], results[1][at]) &&
            (is_same(results[0][at], right[at]) || fabs(results[0][at] - right[at]) <= TOLERANCE * largest);
  free(results[0]);
  free(results[1]);
  return good;
}

static double *zeros(int64_t count) {
  return arena_allocate(test_arena, count * sizeof(double));
}

// Row-major or column-major, with a gap between lines, and sometimes one matrix for the whole batch.
static netc_strides random_strides(int64_t rows, int64_t columns, bool transposed) {
  int64_t gap = random_between(0, 1) * 3, batch = random_between(0, 3) ? (rows + gap) * (columns + gap) : 0;
  return transposed ? (netc_strides){batch, 1, rows + gap} : (netc_strides){batch, columns + gap, 1};
}

static int64_t element(netc_strides strides, int64_t batch, int64_t row, int64_t column) {
  return batch * strides.batch + row * strides.row + column * strides.column;
}

static void check_matmul(int64_t batches, int64_t m, int64_t n, int64_t k, int layout) {
  netc_product product = {
      batches, m, n, k, random_strides(m, k, layout & 1), random_strides(k, n, layout & 2), 0};
  netc_real *a = random_reals(element(product.a, batches - 1, m - 1, k - 1) + 1);
  netc_real *b = random_reals(element(product.b, batches - 1, k - 1, n - 1) + 1);
  double *c = zeros(batches * m * n);
  for (int64_t at = 0; at < batches * m * n; at++) {
    const netc_real *row = a + element(product.a, at / n / m, at / n % m, 0);
    const netc_real *column = b + element(product.b, at / n / m, 0, at % n);
    for (int64_t step = 0; step < k; step++)
      c[at] += (double)row[step * product.a.column] * column[step * product.b.row];
  }
  Call call = {matmul, &product, a, b, netc_matmul_workspace(&product, sizeof(netc_real))};
  CU_ASSERT(gives(call, c, batches * m * n));
  call.call = fused_matmul;
  CU_ASSERT(gives(call, c, batches * m * n));
  free(a);
  free(b);
}

TEST(cpu_library, matmul_at_every_edge_of_a_tile) {
  for (int turn = 0; turn < 300; turn++)
    check_matmul(random_between(1, 2), random_between(1, 14), random_between(1, 70), random_between(1, 20),
                 turn);
}

TEST(cpu_library, matmul_in_several_blocks) {
  for (int layout = 0; layout < 4; layout++) {
    check_matmul(1, 61, 275, 601, layout);
    for (int64_t columns = 67 + layout; columns < 540; columns += 15)
      check_matmul(1, 1, columns, 33, layout);
    check_matmul(2, 801, 19, 23, layout);
    check_matmul(2, 7, 19, 3500, layout);
  }
}

// The input pixel that a tap of an output pixel reads, or -1.
static int64_t pixel_under(const netc_convolution *conv, int64_t pixel, int64_t tap) {
  int64_t index = 0, scale = 1;
  for (int axis = 2; axis >= 0; axis--) {
    int64_t at = pixel % conv->out[axis] * conv->stride[axis] - conv->pad[axis] +
                 tap % conv->kernel[axis] * conv->dilation[axis];
    if (at < 0 || at >= conv->in[axis])
      return -1;
    index += at * scale;
    scale *= conv->in[axis];
    pixel /= conv->out[axis];
    tap /= conv->kernel[axis];
  }
  return index + pixel * scale;
}

typedef struct {
  netc_real *x, *w, *dy;
  double *y, *dx, *dw;
} Tensors;

static void convolve_plainly(const netc_convolution *conv, Tensors t) {
  int64_t taps = netc_volume(conv->kernel), channels = conv->channels / conv->groups;
  for (int64_t pixel = 0; pixel < conv->rows * netc_volume(conv->out); pixel++)
    for (int64_t tap = 0; tap < taps; tap++) {
      int64_t source = pixel_under(conv, pixel, tap),
              set = conv->per_row ? pixel / netc_volume(conv->out) : 0;
      for (int64_t filter = 0; source >= 0 && filter < conv->filters; filter++) {
        int64_t x = source * conv->channels + filter / (conv->filters / conv->groups) * channels;
        int64_t w = ((set * conv->filters + filter) * taps + tap) * channels,
                y = pixel * conv->filters + filter;
        for (int64_t channel = 0; channel < channels; channel++, x++, w++) {
          t.y[y] += (double)t.x[x] * t.w[w];
          t.dx[x] += (double)t.dy[y] * t.w[w];
          t.dw[w] += (double)t.dy[y] * t.x[x];
        }
      }
    }
}

// Unless `odd` is 0, it is put in a corner of x, and in the middle of dy.
static void check_conv_with(netc_convolution shape, netc_real odd) {
  int64_t xs = shape.rows * netc_volume(shape.in) * shape.channels;
  int64_t ys = shape.rows * netc_volume(shape.out) * shape.filters;
  int64_t ws = netc_filter_sets(&shape) * netc_filter_size(&shape);
  Tensors t = {random_reals(xs), random_reals(ws), random_reals(ys), zeros(ys), zeros(xs), zeros(ws)};
  if (odd != 0)
    t.x[1] = t.dy[ys / 2 + (3 * shape.out[2] + 3) * shape.filters] = odd;
  convolve_plainly(&shape, t);
  size_t real = sizeof(netc_real);
  for (int fused = 0; fused < 2; fused++) {
    Call forward = {fused ? fused_conv : conv, &shape, t.x, t.w, netc_conv_workspace(&shape, real)};
    Call backward = {fused ? fused_grad_data : conv_grad_data, &shape, t.dy, t.w,
                     netc_conv_grad_data_workspace(&shape, real)};
    CU_ASSERT(gives(forward, t.y, ys));
    CU_ASSERT(gives(backward, t.dx, xs));
  }
  CU_ASSERT(gives((Call){conv_grad_filter, &shape, t.x, t.dy, netc_conv_grad_filter_workspace(&shape, real)},
                  t.dw, ws));
  free(t.x);
  free(t.w);
  free(t.dy);
}

static void check_conv(netc_convolution shape) {
  check_conv_with(shape, 0);
}

// The padding after an axis is whatever its sizes leave, and may be none, much, or a cut.
TEST(cpu_library, convolutions_of_any_geometry) {
  for (int turn = 0; turn < 400; turn++) {
    int64_t groups = turn % 2 ? 1 : random_between(1, 3);
    netc_convolution shape = {.rows = random_between(1, 3),
                              .channels = groups * random_between(1, turn % 4 == 1 ? 20 : 4),
                              .filters = groups * random_between(1, turn % 5 ? 4 : 20),
                              .groups = groups,
                              .per_row = turn % 7 == 0};
    if (turn % 8 == 2)
      shape.channels = shape.filters = shape.groups = random_between(2, 40);
    for (int axis = 0; axis < 3; axis++) {
      bool used = axis >= turn % 3;
      shape.in[axis] = used ? random_between(1, axis == 2 ? 30 : 6) : 1;
      shape.out[axis] = used ? random_between(1, axis == 2 ? 16 : 4) : 1;
      shape.kernel[axis] = used ? random_between(1, 4) : 1;
      shape.stride[axis] = used ? random_between(1, 4) : 1;
      shape.dilation[axis] = used ? random_between(1, 3) : 1;
      shape.pad[axis] = used ? random_between(0, 3) : 0;
    }
    check_conv(shape);
  }
}

static netc_convolution square_conv(int64_t rows, int64_t size, int64_t channels, int64_t filters,
                                    int64_t kernel, int64_t stride, int64_t pad) {
  netc_convolution shape = {rows,
                            channels,
                            filters,
                            1,
                            {1, size, size + 1},
                            {1},
                            {1, kernel, kernel},
                            {1, stride, stride},
                            {0, pad, pad},
                            {1, 1, 1},
                            false,
                            0};
  for (int axis = 1; axis < 3; axis++)
    shape.out[axis] = (shape.in[axis] + 2 * pad - kernel) / stride + 1;
  return shape;
}

TEST(cpu_library, convolutions_in_several_blocks) {
  check_conv(square_conv(3, 28, 1, 32, 3, 1, 1));
  check_conv(square_conv(1, 6, 150, 140, 3, 2, 1));
  check_conv(square_conv(2, 5, 400, 9, 1, 2, 0));
  check_conv(square_conv(1, 20, 3, 17, 7, 2, 3));
  netc_convolution many_runs = square_conv(1, 12, 2, 2, 9, 1, 4);
  many_runs.groups = 2;
  check_conv(many_runs);
  many_runs.channels = many_runs.filters = many_runs.groups = 3;
  check_conv(many_runs);
  netc_convolution pointwise = square_conv(3, 4, 530, 70, 1, 1, 0),
                   depthwise = square_conv(2, 30, 70, 70, 3, 1, 1);
  check_conv(pointwise);
  pointwise.per_row = true;
  check_conv(pointwise);
  depthwise.groups = 70;
  check_conv(depthwise);
}

TEST(cpu_library, winograd_convolutions) {
  for (int turn = 0; turn < 40; turn++) {
    netc_convolution shape = square_conv(random_between(1, 3), random_between(5, 14), random_between(12, 35),
                                         random_between(1, 35), 3, 1, random_between(0, 3));
    shape.per_row = turn % 4 == 0;
    check_conv(shape);
  }
  check_conv(square_conv(1, 7, 150, 70, 3, 1, 1));
  check_conv(square_conv(26, 5, 70, 133, 3, 1, 1));
  check_conv(square_conv(3, 33, 17, 13, 3, 1, 1));
}

TEST(cpu_library, winograd_keeps_nan_and_infinity_to_their_own_results) {
  netc_convolution shape = square_conv(2, 13, 20, 70, 3, 1, 1);
  check_conv_with(shape, NAN);
  check_conv_with(shape, INFINITY);
  shape.per_row = true;
  check_conv_with(shape, -INFINITY);
}

TEST(cpu_library, thin_convolutions) {
  int thin = 0;
  for (int turn = 0; turn < 12; turn++) {
    int64_t few = turn % 3 ? random_between(1, 5) : 18, many = random_between(8, 11);
    netc_convolution shape =
        square_conv(2, random_between(38, 41), turn % 2 ? few : many, turn % 2 ? many : few,
                    random_between(4, 5), turn % 6 == 5 ? 2 : 1, random_between(0, 5));
    shape.per_row = turn % 4 == 0;
    shape.dilation[2] = turn % 5 ? 1 : 2;
    netc_convolution reversed = netc_reversed_convolution(&shape);
    thin += netc_is_thin(turn % 2 ? &reversed : &shape);
    check_conv(shape);
  }
  CU_ASSERT(thin >= 6);
}

TEST(cpu_library, scatter_sums_repeated_indices) {
  for (int turn = 0; turn < 4; turn++) {
    netc_scattering shape = {2, 90, 7, turn < 2 ? 1 : 150, turn % 2, 0};
    int64_t count = shape.outer * shape.count * shape.inner, sums = shape.outer * shape.size * shape.inner;
    netc_real *values = random_reals(count);
    int32_t *index = arena_allocate(test_arena, count * sizeof *index);
    double *right = zeros(sums);
    for (int64_t at = 0; at < count; at++) {
      index[at] = (int32_t)random_between(0, shape.size - 2);
      int64_t row =
          at / shape.inner / shape.count * shape.size + index[shape.shared_index ? at / shape.inner : at];
      right[row * shape.inner + at % shape.inner] += values[at];
    }
    CU_ASSERT(gives((Call){scatter, &shape, values, index, 0}, right, sums));
    free(values);
  }
}
