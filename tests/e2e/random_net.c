#include "e2e/random_net.h"

#include <inttypes.h>

#include "graph/shape.h"
#include "support/writer.h"

enum { MOST_AXES = 5, MOST_ELEMENTS = 200000 };

typedef struct {
  const char *name;
  Shape shape;
  bool read;
} Tensor;

typedef struct {
  Random *random;
  Writer text;
  LIST(Tensor *) tensors;
  int params;
  bool large;       // sizes reach those at which kernels split their work
  bool spares_rows; // axis 0 is mostly left alone, so that the net may take short batches
  bool recurs;      // it may have layers that cannot be reversed twice, and so has no grad()
} Maker;

// Adds a statement that reads x, or does nothing where x's shape does not suit it.
typedef void Move(Maker *maker, const Tensor *x);

#define TEXT(...) arena_printf(test_arena, __VA_ARGS__)
#define ONE_OF(maker, ...)                                                                                   \
  ((const char *[]){__VA_ARGS__}[random_below((maker)->random, COUNT_OF(((const char *[]){__VA_ARGS__})))])

static int from(Maker *maker, int64_t low, int64_t high) {
  return (int)low + random_below(maker->random, (int)(high - low + 1));
}

static bool one_in(Maker *maker, int chances) {
  return random_below(maker->random, chances) == 0;
}

static int any_size(Maker *maker) {
  static const int sizes[] = {1, 2, 3, 3, 4, 5, 6, 7, 8, 16, 17, 24, 32, 33, 64, 70};
  return sizes[random_below(maker->random, maker->large ? COUNT_OF(sizes) : 9)];
}

static int any_axis(Maker *maker, const Tensor *x) {
  return from(maker, maker->spares_rows && x->shape.rank > 1 && !one_in(maker, 12), x->shape.rank - 1);
}

static int any_divisor(Maker *maker, int64_t number) {
  int divisor = from(maker, 1, min64(number, 64));
  while (number % divisor != 0)
    divisor--;
  return divisor;
}

static const char *list_text(Shape numbers) {
  return shape_text(test_arena, numbers);
}

static Tensor *declare(Maker *maker, Shape shape) {
  Tensor *tensor = NEW(test_arena, Tensor);
  *tensor = (Tensor){.name = TEXT("t%d", maker->tensors.count), .shape = shape};
  PUSH(test_arena, maker->tensors, tensor);
  return tensor;
}

static void bind(Maker *maker, Shape shape, const char *expression) {
  if (shape.rank == 0 || shape.rank > MOST_AXES || shape_count(shape) > MOST_ELEMENTS)
    return;
  const char *kind = one_in(maker, 5) ? "output " : "";
  write_line(&maker->text, "%s%s = %s  # %s", kind, declare(maker, shape)->name, expression,
             list_text(shape));
}

// A new weight that broadcasts to this shape.
static const char *param_for(Maker *maker, Shape shape) {
  for (int axis = 0; axis < shape.rank; axis++)
    if (one_in(maker, 2) || (axis == 0 && maker->spares_rows))
      shape.dims[axis] = 1;
  const char *name = TEXT("p%d", maker->params++);
  write_line(&maker->text, "param %s: float%s = randn(%s)", name, list_text(shape), list_text(shape));
  return name;
}

// Something of x's shape: an earlier tensor where there is one.
static const char *partner(Maker *maker, const Tensor *x) {
  EACH (other, maker->tensors)
    if (other != x && shape_equal(other->shape, x->shape) && one_in(maker, 2))
      return other->name;
  return TEXT("sin(%s + %s)", x->name, param_for(maker, x->shape));
}

static void activate(Maker *maker, const Tensor *x) {
  const char *stage =
      ONE_OF(maker, "relu", "relu(0.2)", "sigmoid", "tanh", "mish", "silu", "gelu", "elu", "abs", "softplus",
             "hardswish", "sin |> exp", "clamp(-0.4, 0.7)", "dropout(0.3)");
  bind(maker, x->shape, TEXT("%s |> %s", x->name, stage));
}

static void combine(Maker *maker, const Tensor *x) {
  const char *other = one_in(maker, 2) ? partner(maker, x) : param_for(maker, x->shape);
  switch (from(maker, 0, 5)) {
  case 0: bind(maker, x->shape, TEXT("%s / (2 + cos(%s))", x->name, other)); break;
  case 1: bind(maker, x->shape, TEXT("where(%s > 0.1234, %s, -%s)", other, x->name, other)); break;
  case 2: bind(maker, x->shape, TEXT("maximum(%s, %s - 0.1234)", x->name, other)); break;
  default: bind(maker, x->shape, TEXT("%s %s %s", x->name, ONE_OF(maker, "+", "-", "*"), other));
  }
}

static void reduce(Maker *maker, const Tensor *x) {
  int first = any_axis(maker, x), second = any_axis(maker, x);
  Axes axes = AXIS(first) | AXIS(second);
  const char *kind = shape_count_of(x->shape, axes) > 16 ? ONE_OF(maker, "mean", "max")
                                                         : ONE_OF(maker, "sum", "mean", "max", "min");
  const char *call =
      TEXT("%s(%s, axis=%s", kind, x->name, list_text(first == second ? SHAPE(first) : SHAPE(first, second)));
  switch (from(maker, 0, 2)) {
  case 0: bind(maker, shape_without(x->shape, axes), TEXT("%s)", call)); break;
  case 1: bind(maker, shape_reduced(x->shape, axes), TEXT("%s, keepdims=true)", call)); break;
  default: bind(maker, x->shape, TEXT("%s * cos(%s, keepdims=true))", x->name, call));
  }
}

static void reshape(Maker *maker, const Tensor *x) {
  bool keeps_rows = maker->spares_rows && !one_in(maker, 4);
  Shape shape = {.rank = from(maker, 1 + keeps_rows, MOST_AXES - 1)};
  int64_t left = shape_count(x->shape) / (keeps_rows ? x->shape.dims[0] : 1);
  for (int axis = shape.rank - 1; axis > 0; axis--) {
    shape.dims[axis] = axis == 1 && keeps_rows ? left : any_divisor(maker, left);
    left /= shape.dims[axis];
  }
  shape.dims[0] = keeps_rows ? x->shape.dims[0] : left;
  bind(maker, shape, TEXT("reshape(%s, %s)", x->name, list_text(shape_with(shape, 0, -1))));
}

static void transpose(Maker *maker, const Tensor *x) {
  Shape order = {.rank = x->shape.rank}, shape = x->shape;
  for (int axis = 0; axis < order.rank; axis++)
    order.dims[axis] = axis;
  for (int swaps = from(maker, 1, 2); swaps > 0; swaps--) {
    int a = any_axis(maker, x), b = any_axis(maker, x);
    order = shape_with(shape_with(order, a, order.dims[b]), b, order.dims[a]);
  }
  for (int axis = 0; axis < order.rank; axis++)
    shape.dims[axis] = x->shape.dims[order.dims[axis]];
  bind(maker, shape, TEXT("transpose(%s, %s)", x->name, list_text(order)));
}

static const char *indexed(const char *name, int axis, const char *subscript) {
  return TEXT("%s[%.*s%s]", name, 3 * axis, ":, :, :, :, :, ", subscript);
}

static void slice(Maker *maker, const Tensor *x) {
  int axis = any_axis(maker, x);
  int64_t size = x->shape.dims[axis];
  int start = from(maker, 0, (size - 1) / 2), stop = from(maker, size / 2 + 1, size);
  int step = one_in(maker, 2) ? 1 : from(maker, 2, 3);
  if (one_in(maker, 6))
    bind(maker, shape_without(x->shape, AXIS(axis)), indexed(x->name, axis, TEXT("%d", stop - 1)));
  else if (one_in(maker, 6))
    bind(maker, shape_insert(x->shape, axis, 1), indexed(x->name, axis, "none"));
  else
    bind(maker, shape_with(x->shape, axis, ceil_div(stop - start, step)),
         indexed(x->name, axis, TEXT("%d:%d:%d", start, stop, step)));
}

static void pad(Maker *maker, const Tensor *x) {
  Shape shape = x->shape;
  Writer widths = {.arena = test_arena};
  int first = any_axis(maker, x);
  bool fills = first != 2 || one_in(maker, 3);
  for (int axis = first; axis < shape.rank; axis++) {
    int64_t most = fills ? 2 : min64(2, shape.dims[axis] - 1);
    int before = from(maker, 0, most), after = from(maker, 0, most);
    write_text(&widths, "[%d, %d],", before, after);
    shape.dims[axis] += before + after;
  }
  const char *how =
      fills ? ONE_OF(maker, "value=0", "value=0.5") : ONE_OF(maker, "mode=\"reflect\"", "mode=\"replicate\"");
  bind(maker, shape, TEXT("pad(%s, [%s], %s)", x->name, written(&widths), how));
}

static void concat(Maker *maker, const Tensor *x) {
  int axis = any_axis(maker, x);
  int64_t size = x->shape.dims[axis];
  int cut = from(maker, 0, size - 1);
  const char *other = partner(maker, x), *tail = indexed(x->name, axis, TEXT("%d:", cut));
  if (one_in(maker, 2))
    bind(maker, shape_with(x->shape, axis, 2 * size), TEXT("concat([%s, %s], %d)", x->name, other, axis));
  else
    bind(maker, shape_with(x->shape, axis, 3 * size - cut),
         TEXT("concat([%s, %s, %s], %d)", tail, other, x->name, axis));
}

// The operations that pick along an axis, where the sine keeps different elements from tying.
static void choose(Maker *maker, const Tensor *x) {
  int axis = any_axis(maker, x);
  const char *index =
      TEXT("int(sin(1.234 + %s) * 1.9 + 2) %% %" PRId64, partner(maker, x), x->shape.dims[axis]);
  switch (from(maker, 0, 4)) {
  case 0: bind(maker, x->shape, TEXT("gather(%s, %s, %d)", x->name, index, axis)); break;
  case 1:
    bind(maker, shape_without(x->shape, AXIS(axis)),
         TEXT("cross_entropy(%s, max(%s, %d), 0.1, %d)", x->name, index, axis, axis));
    break;
  case 2: bind(maker, shape_insert(x->shape, x->shape.rank, 3), TEXT("embedding(%s, 4, 3)", index)); break;
  default: bind(maker, x->shape, TEXT("%s(%s, %d)", ONE_OF(maker, "softmax", "log_softmax"), x->name, axis));
  }
}

static void normalize(Maker *maker, const Tensor *x) {
  if (x->shape.rank < 2 || one_in(maker, 3))
    bind(maker, x->shape, TEXT("layernorm(%s, eps=0.01)", x->name));
  else if (shape_count(x->shape) > x->shape.dims[1] && !one_in(maker, 3))
    bind(maker, x->shape, TEXT("batchnorm(%s, eps=0.01)", x->name));
  else if (x->shape.rank > 2)
    bind(maker, x->shape, TEXT("groupnorm(%s, %d, eps=0.01)", x->name, any_divisor(maker, x->shape.dims[1])));
}

static void multiply(Maker *maker, const Tensor *x) {
  int last = x->shape.rank - 1, units = any_size(maker);
  if (x->shape.dims[last] > 500)
    return;
  if (last == 0 || !one_in(maker, 3)) {
    bind(maker, shape_with(x->shape, last, units), TEXT("dense(%s, %d)", x->name, units));
    return;
  }
  Shape order = {.rank = x->shape.rank};
  for (int axis = 0; axis <= last; axis++)
    order.dims[axis] = axis < last - 1 ? axis : 2 * last - 1 - axis;
  bind(maker, shape_with(x->shape, last, x->shape.dims[last - 1]),
       TEXT("matmul(%s, transpose(%s, %s)) / %" PRId64, x->name, partner(maker, x), list_text(order),
            x->shape.dims[last]));
}

typedef struct {
  Shape kernel, stride, pad, dilation; // lists, with a number for each spatial axis
  Shape shape, transposed;             // of the result, and of a transposed convolution's
} Window;

static Window any_window(Maker *maker, Shape shape, bool dilates) {
  Shape list = {.rank = shape.rank - 2};
  Window window = {list, list, list, list, shape, shape};
  for (int axis = 0; axis < list.rank; axis++) {
    int64_t size = shape.dims[2 + axis];
    int64_t kernel = window.kernel.dims[axis] = from(maker, 1, min64(size, 3));
    int64_t stride = window.stride.dims[axis] = one_in(maker, 2) ? 1 : from(maker, 2, 3);
    int64_t padding = window.pad.dims[axis] = from(maker, 0, kernel / 2);
    window.dilation.dims[axis] = dilates && size > 4 && one_in(maker, 4) ? 2 : 1;
    int64_t reach = (kernel - 1) * window.dilation.dims[axis] + 1;
    window.shape.dims[2 + axis] = (size + 2 * padding - reach) / stride + 1;
    window.transposed.dims[2 + axis] = (size - 1) * stride + reach - 2 * padding;
  }
  return window;
}

static const char *window_text(const Window *window) {
  return TEXT("kernel=%s, stride=%s, pad=%s", list_text(window->kernel), list_text(window->stride),
              list_text(window->pad));
}

static void convolve(Maker *maker, const Tensor *x) {
  if (x->shape.rank < 3 || x->shape.dims[1] > 200)
    return;
  Window window = any_window(maker, x->shape, true);
  int groups = one_in(maker, 2) ? 1 : any_divisor(maker, x->shape.dims[1]);
  int filters = groups == 1 ? any_size(maker) : groups * from(maker, 1, 2);
  bool transposes = one_in(maker, 4);
  bind(maker, shape_with(transposes ? window.transposed : window.shape, 1, filters),
       TEXT("conv%s(%s, %d, %s, dilation=%s, groups=%d, bias=%s)", transposes ? "_transpose" : "", x->name,
            filters, window_text(&window), list_text(window.dilation), groups,
            ONE_OF(maker, "true", "false")));
}

static void resample(Maker *maker, const Tensor *x) {
  if (x->shape.rank < 3)
    return;
  Window window = any_window(maker, x->shape, false);
  if (!one_in(maker, 4)) {
    bind(maker, window.shape,
         TEXT("%spool(%s, %s)", ONE_OF(maker, "max", "avg"), x->name, window_text(&window)));
    return;
  }
  Shape shape = x->shape;
  for (int axis = 2; axis < shape.rank; axis++)
    shape.dims[axis] *= window.stride.dims[axis - 2];
  const char *mode = shape.rank == 4 ? ONE_OF(maker, "nearest", "bilinear") : "nearest";
  bind(maker, shape, TEXT("upsample(%s, %s, \"%s\")", x->name, list_text(window.stride), mode));
}

// The runs of layers that real nets have, and that passes and kernels look for.
static void add_layers(Maker *maker, const Tensor *x) {
  const char *act = ONE_OF(maker, "relu", "mish", "gelu", "clamp(0, 6)", "silu");
  int width = 8 << from(maker, 0, maker->large ? 3 : 1), last = x->shape.rank - 1;
  if (x->shape.rank != 4 && x->shape.dims[last] <= 500)
    bind(
        maker, shape_with(x->shape, last, 3),
        TEXT("%s |> for i in 0..%d { dense(%d) |> %s } |> dense(3)", x->name, from(maker, 1, 3), width, act));
  if (x->shape.rank != 4 || x->shape.dims[1] > 200 || x->shape.dims[2] < 2 || x->shape.dims[3] < 2)
    return;
  const char *norm = ONE_OF(maker, "batchnorm(eps=0.01)", "batchnorm(eps=0.01)", "float");
  const char *first = TEXT("conv(%s, %d, %s, pad=\"same\") |> %s |> %s", x->name, width,
                           ONE_OF(maker, "1", "3", "3"), norm, act);
  Shape wide = shape_with(x->shape, 1, width), halved = wide;
  halved.dims[2] = ceil_div(wide.dims[2], 2);
  halved.dims[3] = ceil_div(wide.dims[3], 2);
  switch (from(maker, 0, 3)) {
  case 0:
    bind(maker, halved, TEXT("%s |> maxpool(%s)", first, ONE_OF(maker, "2, ceil=true", "3, 2, pad=1")));
    break;
  case 1:
    bind(maker, halved,
         TEXT("%s |> conv(%d, 3, stride=2, pad=1, groups=%d) |> %s", first, width, width, norm));
    break;
  case 2:
    bind(maker, wide,
         TEXT("%s |> conv(%d, 3, pad=1, groups=%d) |> %s |> %s", first, width, width, norm, act));
    break;
  default:
    bind(maker, x->shape,
         TEXT("%s + (%s |> conv(%" PRId64 ", 3, pad=1) |> %s) |> %s", x->name, first, x->shape.dims[1], norm,
              act));
  }
}

static void recur_or_differentiate(Maker *maker, const Tensor *x) {
  if (!maker->recurs) {
    const Tensor *source = maker->tensors.items[from(maker, 0, maker->tensors.count - 1)];
    bind(maker, source->shape, TEXT("tanh(grad(sin(%s), %s))", x->name, source->name));
  } else if (x->shape.rank == 3 && x->shape.dims[1] < 80 && one_in(maker, 2)) {
    int hidden = any_size(maker), directions = from(maker, 1, 2);
    bind(maker, shape_with(x->shape, 2, hidden * directions),
         TEXT("%s(%s, %d, bidirectional=%d == 2)", ONE_OF(maker, "lstm", "gru", "rnn"), x->name, hidden,
              directions));
  } else if (x->shape.rank == 3 && x->shape.dims[1] < 80) {
    const char *keys = partner(maker, x);
    int heads = any_divisor(maker, x->shape.dims[2]);
    bind(
        maker, x->shape,
        TEXT("attention(%s, %s, %s, %d, %s)", x->name, keys, x->name, heads, ONE_OF(maker, "true", "false")));
  }
}

static void write_input(Maker *maker, int64_t batch) {
  Shape shape = {.rank = one_in(maker, 2) ? 4 : from(maker, 2, MOST_AXES), .dims = {batch}};
  for (int axis = 1; axis < shape.rank; axis++)
    shape.dims[axis] = 1;
  for (int axis = 1; axis < shape.rank; axis++)
    shape.dims[axis] = min64(any_size(maker), MOST_ELEMENTS / 2 / shape_count(shape));
  write_line(&maker->text, "input x: float[batch, %s", list_text(shape_without(shape, AXIS(0))) + 1);
  bind(maker, shape, TEXT("x + %s", param_for(maker, shape)));
}

// The loss reads every tensor that nothing else does, and has a value for each row where it can.
static void write_ending(Maker *maker, int64_t batch) {
  Writer loss = {.arena = test_arena};
  EACH (tensor, maker->tensors) {
    bool by_row = maker->spares_rows && tensor->shape.dims[0] == batch;
    if (!tensor->read)
      write_text(&loss, by_row ? " + mean(flatten(sin(%s)), 1)" : " + mean(sin(%s))", tensor->name);
  }
  const char *last = maker->tensors.items[maker->tensors.count - 1]->name;
  write_line(&maker->text, "output last = %s", last);
  write_line(&maker->text, "loss 0%s", written(&loss));
  write_line(&maker->text, "metric size = abs(%s) over %s > -0.1234", last, last);
  write_line(&maker->text, "optimizer %s",
             ONE_OF(maker, "sgd(0.05)", "sgd(0.05, momentum=0.9, clip=0.1)", "adamw(0.01, eps=0.1)"));
}

const char *random_net(Random *random, int statements) {
  static Move *const moves[] = {activate,   activate,
                                combine,    combine,
                                reduce,     reduce,
                                reshape,    reshape,
                                transpose,  transpose,
                                slice,      slice,
                                pad,        concat,
                                choose,     normalize,
                                normalize,  multiply,
                                convolve,   convolve,
                                resample,   resample,
                                add_layers, add_layers,
                                add_layers, recur_or_differentiate};
  Maker maker = {.random = random, .text = {.arena = test_arena}};
  maker.large = one_in(&maker, 3);
  maker.spares_rows = one_in(&maker, 2);
  maker.recurs = one_in(&maker, 3);
  int batch = any_size(&maker);
  write_line(&maker.text, "const batch = %d", batch);
  write_open(&maker.text, "net sample");
  write_input(&maker, batch);
  while (maker.tensors.count <= statements) {
    int count = maker.tensors.count;
    Tensor *x = maker.tensors.items[one_in(&maker, 4) ? from(&maker, 0, count - 1) : count - 1];
    moves[random_below(random, COUNT_OF(moves))](&maker, x);
    x->read |= maker.tensors.count > count;
  }
  write_ending(&maker, batch);
  write_close(&maker.text, "");
  return written(&maker.text);
}
