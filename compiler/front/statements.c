#include "front/statements.h"

#include <string.h>

#include "front/builtins.h"
#include "front/calls.h"
#include "front/evaluate.h"
#include "front/operands.h"
#include "front/weights.h"
#include "graph/build.h"

static void bind(Tracer *tracer, const Syntax *name, Value value) {
  const Binding *earlier = scope_find_local(&tracer->scope, name->text);
  if (earlier)
    fail_with_note(
        tracer, name->span,
        arena_printf(tracer->arena,
                     "`%s` is already bound, and a name is bound once: choose another, or join the "
                     "steps with a pipe, as in `y = f(x) |> relu`",
                     name->text),
        earlier->span, "it is first bound here");
  scope_bind(&tracer->scope, name->text, value, name->span);
}

static void run_bind(Tracer *tracer, const Syntax *statement) {
  Value value = evaluate_results(tracer, statement->value);
  int count = value.kind == VALUE_RESULTS ? value.count : 1;
  if (statement->names.count > count)
    fail(tracer, statement->names.items[count]->span, "there are %d names for only %s",
         statement->names.count, counted(tracer->arena, count, "result", "results"));
  EACH (name, statement->names)
    bind(tracer, name, value.kind == VALUE_RESULTS ? value.items[name_at] : value);
}

static Value run_return(Tracer *tracer, const Syntax *statement) {
  int count = statement->items.count;
  if (count == 1)
    return evaluate_results(tracer, statement->items.items[0]);
  Value *results = make_values(tracer, statement->span, count);
  EACH (item, statement->items)
    results[item_at] = attempt(tracer, evaluate, item); // one that fails leaves the others usable
  return results_value(results, count);
}

static Type declared_type(Tracer *tracer, const Syntax *type) {
  const Type types[] = {TYPE_FLOAT, TYPE_INT, TYPE_BYTE};
  for (int at = 0; at < COUNT_OF(types); at++)
    if (strcmp(type->text, type_name(types[at])) == 0)
      return types[at];
  fail(tracer, type->span,
       "unknown type `%s`: there are `float`, whose width --precision sets, `int` and `byte`", type->text);
}

static Shape declared_shape(Tracer *tracer, const Syntax *type) {
  check_rank(tracer, type->span, type->items.count);
  Shape shape = {.rank = type->items.count};
  EACH (item, type->items) {
    Value size = evaluate(tracer, item);
    if (size.kind == VALUE_NONE || (size.kind == VALUE_INT && size.integer == -1))
      fail(tracer, item->span,
           "a size is a positive integer, not %s: every size is fixed, and the constant `batch` stands for "
           "the rows",
           describe(tracer->arena, size));
    if (size.kind != VALUE_INT || size.integer < 1)
      fail(tracer, item->span, "a size is a positive integer, not %s%s", describe(tracer->arena, size),
           integer_advice(size));
    shape.dims[item_at] = size.integer;
  }
  return checked_shape(tracer, type->span, shape);
}

static bool starts_with_batch(const Tracer *tracer, const Syntax *type) {
  const Syntax *first = type->items.count ? type->items.items[0] : NULL;
  return first && first->kind == SYNTAX_NAME && strcmp(first->text, "batch") == 0 &&
         !scope_find_local(&tracer->scope, "batch");
}

// The first trace gives the net its inputs, and the second finds them there.
static void run_input(Tracer *tracer, const Syntax *statement) {
  const Syntax *type = statement->other;
  int slot = tracer->input_count++;
  Port port = {.name = statement->text, .type = declared_type(tracer, type), .span = statement->span};
  port.shape = declared_shape(tracer, type);
  port.batched = starts_with_batch(tracer, type);
  Net *net = tracer->net;
  if (!tracer->training)
    PUSH(net->arena, net->inputs, port);
  else if (!shape_equal(port.shape, net->inputs.items[slot].shape))
    fail(tracer, port.span, "the shape of input `%s` depends on `training`", port.name);
  if (port.batched)
    net->batch = port.shape.dims[0];
  begin_operation(tracer, port.span);
  Node *node =
      build_node(tracer->graph, OP_INPUT, port.type, port.shape, (Attributes){.slot = slot}, 0, NULL);
  bind(tracer, statement, tensor_value(build_cast(tracer->graph, node, promoted(port.type, TYPE_INT))));
}

static void run_param(Tracer *tracer, const Syntax *statement) {
  const Syntax *type = statement->other;
  if (declared_type(tracer, type) != TYPE_FLOAT)
    fail(tracer, type->span, "a param is a `float`, not `%s`", type->text);
  Shape shape = declared_shape(tracer, type);
  Value first = evaluate(tracer, statement->value);
  begin_operation(tracer, statement->span);
  Start start = {.kind = START_COMPUTED,
                 .node = broadcast_floats(tracer, statement->span, "the first value", first, shape)};
  Weight *weight = use_weight(tracer, statement->span, tracer->place->parent, statement->text, shape, start);
  bind(tracer, statement, tensor_value(weight->node));
}

static Node *evaluate_tensor(Tracer *tracer, const Syntax *statement, const char *what, Type least) {
  Value value = evaluate(tracer, statement->value);
  if (!is_numeric(value))
    fail(tracer, statement->value->span, "%s is a tensor or a number, not %s", what,
         describe(tracer->arena, value));
  if (statement->kind == SYNTAX_OUTPUT)
    bind(tracer, statement, value);
  begin_operation(tracer, statement->span);
  return as_tensor(tracer, statement->span, value, promoted(type_of(value), least));
}

static void run_output(Tracer *tracer, const Syntax *statement) {
  Node *value = evaluate_tensor(tracer, statement, "an output", TYPE_INT);
  PUSH(tracer->arena, tracer->trace->outputs, (Output){statement->text, value, statement->span});
}

static Average evaluate_average(Tracer *tracer, const Syntax *statement, const char *what) {
  Average average = {.name = statement->text, .span = statement->span};
  average.values = evaluate_tensor(tracer, statement, what, TYPE_FLOAT);
  if (statement->other) {
    Value weights = evaluate(tracer, statement->other);
    begin_operation(tracer, statement->span);
    average.weights = broadcast_floats(tracer, statement->other->span, "what follows `over`", weights,
                                       average.values->shape);
  }
  return average;
}

static void run_metric(Tracer *tracer, const Syntax *statement) {
  Average metric = evaluate_average(tracer, statement, "a metric");
  PUSH(tracer->arena, tracer->trace->metrics, metric);
  if (!tracer->training)
    PUSH(tracer->arena, tracer->net->metrics, metric.name);
}

static void bind_control(Tracer *tracer, const char *name, netc_control word, Span span) {
  Node *value = build_cast(tracer->graph, build_control(tracer->graph, tracer->net, word), TYPE_FLOAT);
  scope_bind(&tracer->scope, name, tensor_value(value), span);
}

static void run_optimizer(Tracer *tracer, const Syntax *statement) {
  const Function *optimizer = find_optimizer(tracer, statement->value);
  ScopeMark mark = scope_mark(&tracer->scope);
  begin_operation(tracer, statement->span);
  bind_control(tracer, "step", NETC_STEP, statement->span);
  bind_control(tracer, "steps", NETC_STEPS, statement->span);
  call_function(tracer, statement->value, optimizer, NULL);
  scope_leave(&tracer->scope, mark);
}

static Value run_statement(Tracer *tracer, const Syntax *statement) {
  switch (statement->kind) {
  case SYNTAX_BIND: run_bind(tracer, statement); break;
  case SYNTAX_INPUT: run_input(tracer, statement); break;
  case SYNTAX_PARAM: run_param(tracer, statement); break;
  case SYNTAX_OUTPUT: run_output(tracer, statement); break;
  case SYNTAX_LOSS: tracer->trace->loss = evaluate_average(tracer, statement, "a loss"); break;
  case SYNTAX_METRIC: run_metric(tracer, statement); break;
  case SYNTAX_OPTIMIZER: run_optimizer(tracer, statement); break;
  default: return run_return(tracer, statement);
  }
  return NONE_VALUE;
}

// What uses the names of a failed statement then fails without a message of its own.
static void spoil_names(Tracer *tracer, const Syntax *statement, Value failure) {
  if (binds_its_name(statement))
    scope_bind(&tracer->scope, statement->text, failure, statement->span);
  EACH (name, statement->names)
    scope_bind(&tracer->scope, name->text, failure, name->span);
}

// A result that failed keeps its position, with no value.
static void spoil_result(Tracer *tracer, const Syntax *statement, Value failure) {
  Average average = {.name = statement->text, .span = *failure.cause};
  if (statement->kind == SYNTAX_OUTPUT)
    PUSH(tracer->arena, tracer->trace->outputs, (Output){.name = statement->text, .span = *failure.cause});
  else if (statement->kind == SYNTAX_METRIC)
    PUSH(tracer->arena, tracer->trace->metrics, average);
  else if (statement->kind == SYNTAX_LOSS)
    tracer->trace->loss = average;
}

Value run_body(Tracer *tracer, Place *call, const Syntax *definition) {
  Place *caller = tracer->place;
  Value result = NONE_VALUE;
  EACH (statement, definition->items) {
    bool is_named = binds_its_name(statement) || statement->kind == SYNTAX_METRIC;
    spend(tracer, statement->span, PLACE_WORK);
    move_to(tracer, statement_place(tracer->arena, call, is_named ? statement->text : "", statement));
    result = attempt(tracer, run_statement, statement);
    if (has_failed(result)) {
      spoil_names(tracer, statement, result);
      spoil_result(tracer, statement, result);
    }
  }
  move_to(tracer, caller);
  return result;
}
