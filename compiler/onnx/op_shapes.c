// Operators that rearrange, select or repeat elements.
#include <math.h>

#include "onnx/arithmetic.h"
#include "onnx/layers.h"
#include "onnx/operators.h"
#include "onnx/pieces.h"
#include "onnx/views.h"

static Tensor *translate_identity(Importer *in) {
  return input(in, 0);
}

// Where the batch was a fixed number when a shape was exported, finds the axis that holds it.
static Sizes with_batch_restored(Importer *in, Tensor *x, Sizes shape) {
  double rows = in->batch.value, before = runs_through(in, x, in->batch);
  if (before == 0 || !are_constant(shape))
    return shape;
  int best = -1;
  for (int axis = 0; axis < shape.rank; axis++) {
    double size = shape.at[axis].value, start = sizes_product(in->arena, shape, 0, axis).value;
    bool holds = fmod(size, rows) == 0 && start <= before && before * rows <= start * size;
    if (holds && (best < 0 || (start == before && shape.at[best].value != rows &&
                               (size == rows || axis < shape.rank - 1))))
      best = axis;
  }
  return best < 0 ? shape
                  : sizes_with(shape, best,
                               number_product(in->arena, constant(shape.at[best].value / rows), in->batch));
}

static Tensor *translate_reshape(Importer *in) {
  Tensor *x = input(in, 0);
  Sizes shape = as_sizes(in, required_list(in, "shape", 1));
  bool copies_zeros = !int_attribute(in, "allowzero", 0);
  int open = -1;
  for (int axis = 0; axis < shape.rank; axis++) {
    if (is_exactly(shape.at[axis], 0) && copies_zeros && axis < x->shape.rank)
      shape.at[axis] = x->shape.at[axis];
    open = is_exactly(shape.at[axis], -1) ? axis : open;
  }
  if (open >= 0) {
    shape.at[open] = constant(1);
    Number count = sizes_product(in->arena, x->shape, 0, x->shape.rank),
           others = sizes_product(in->arena, shape, 0, shape.rank);
    bool is_fixed = in->batch.product && are_constant(shape);
    shape.at[open] = number_quotient(in->arena, is_fixed ? constant(count.value) : count, others);
  }
  return reshaped(in, x, with_batch_restored(in, x, checked_sizes(in, shape)));
}

static Tensor *translate_flatten(Importer *in) {
  Tensor *x = input(in, 0);
  int rank = x->shape.rank;
  int64_t given = int_attribute(in, "axis", 1);
  int axis = given == rank ? rank : as_axis_of(in, given, rank);
  return reshaped(
      in, x,
      SIZES(sizes_product(in->arena, x->shape, 0, axis), sizes_product(in->arena, x->shape, axis, rank)));
}

static Tensor *translate_transpose(Importer *in) {
  Tensor *x = input(in, 0);
  int rank = x->shape.rank, order[MAX_SOURCE_RANK] = {0};
  Numbers given = listed(in, "perm", NO_INPUT);
  if (given.at && as_axes_of(in, given, rank) != ALL_AXES(rank))
    refuse(in, "attribute `perm` does not list every axis");
  for (int axis = 0; axis < rank; axis++)
    order[axis] = given.at ? as_axis_of(in, integer_of(given.at[axis]), rank) : rank - 1 - axis;
  return transposed(in, x, order);
}

static Tensor *translate_squeeze(Importer *in) {
  Tensor *x = input(in, 0);
  Numbers given = listed(in, "axes", 1);
  Axes axes = as_axes_of(in, given, x->shape.rank);
  for (int axis = 0; axis < x->shape.rank && !given.count; axis++)
    axes |= x->shape.at[axis].value == 1 ? AXIS(axis) : 0;
  return squeezed(in, x, axes);
}

static Tensor *translate_unsqueeze(Importer *in) {
  Tensor *x = input(in, 0);
  Numbers given = required_list(in, "axes", 1);
  Axes axes = as_axes_of(in, given, x->shape.rank + given.count);
  Sizes shape = x->shape;
  for (int axis = 0; axis < MAX_SOURCE_RANK; axis++)
    shape = axes & AXIS(axis) ? sizes_insert(in, shape, axis, constant(1)) : shape;
  return reshaped(in, x, shape);
}

static Tensor *translate_concat(Importer *in) {
  for (int at = 0; at < input_count(in); at++)
    input(in, at);
  return joined(in, in->inputs, input_count(in),
                as_axis_of(in, required_int_attribute(in, "axis"), input(in, 0)->shape.rank));
}

static Tensor *translate_split(Importer *in) {
  Arena *arena = in->arena;
  Tensor *x = input(in, 0), *first = NULL;
  int axis = as_axis_of(in, int_attribute(in, "axis", 0), x->shape.rank), count = (int)in->node->n_output;
  Numbers sizes = listed(in, "split", 1);
  if (int_attribute(in, "num_outputs", count) != count || (sizes.count && sizes.count != count))
    refuse(in, "the number of parts is not that of the outputs");
  Number size = x->shape.at[axis], start = constant(0), each;
  if (!divide_exactly(arena, size, constant(count), &each))
    each = number_quotient(arena, number_sum(arena, size, constant(count - 1)), constant(count));
  for (int at = 0; at < count; at++) {
    Number end =
        sizes.count ? number_sum(arena, start, sizes.at[at]) : number_product(arena, each, constant(at + 1));
    if (end.value < start.value || (sizes.count && at == count - 1 && end.value != size.value))
      refuse(in, "the parts do not add up to the size of the axis");
    Tensor *part = sliced(in, x, axis, start, at == count - 1 ? size : end, 1);
    give_output(in, at, part);
    first = first ? first : part;
    start = end;
  }
  return first;
}

static Tensor *translate_slice(Importer *in) {
  Tensor *x = input(in, 0);
  Numbers starts = required_list(in, "starts", 1), ends = required_list(in, "ends", 2);
  Numbers axes = listed(in, "axes", 3), steps = listed(in, "steps", 4);
  if (ends.count != starts.count || (axes.at && axes.count != starts.count) ||
      (steps.at && steps.count != starts.count))
    refuse(in, "`starts`, `ends`, `axes` and `steps` differ in length");
  as_axes_of(in, axes, x->shape.rank);
  for (int at = 0; at < starts.count; at++) {
    int axis = as_axis_of(in, axes.at ? integer_of(axes.at[at]) : at, x->shape.rank);
    int64_t step = steps.at ? fixed_integer(in, steps.at[at], "steps") : 1;
    if (step == 0)
      refuse(in, "a step is 0");
    // On the flipped axis, cell i has become cell -1 - i.
    x = step > 0 ? sliced(in, x, axis, starts.at[at], ends.at[at], step)
                 : sliced(in, flipped(in, x, axis), axis,
                          number_difference(in->arena, constant(-1), starts.at[at]),
                          number_difference(in->arena, constant(-1), ends.at[at]), -step);
  }
  return x;
}

static Tensor *embedding_layer(Importer *in, Tensor *table, Tensor *ids) {
  Sizes shape = sizes_insert(in, ids->shape, ids->shape.rank, table->shape.at[1]);
  Layer layer = {"embedding", TEXT(in, "%.0f, %.0f", table->shape.at[0].value, table->shape.at[1].value),
                 NULL, .x = counted_from_start(in, ids, table->shape.at[0]), .shape = shape};
  return weighted_layer(in, &layer, table, NULL, false);
}

static Tensor *translate_gather(Importer *in) {
  Tensor *x = input(in, 0), *index = input(in, 1);
  int axis = as_axis_of(in, int_attribute(in, "axis", 0), x->shape.rank);
  const Number *only = index->shape.rank == 0 ? foldable(in, index) : NULL;
  if (only && !only->product)
    return indexed(in, x, axis, integer_of(*only));
  return x->is_weight && x->shape.rank == 2 && axis == 0 ? embedding_layer(in, x, index)
                                                         : taken(in, x, index, axis);
}

static Tensor *translate_gather_elements(Importer *in) {
  Tensor *x = input(in, 0), *index = ranked_input(in, 1, x->shape.rank, x->shape.rank);
  int axis = as_axis_of(in, int_attribute(in, "axis", 0), x->shape.rank);
  const char *places = refer(in, counted_from_start(in, index, x->shape.at[axis]));
  return call_tensor(in, index->shape, "gather", x, TEXT(in, "%s, axis=%d", places, axis));
}

static Tensor *translate_expand(Importer *in) {
  return expanded(in, input(in, 0), as_sizes(in, required_list(in, "shape", 1)));
}

static Tensor *translate_tile(Importer *in) {
  Tensor *x = input(in, 0);
  Numbers repeats = required_list(in, "repeats", 1);
  if (repeats.count != x->shape.rank)
    refuse(in, "`repeats` does not have a number for each axis");
  for (int axis = 0; axis < repeats.count; axis++) {
    if (is_exactly(repeats.at[axis], 1))
      continue;
    Sizes shape = sizes_with(x->shape, axis, number_product(in->arena, x->shape.at[axis], repeats.at[axis]));
    x = reshaped(
        in, expanded(in, unsqueezed(in, x, axis), sizes_insert(in, x->shape, axis, repeats.at[axis])), shape);
  }
  return x;
}

// A value that is only known at run time takes the place of the padding of a mask.
static Tensor *pad_with_tensor(Importer *in, Tensor *x, const Number *before, const Number *after,
                               Tensor *value) {
  Tensor *mask = padded(in, filled_tensor(in, DATA(BOOL), x->shape, constant(1)), before, after, NULL);
  return chosen(in, mask, padded(in, x, before, after, NULL), value);
}

static Tensor *translate_pad(Importer *in) {
  Tensor *x = input(in, 0), *given = optional_input(in, 2);
  Numbers widths = required_list(in, "pads", 1), axes = listed(in, "axes", 3);
  int count = axes.at ? axes.count : x->shape.rank;
  if (widths.count != 2 * count)
    refuse(in, "`pads` does not have two numbers for each axis");
  Number before[MAX_SOURCE_RANK] = {0}, after[MAX_SOURCE_RANK] = {0};
  for (int at = 0; at < count; at++) {
    int axis = axes.at ? as_axis_of(in, fixed_integer(in, axes.at[at], "axes"), x->shape.rank) : at;
    before[axis] = widths.at[at];
    after[axis] = widths.at[count + at];
  }
  double value = float_attribute(in, "value", 0);
  if (!attribute_is(in, "mode", "constant", "constant"))
    return padded(in, x, before, after,
                  attribute_is(in, "mode", "", "edge") ? "mode=\"replicate\"" : "mode=\"reflect\"");
  if (given && element_count(given) > 0 && !is_uniform(in, given, &value))
    return pad_with_tensor(in, x, before, after, given);
  return padded(in, x, before, after,
                value == 0 ? NULL : TEXT(in, "value=%s", element_text(in, x->type, constant(value))));
}

static Number block_size(Importer *in) {
  int64_t size = required_int_attribute(in, "blocksize");
  if (size < 1)
    refuse(in, "attribute `blocksize` is not positive");
  return constant((double)size);
}

static Tensor *translate_depth_to_space(Importer *in) {
  Arena *arena = in->arena;
  Tensor *x = ranked_input(in, 0, 4, 4);
  const Number *size = x->shape.at, block = block_size(in);
  Number channels = number_quotient(arena, size[1], number_product(arena, block, block));
  Tensor *blocks =
      attribute_is(in, "mode", "DCR", "DCR")
          ? TRANSPOSED(in, reshaped(in, x, SIZES(size[0], block, block, channels, size[2], size[3])), 0, 3, 4,
                       1, 5, 2)
          : TRANSPOSED(in, reshaped(in, x, SIZES(size[0], channels, block, block, size[2], size[3])), 0, 1, 4,
                       2, 5, 3);
  return reshaped(
      in, blocks,
      SIZES(size[0], channels, number_product(arena, size[2], block), number_product(arena, size[3], block)));
}

static Tensor *translate_space_to_depth(Importer *in) {
  Arena *arena = in->arena;
  Tensor *x = ranked_input(in, 0, 4, 4);
  const Number *size = x->shape.at, block = block_size(in);
  Number height = number_quotient(arena, size[2], block), width = number_quotient(arena, size[3], block);
  Tensor *blocks =
      TRANSPOSED(in, reshaped(in, x, SIZES(size[0], size[1], height, block, width, block)), 0, 3, 5, 1, 2, 4);
  return reshaped(in, blocks, SIZES(size[0], sizes_product(arena, blocks->shape, 1, 4), height, width));
}

static Tensor *translate_trilu(Importer *in) {
  Tensor *x = ranked_input(in, 0, 2, MAX_SOURCE_RANK), *k = optional_input(in, 1);
  const char *arguments =
      TEXT(in, "%s, upper=%s", k ? refer(in, k) : "0", int_attribute(in, "upper", 1) ? "true" : "false");
  return call_tensor(in, x->shape, "triangle", x, arguments);
}

const Operator shape_operators[] = {
    {"Identity", translate_identity, 1, .takes_ints = true},
    {"Reshape", translate_reshape, 2, "allowzero", .takes_ints = true},
    {"Flatten", translate_flatten, 1, "axis", .takes_ints = true},
    {"Transpose", translate_transpose, 1, "perm", .takes_ints = true},
    {"Squeeze", translate_squeeze, 2, "axes", .takes_ints = true},
    {"Unsqueeze", translate_unsqueeze, 2, "axes", .takes_ints = true},
    {"Concat", translate_concat, ANY_NUMBER, "axis", .takes_ints = true},
    {"Split", translate_split, 2, "axis split num_outputs", .takes_ints = true},
    {"Slice", translate_slice, 5, "starts ends axes", .takes_ints = true},
    {"Gather", translate_gather, 2, "axis", .takes_ints = true},
    {"GatherElements", translate_gather_elements, 2, "axis", .takes_ints = true},
    {"Expand", translate_expand, 2, .takes_ints = true},
    {"Tile", translate_tile, 2, .takes_ints = true},
    {"Pad", translate_pad, 4, "pads value mode=constant|reflect|edge", .takes_ints = true},
    {"DepthToSpace", translate_depth_to_space, 1, "blocksize mode=DCR|CRD", .takes_ints = true},
    {"SpaceToDepth", translate_space_to_depth, 1, "blocksize", .takes_ints = true},
    {"Trilu", translate_trilu, 2, "upper", .takes_ints = true},
    {0},
};
