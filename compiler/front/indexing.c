#include "front/indexing.h"

#include <inttypes.h>

#include "front/batch.h"
#include "front/evaluate.h"
#include "graph/build.h"

typedef struct {
  enum { SUBSCRIPT_NUMBER, SUBSCRIPT_SLICE, SUBSCRIPT_NEW_AXIS } kind;
  int64_t start, end, step;
  bool counts_batches, counts_cells; // whether a bound follows the batch, and whether anything else cuts
  Span span;
} Subscript;

// The elements that a subscript takes from one axis.
typedef struct {
  int64_t start, step, count;
} Run;

static int64_t as_index(Tracer *tracer, Span span, Value value) {
  if (value.kind == VALUE_TENSOR)
    fail(tracer, span,
         "an index is known at compile time; to look up by a tensor, use `gather` or `embedding`");
  if (value.kind != VALUE_INT)
    fail(tracer, span, "an index is an integer, not %s%s", describe(tracer->arena, value),
         integer_advice(value));
  return value.integer;
}

static int64_t evaluate_bound(Tracer *tracer, Subscript *slice, const Syntax *bound, int64_t otherwise) {
  Value value = bound ? evaluate(tracer, bound) : NONE_VALUE;
  int64_t index = !bound || value.kind == VALUE_NONE ? otherwise : as_index(tracer, bound->span, value);
  slice->counts_batches |= value.follows_batch;
  slice->counts_cells |= !value.follows_batch && index != otherwise;
  return index;
}

static Subscript evaluate_subscript(Tracer *tracer, const Syntax *syntax) {
  Subscript subscript = {.kind = SUBSCRIPT_SLICE, .span = syntax->span};
  if (syntax->kind != SYNTAX_SLICE) {
    Value value = evaluate(tracer, syntax);
    subscript.kind = value.kind == VALUE_NONE ? SUBSCRIPT_NEW_AXIS : SUBSCRIPT_NUMBER;
    subscript.start = value.kind == VALUE_NONE ? 0 : as_index(tracer, syntax->span, value);
    subscript.counts_batches = value.follows_batch;
    subscript.counts_cells = true;
    return subscript;
  }
  subscript.start = evaluate_bound(tracer, &subscript, syntax->value, 0);
  subscript.end = evaluate_bound(tracer, &subscript, syntax->other, INT64_MAX);
  subscript.step = evaluate_bound(tracer, &subscript, syntax->last, 1);
  subscript.counts_cells |= subscript.step != 1;
  if (subscript.step < 1)
    fail(tracer, syntax->span, "a slice's step is positive, not %" PRId64 "%s", subscript.step,
         subscript.step < 0 ? ": `flip(x, axis)` reverses an axis" : "");
  return subscript;
}

// The count is 0 for an empty slice, and for a number that is out of range.
static Run run_of(const Subscript *subscript, int64_t size) {
  int64_t start = clipped(subscript->start, size);
  if (subscript->kind == SUBSCRIPT_NUMBER)
    return (Run){start, 1, subscript->start >= -size && subscript->start < size};
  int64_t length = clipped(subscript->end, size) - start;
  return (Run){start, subscript->step, length > 0 ? (length - 1) / subscript->step + 1 : 0};
}

static Value index_list(Tracer *tracer, const Syntax *index, Value list) {
  Subscript subscript = evaluate_subscript(tracer, index->items.items[0]);
  if (index->items.count > 1 || subscript.kind == SUBSCRIPT_NEW_AXIS)
    fail(tracer, index->span, "a list takes one index or one slice");
  require_of_batch(tracer, index->span, !subscript.counts_batches);
  Run run = run_of(&subscript, list.count);
  if (subscript.kind == SUBSCRIPT_NUMBER && run.count == 0)
    fail(tracer, subscript.span, "index %" PRId64 " is out of range for %s, which has %s", subscript.start,
         describe(tracer->arena, list), counted(tracer->arena, list.count, "item", "items"));
  if (subscript.kind == SUBSCRIPT_NUMBER)
    return list.items[run.start];
  if (run.step == 1)
    return list_value(list.items + run.start, (int)run.count);
  Value *items = make_values(tracer, index->span, run.count);
  for (int at = 0; at < run.count; at++)
    items[at] = list.items[run.start + at * run.step];
  return list_value(items, (int)run.count);
}

static Run run_along(Tracer *tracer, const Subscript *subscript, Value base, int axis) {
  Shape shape = base.tensor->shape;
  if (axis >= shape.rank)
    fail(tracer, subscript->span, "too many indices for %s, which has %s", describe(tracer->arena, base),
         counted(tracer->arena, shape.rank, "axis", "axes"));
  require_of_batch(tracer, subscript->span,
                   size_follows_batch(tracer, shape.dims[axis]) ? !subscript->counts_cells
                                                                : !subscript->counts_batches);
  Run run = run_of(subscript, shape.dims[axis]);
  if (run.count == 0 && subscript->kind == SUBSCRIPT_NUMBER)
    fail(tracer, subscript->span,
         "index %" PRId64 " is out of range for axis %d of %s: it runs from 0 to %" PRId64, subscript->start,
         axis, describe(tracer->arena, base), shape.dims[axis] - 1);
  if (run.count == 0)
    fail(tracer, subscript->span,
         "this slice of axis %d of %s is empty, and a tensor has at least one element", axis,
         describe(tracer->arena, base));
  return run;
}

static Node *select_from(Tracer *tracer, Span span, Value base, const Subscript *subscripts, int count) {
  Node *x = base.tensor;
  Shape shape = SCALAR_SHAPE;
  int axis = 0;
  for (int at = 0; at < count || axis < x->shape.rank; at++) {
    Run run = {.count = 1};
    if (at >= count) {
      run.count = x->shape.dims[axis++];
    } else if (subscripts[at].kind != SUBSCRIPT_NEW_AXIS) {
      run = run_along(tracer, &subscripts[at], base, axis);
      if (run.count < x->shape.dims[axis])
        x = build_slice(tracer->graph, x, axis, run.start, run.step, run.count);
      axis++;
    }
    if (at >= count || subscripts[at].kind != SUBSCRIPT_NUMBER) {
      check_rank(tracer, span, shape.rank + 1);
      shape = shape_insert(shape, shape.rank, run.count);
    }
  }
  return build_reshape(tracer->graph, x, shape);
}

static Value index_tensor(Tracer *tracer, const Syntax *index, Value base) {
  spend(tracer, index->span, index->items.count * (int64_t)(sizeof(Subscript) / sizeof(Value)));
  Subscript *subscripts = NEW_ARRAY(tracer->arena, Subscript, index->items.count);
  EACH (item, index->items)
    subscripts[item_at] = evaluate_subscript(tracer, item);
  int first_node = begin_operation(tracer, index->span);
  Node *selected = select_from(tracer, index->span, base, subscripts, index->items.count);
  return end_operation(tracer, index->span, first_node, tensor_value(selected));
}

Value apply_index(Tracer *tracer, const Syntax *index, Value base) {
  if (base.kind == VALUE_LIST)
    return index_list(tracer, index, base);
  if (base.kind != VALUE_TENSOR)
    fail(tracer, index->span, "only lists and tensors can be indexed, not %s", describe(tracer->arena, base));
  return index_tensor(tracer, index, base);
}
