#include "front/tracer.h"

#include "graph/build.h"

static const char *place_in_text(Span span) {
  return span.source ? span.source->text + span.begin : NULL;
}

static bool is_new_place(Tracer *tracer, Map *places, Span span) {
  const char *key = place_in_text(span);
  void **slot = map_slot(tracer->arena, places, (const void *)&key, sizeof key);
  bool is_new = !*slot;
  *slot = tracer;
  return is_new;
}

// A recursion takes one note, and the middle of a long chain none.
static void note_calls(Tracer *tracer) {
  enum { SHOWN_AT_EACH_END = 5 };
  int shown = 0;
  for (const Frame *frame = tracer->frame; frame; frame = frame->caller) {
    int deepest = frame->depth;
    Span span = frame->span;
    const char *name = frame->name;
    bool skips = ++shown == SHOWN_AT_EACH_END;
    while (frame->caller && (place_in_text(frame->caller->span) == place_in_text(span) ||
                             (skips && frame->caller->depth > SHOWN_AT_EACH_END)))
      frame = frame->caller;
    if (frame->depth == deepest)
      report_note(tracer->diagnostics, span, "in this call of `%s`", name);
    else
      report_note(tracer->diagnostics, span, "in this call of `%s`, and %d more around it", name,
                  deepest - frame->depth);
  }
}

_Noreturn void fail_with_note(Tracer *tracer, Span span, const char *message, Span other, const char *note) {
  tracer->cause = arena_copy(tracer->arena, &span, sizeof span);
  if (tracer->twin_batch)
    longjmp(*tracer->on_failure, 1);
  if (is_new_place(tracer, &tracer->blamed, span)) {
    report_error(tracer->diagnostics, span, "%s", message);
    if (note)
      report_note(tracer->diagnostics, other, "%s", note);
    note_calls(tracer);
  }
  longjmp(++tracer->failure_count < MAX_ERRORS ? *tracer->on_failure : *tracer->on_abort, 1);
}

_Noreturn void fail(Tracer *tracer, Span span, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *message = arena_vprintf(tracer->arena, format, arguments);
  va_end(arguments);
  fail_with_note(tracer, span, message, span, NULL);
}

void warn_once(Tracer *tracer, Span span, const char *message) {
  if (!tracer->training && is_new_place(tracer, &tracer->warned, span))
    report_warning(tracer->diagnostics, span, message);
}

Value unless_failed(Tracer *tracer, Value value) {
  if (!has_failed(value))
    return value;
  tracer->cause = value.cause;
  longjmp(*tracer->on_failure, 1);
}

_Noreturn void abort_trace(Tracer *tracer, Span span, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *message = arena_vprintf(tracer->arena, format, arguments);
  va_end(arguments);
  tracer->on_failure = tracer->on_abort;
  fail_with_note(tracer, span, message, span, NULL);
}

Value attempt(Tracer *tracer, Value (*action)(Tracer *, const Syntax *), const Syntax *syntax) {
  jmp_buf here, *const outer = tracer->on_failure;
  const Frame *const frame = tracer->frame;
  Place *const place = tracer->place;
  const ScopeMark mark = scope_mark(&tracer->scope);
  const int nesting = tracer->nesting, pending = tracer->pending.count;
  tracer->on_failure = &here;
  if (setjmp(here)) {
    tracer->on_failure = outer;
    tracer->frame = frame;
    tracer->nesting = nesting;
    tracer->pending.count = pending;
    scope_leave(&tracer->scope, mark);
    move_to(tracer, place);
    return (Value){.kind = VALUE_FAILED, .cause = tracer->cause};
  }
  Value value = action(tracer, syntax);
  tracer->on_failure = outer;
  return value;
}

void spend(Tracer *tracer, Span span, int64_t work) {
  tracer->work += work;
  if (tracer->work > MAX_WORK)
    abort_trace(tracer, span, "the program does too much at compile time: the limit is %d steps", MAX_WORK);
}

Value *make_values(Tracer *tracer, Span span, int64_t count) {
  spend(tracer, span, count);
  return NEW_ARRAY(tracer->arena, Value, count);
}

void check_rank(Tracer *tracer, Span span, int64_t rank) {
  if (rank > MAX_SOURCE_RANK)
    fail(tracer, span, "a tensor has at most %d axes, and this one would have %d", MAX_SOURCE_RANK,
         (int)rank);
}

Shape checked_shape(Tracer *tracer, Span span, Shape shape) {
  int64_t count = 1;
  for (int axis = 0; axis < shape.rank; axis++)
    if (__builtin_mul_overflow(count, shape.dims[axis], &count) || count > MAX_ELEMENTS)
      fail(tracer, span, "a tensor of shape %s is too large: the limit is %d elements",
           shape_text(tracer->arena, shape), MAX_ELEMENTS);
  return shape;
}

void check_node_count(Tracer *tracer, Span span, int64_t coming) {
  if (tracer->graph->nodes.count + coming > MAX_NODES)
    abort_trace(tracer, span, "the net is too large: the limit is %d primitive operations", MAX_NODES);
}

int begin_operation(Tracer *tracer, Span span) {
  check_node_count(tracer, span, 0);
  tracer->graph->origin = (Origin){.span = span, .name = ""};
  return tracer->graph->nodes.count;
}

Value end_operation(Tracer *tracer, Span span, int first_node, Value result) {
  Graph *graph = tracer->graph;
  if (result.kind == VALUE_TENSOR && result.tensor->id < first_node)
    result.tensor = build_unary(graph, OP_COPY, result.tensor);
  check_node_count(tracer, span, 0);
  for (int id = first_node; id < graph->nodes.count; id++)
    checked_shape(tracer, span, graph->nodes.items[id]->shape);
  return result;
}

Place *move_to(Tracer *tracer, Place *place) {
  Place *before = tracer->place;
  while (tracer->node_places.count < tracer->graph->nodes.count)
    PUSH(tracer->arena, tracer->node_places, before);
  tracer->place = place;
  return before;
}
