// Pooling and upsampling.
#include <inttypes.h>
#include <math.h>

#include "front/builtins.h"
#include "graph/compose.h"

// The windows along one axis.
typedef struct {
  int64_t size, kernel, stride, pad, dilation, count;
  int64_t reach; // from a window's first cell to its last
} Windows;

static Windows read_windows(const Call *call, Node *x, int axis) {
  Windows windows = {.size = x->shape.dims[axis]};
  windows.kernel = per_axis_argument(call, "kernel", x, 1).at[axis - 2];
  windows.stride =
      is_given(call, "stride") ? per_axis_argument(call, "stride", x, 1).at[axis - 2] : windows.kernel;
  windows.pad = per_axis_argument(call, "pad", x, 0).at[axis - 2];
  windows.dilation = per_axis_argument(call, "dilation", x, 1).at[axis - 2];
  windows.reach = (windows.kernel - 1) * windows.dilation + 1;
  if (2 * windows.pad > windows.kernel)
    fail_argument(call, "pad", "at most half the kernel");
  int64_t room =
      windows.size + 2 * windows.pad - windows.reach + (bool_argument(call, "ceil") ? windows.stride - 1 : 0);
  if (room < 0)
    fail_call(call, "the kernel spans %" PRId64 " cells, but axis %d of %s has only %" PRId64 "%s",
              windows.reach, axis, describe_tensor(call, x), windows.size + 2 * windows.pad,
              windows.pad ? " with its padding" : "");
  // No window starts beyond the last real cell.
  windows.count = min64(room / windows.stride + 1, ceil_div(windows.size + windows.pad, windows.stride));
  return windows;
}

// Padding counts in an average, but not what `ceil` lets the last window overhang beyond it.
static Node *correct_last_average(Graph *graph, Node *y, int axis, Windows windows) {
  int64_t covered =
      ceil_div(windows.size + 2 * windows.pad - (windows.count - 1) * windows.stride, windows.dilation);
  if (covered >= windows.kernel)
    return y;
  Node *is_last =
      build_with_number(graph, OP_EQ, build_iota(graph, y->shape, axis), (double)(windows.count - 1));
  return build_where(graph, is_last,
                     build_with_number(graph, OP_MUL, y, (double)windows.kernel / (double)covered), y);
}

static Value run_pool(const Call *call) {
  Graph *graph = call->graph;
  Node *x = image_argument(call, "x"), *cells = x;
  bool is_max = call->builtin->op == OP_MAX_FIRST;
  int rank = x->shape.rank;
  for (int axis = 2; axis < rank; axis++) {
    Windows windows = read_windows(call, x, axis);
    cells = build_window(graph, cells, axis, -windows.pad, windows.stride, windows.count, windows.reach,
                         is_max ? -INFINITY : 0);
    checked_shape(call->tracer, call->span, cells->shape);
    if (windows.dilation > 1)
      cells = build_slice(graph, cells, cells->shape.rank - 1, 0, windows.dilation, windows.kernel);
  }
  Axes within = ALL_AXES(cells->shape.rank) & ~ALL_AXES(rank);
  Node *y = is_max ? build_reduce(graph, OP_MAX_FIRST, cells, within) : build_average(graph, cells, within);
  y = build_reshape(graph, y, shape_without(y->shape, within));
  for (int axis = 2; axis < rank && !is_max; axis++)
    y = correct_last_average(graph, y, axis, read_windows(call, x, axis));
  return tensor_value(y);
}

// Gives each cell `scale` copies, along a new axis after its own.
static Node *repeat_cells(Graph *graph, Node *x, int axis, int64_t scale) {
  return build_broadcast(graph, build_reshape(graph, x, shape_insert(x->shape, axis + 1, 1)),
                         shape_insert(x->shape, axis + 1, scale));
}

static double *make_table(const Call *call, int64_t count) {
  spend(call->tracer, call->span, count);
  return NEW_ARRAY(call->arena, double, count);
}

static Node *table_along(const Call *call, const double *elements, int64_t count, int axis, int rank) {
  return build_along(call->graph, build_table(call->graph, TYPE_FLOAT, SHAPE(count), elements), axis, rank);
}

// At a whole scale, each cell's copies lean towards the cell before it, then towards the one after it.
static Node *blend_neighbours(const Call *call, Node *x, int axis, int64_t scale) {
  Graph *graph = call->graph;
  Node *bordered = build_border(graph, x, axis, 1, 1, false), *sum = NULL;
  double *shares = make_table(call, scale);
  for (int side = -1; side <= 1; side++) {
    for (int64_t copy = 0; copy < scale; copy++)
      shares[copy] = fmax(1 - fabs(((double)copy + 0.5) / (double)scale - 0.5 - side), 0);
    Node *cells = repeat_cells(graph, build_slice(graph, bordered, axis, side + 1, 1, x->shape.dims[axis]),
                               axis, scale);
    Node *term = build_mul(graph, cells, table_along(call, shares, scale, axis + 1, cells->shape.rank));
    sum = sum ? build_add(graph, sum, term) : term;
  }
  return sum;
}

// At any other scale, cells are looked up.
static Node *resample(const Call *call, Node *x, int axis, double scale, int64_t count, bool blends) {
  Graph *graph = call->graph;
  double *lower = make_table(call, count), *upper = make_table(call, count),
         *shares = make_table(call, count);
  double last = (double)(x->shape.dims[axis] - 1);
  for (int64_t at = 0; at < count; at++) {
    double source = blends ? fmax(((double)at + 0.5) / scale - 0.5, 0) : (double)at / scale;
    lower[at] = fmin(floor(source), last);
    upper[at] = fmin(lower[at] + 1, last);
    shares[at] = source - lower[at];
  }
  Node *below = build_take(graph, x, build_table(graph, TYPE_INT, SHAPE(count), lower), axis);
  if (!blends)
    return below;
  Node *above = build_take(graph, x, build_table(graph, TYPE_INT, SHAPE(count), upper), axis);
  Node *rise = build_sub(graph, above, below);
  return build_add(graph, below,
                   build_mul(graph, rise, table_along(call, shares, count, axis, x->shape.rank)));
}

static double scale_along(const Call *call, Node *x, int axis) {
  Value scale = argument(call, "scale");
  if (scale.kind == VALUE_LIST && scale.count == x->shape.rank - 2)
    scale = scale.items[axis - 2];
  if (!is_number(scale) ||
      !(real_of(scale) * (double)x->shape.dims[axis] >= 1 && real_of(scale) <= MAX_SPACING))
    fail_argument(call, "scale", "a positive number, or one for each spatial axis, that leaves a cell of %s",
                  describe_tensor(call, x));
  return real_of(scale);
}

static Value run_upsample(const Call *call) {
  Node *x = image_argument(call, "x"), *y = x;
  bool blends = choice_argument(call, "mode", (const char *[]){"nearest", "bilinear", NULL});
  if (blends && x->shape.rank != 4)
    fail_argument(call, "x", "of shape [N, C, H, W] for \"bilinear\"");
  for (int axis = 2; axis < x->shape.rank; axis++) {
    double scale = scale_along(call, x, axis);
    int64_t count = (int64_t)(scale * (double)x->shape.dims[axis]);
    Shape shape = checked_shape(call->tracer, call->span, shape_with(y->shape, axis, count));
    if (scale != floor(scale))
      y = resample(call, y, axis, scale, count, blends);
    else if (scale > 1)
      y = blends ? blend_neighbours(call, y, axis, (int64_t)scale)
                 : repeat_cells(call->graph, y, axis, (int64_t)scale);
    y = build_reshape(call->graph, y, shape);
  }
  return tensor_value(y);
}

const Builtin resampling_builtins[] = {
    {"maxpool(x, kernel, stride=none, pad=0, ceil=false, dilation=1)", run_pool, .op = OP_MAX_FIRST},
    {"avgpool(x, kernel, stride=none, pad=0, ceil=false, dilation=1)", run_pool, .op = OP_SUM},
    {"upsample(x, scale, mode=\"nearest\")", .run = run_upsample},
    {0},
};
