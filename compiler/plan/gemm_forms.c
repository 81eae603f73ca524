#include "plan/gemm_forms.h"

#include <inttypes.h>

#include "cuda/workspace.h"
#include "graph/shape.h"
#include "support/writer.h"

enum {
  MOST_MAP_REACH = 127, // what a map's windows may overhang
  MOST_MAP_STEP = 8
};

static FormOperand matrix(int64_t batches, int64_t lines, int64_t length, int64_t stride,
                          int64_t batch_stride, bool across) {
  int plane = (int)(batch_stride ? batch_stride : stride);
  return (FormOperand){across,
                       (batches - 1) * batch_stride + lines * stride,
                       {.sizes = {(int)length, (int)lines, batch_stride ? (int)batches : 1, 1},
                        .strides = {(int)stride, plane, plane}}};
}

static bool is_in_runs(const GemmForm *form, int64_t count) {
  return count % (form->line / 8) == 0;
}

// The operand [outer, depth] of a product, which steps by `outer_stride` and `depth_stride`.
static bool find_factor(const GemmForm *form, int64_t outer, int64_t outer_stride, int64_t depth_stride,
                        int64_t batch_stride, FormOperand *factor) {
  bool across = depth_stride != 1;
  int64_t length = across ? outer : form->depth, stride = across ? depth_stride : outer_stride;
  *factor = matrix(form->batches, across ? form->depth : outer, length, stride, batch_stride, across);
  return (!across || outer_stride == 1) && is_in_runs(form, length) && is_in_runs(form, stride) &&
         is_in_runs(form, batch_stride);
}

static bool find_product_form(Arena *arena, const netc_product *of, GemmForm *form) {
  form->batches = of->batches, form->rows = of->m, form->columns = of->n, form->depth = of->k;
  form->sets = of->batches, form->result_rows = of->batches * of->m;
  if (!find_factor(form, of->m, of->a.row, of->a.column, of->a.batch, &form->a) ||
      !find_factor(form, of->n, of->b.column, of->b.row, of->b.batch, &form->b))
    return false;
  form->type = arena_printf(arena,
                            "netc_matmul_problem<%" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64
                            ", %s, %d, %" PRId64 ", %s, %d, %" PRId64 ">",
                            of->batches, of->m, of->n, of->k, truth(form->a.across), form->a.map.strides[0],
                            of->a.batch, truth(!form->b.across), form->b.map.strides[0], of->b.batch);
  return true;
}

static bool is_pointwise(const netc_convolution *conv, int axis) {
  return conv->kernel[axis] == 1 && conv->stride[axis] == 1 && conv->pad[axis] == 0 &&
         conv->in[axis] == conv->out[axis];
}

static AxisSweep sweep_of(const netc_convolution *conv, int axis, bool backward) {
  int64_t stride = conv->stride[axis], dilation = conv->dilation[axis], pad = conv->pad[axis];
  if (!backward)
    return (AxisSweep){conv->out[axis], conv->in[axis], conv->kernel[axis], stride, dilation, -pad};
  int64_t taps = ceil_div(conv->kernel[axis], stride);
  return (AxisSweep){ceil_div(conv->in[axis], stride),    conv->out[axis], taps, 1, dilation,
                     pad / stride - (taps - 1) * dilation};
}

static netc_map_shape map_of_windows(const GemmForm *form) {
  const AxisSweep *z = &form->sweeps[0], *y = z + 1, *x = z + 2;
  int channels = (int)(form->groups * form->channels), row = (int)x->size * channels;
  netc_map_shape map = {.sizes = {channels, (int)x->size, (int)y->size, (int)form->images},
                        .strides = {channels, row, (int)y->size * row},
                        .windows = true};
  bool fits = form->sets == form->groups && form->channels % form->line == 0 &&
              z->count * z->size * z->taps == 1 && !z->corner;
  for (int at = 0; at < 2; at++) {
    const AxisSweep *sweep = x - at;
    map.first[at] = (int)sweep->corner;
    map.last[at] = (int)(sweep->corner + (sweep->count - 1) * sweep->step);
    map.step[at] = (int)sweep->step;
    int64_t overhang = map.last[at] - sweep->size + 1;
    fits &= max64(max64(overhang, -overhang), max64(sweep->corner, -sweep->corner)) <= MOST_MAP_REACH &&
            sweep->taps * sweep->dilation <= MOST_MAP_REACH && sweep->step <= MOST_MAP_STEP;
  }
  return fits ? map : (netc_map_shape){0};
}

static int64_t count_sets(const netc_convolution *conv) {
  return conv->per_row ? conv->rows : conv->groups;
}

// The same problem, but with the channels and filters of one group, as the functions below take it.
static netc_convolution one_group(netc_convolution conv) {
  conv.channels /= conv.groups, conv.filters /= conv.groups;
  return conv;
}

static FormOperand pixels(const netc_convolution *conv, const int64_t sizes[3], int64_t channels,
                          bool across) {
  int64_t sets = count_sets(conv), count = (conv->per_row ? 1 : conv->rows) * netc_volume(sizes);
  return matrix(sets, count, channels, conv->groups * channels,
                sets > 1 ? (conv->per_row ? count : 1) * channels : 0, across);
}

// The patches of x, or going backward those of dy.
static FormOperand patches(const netc_convolution *conv, GemmForm *form, bool across) {
  int64_t channels = form->looks_back ? conv->filters : conv->channels;
  FormOperand operand = pixels(conv, form->looks_back ? conv->out : conv->in, channels, across);
  if (is_pointwise(conv, 0) && is_pointwise(conv, 1) && is_pointwise(conv, 2))
    return operand;
  form->channels = channels;
  operand.map = map_of_windows(form);

  return operand;
}

const char *conv_shape_text(Arena *arena, const netc_convolution *conv) {
  Writer type = {.arena = arena};
  write_text(&type, "netc_conv_shape<%" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 ", %s", conv->rows,
             conv->groups, conv->channels / conv->groups, conv->filters / conv->groups, truth(conv->per_row));
  for (int axis = 0; axis < 3; axis++)
    if (is_pointwise(conv, axis) && conv->in[axis] == 1)
      write_text(&type, ", netc_no_axis");
    else
      write_text(&type,
                 ", netc_axis<%" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 ">",
                 conv->in[axis], conv->out[axis], conv->kernel[axis], conv->stride[axis], conv->pad[axis],
                 conv->dilation[axis]);
  write_text(&type, ">");
  return written(&type);
}

static bool find_conv_form(Arena *arena, const netc_convolution *whole, Op op, GemmForm *form) {
  const netc_convolution group = one_group(*whole), *conv = &group;
  int64_t sets = count_sets(conv), length = netc_volume(conv->kernel) * conv->channels, taps = 1;
  bool skips_cells = false; // or has phases along an axis that maps lack
  form->type = arena_printf(arena, "netc_%s_problem<%s>", op_table[op].name, conv_shape_text(arena, whole));
  form->groups = conv->groups;
  form->looks_back = op == OP_CONV_GRAD_DATA;
  form->batches = form->sets = sets;
  form->result_rows = op == OP_CONV_GRAD_FILTER
                          ? sets * conv->filters
                          : conv->groups * conv->rows * netc_volume(form->looks_back ? conv->in : conv->out);
  form->rows = form->images = conv->per_row ? 1 : conv->rows;
  for (int axis = 0; axis < 3; axis++) {
    if (conv->pad[axis] < 0 || (form->looks_back && conv->stride[axis] > 1 && conv->dilation[axis] > 1))
      return false;
    form->sweeps[axis] = sweep_of(conv, axis, form->looks_back);
    form->batches *= form->looks_back ? conv->stride[axis] : 1;
    form->rows *= form->sweeps[axis].count;
    taps *= form->sweeps[axis].taps;
    skips_cells |= conv->kernel[axis] < conv->stride[axis] || (axis == 0 && conv->stride[axis] > 1);
  }
  form->a = patches(conv, form, op == OP_CONV_GRAD_FILTER);
  form->b =
      matrix(sets, conv->filters, length, length, sets > 1 ? conv->filters * length : 0, form->looks_back);
  form->columns = form->looks_back ? conv->channels : conv->filters;
  form->depth = taps * (form->looks_back ? conv->filters : conv->channels);
  if (form->looks_back &&
      (conv->per_row || skips_cells || (netc_volume(conv->kernel) > 1 && conv->filters % form->line)))
    form->b.map = (netc_map_shape){0};
  if (op == OP_CONV_GRAD_FILTER) {
    form->swapped = true;
    form->b = form->a;
    form->a = pixels(conv, conv->out, conv->filters, true);
    form->depth = form->rows, form->rows = conv->filters, form->columns = length;
  }
  return is_in_runs(form, conv->channels) && is_in_runs(form, conv->filters);
}

bool find_gemm_form(Arena *arena, const GemmProblem *problem, int64_t element_bytes, GemmForm *form) {
  *form = (GemmForm){.groups = 1, .line = 128 / element_bytes};
  bool found = problem->op == OP_MATMUL ? find_product_form(arena, &problem->product, form)
                                        : find_conv_form(arena, &problem->conv, problem->op, form);
  int64_t largest =
      max64(max64(form->a.elements, form->b.elements), form->batches * form->rows * form->columns);
  return found && form->columns % 8 == 0 && max64(largest, form->depth) <= MOST_ELEMENTS;
}

int64_t form_window_reach(const GemmForm *form) {
  int64_t reach = 0;
  for (const AxisSweep *sweep = form->sweeps; sweep < form->sweeps + 3; sweep++)
    reach = reach * sweep->size + (sweep->taps - 1) * sweep->dilation;
  return reach;
}

// From one row to the next, the window jumps by one step, or further where it starts a new line, plane or
// image.
int64_t form_stretch(const GemmForm *form, int64_t rows) {
  int64_t stretch = form_window_reach(form) + 1, longest_jump = 0;
  int64_t pitch = 1, period = 1, swept = 0;
  for (int axis = 2; axis >= -1; axis--) {
    AxisSweep sweep =
        axis < 0 ? (AxisSweep){.count = form->images, .size = 1, .step = 1} : form->sweeps[axis];
    int64_t jump = sweep.step * pitch - swept;
    if (sweep.count > 1 && jump < 0)
      return 0;
    if (sweep.count > 1 && jump > longest_jump) {
      stretch += ceil_div(rows - 1, period) * (jump - longest_jump);
      longest_jump = jump;
    }
    swept += (sweep.count - 1) * sweep.step * pitch;
    period *= sweep.count;
    pitch *= sweep.size;
  }
  return stretch;
}

const char *map_text(Arena *arena, const netc_map_shape *map, int64_t lines) {
  const char *text = arena_printf(
      arena, ".sizes = {%d, %d, %d, %d}, .strides = {%d, %d, %d}, .lines = %" PRId64, map->sizes[0],
      map->sizes[1], map->sizes[2], map->sizes[3], map->strides[0], map->strides[1], map->strides[2], lines);
  if (!map->windows)
    return text;
  return arena_printf(arena, "%s, .windows = true, .first = {%d, %d}, .last = {%d, %d}, .step = {%d, %d}",
                      text, map->first[0], map->first[1], map->last[0], map->last[1], map->step[0],
                      map->step[1]);
}
