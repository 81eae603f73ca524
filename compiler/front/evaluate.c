#include "front/evaluate.h"

#include <string.h>

#include "front/batch.h"
#include "front/calls.h"
#include "front/indexing.h"
#include "front/operators.h"

// The statement of the running block or net that binds this name further down, or NULL.
static const Syntax *later_binding(const Tracer *tracer, const Syntax *name) {
  const Syntax *owner = tracer->place->parent->code;
  for (int at = 0; tracer->is_in_net && at < owner->items.count; at++) {
    const Syntax *statement = owner->items.items[at];
    if (statement->span.begin > name->span.begin && binds_its_name(statement) &&
        strcmp(statement->text, name->text) == 0)
      return statement;
  }
  return NULL;
}

static const char *advice_on_unknown(Tracer *tracer, const char *name, bool for_call) {
  if (for_call && advice_on_operation(name))
    return advice_on_operation(name);
  Words names = scope_visible_names(&tracer->scope, for_call);
  const char *const literals[] = {"true", "false", "none"};
  for (int at = 0; !for_call && at < COUNT_OF(literals); at++)
    PUSH(tracer->arena, names, literals[at]);
  const char *nearest = suggestion(tracer->arena, name, names);
  return !*nearest && strcmp(name, "batch") == 0 ? ": define it above the net, as in `const batch = 64`"
                                                 : nearest;
}

static _Noreturn void fail_on_unknown(Tracer *tracer, const Syntax *syntax, bool for_call) {
  const char *name = syntax->text;
  EACH (definition, tracer->definitions)
    if (strcmp(definition->text, name) == 0)
      fail_with_note(
          tracer, syntax->span,
          arena_printf(tracer->arena, "`%s` is not defined yet: a constant sees only what is above it", name),
          definition->span, "it is defined here");
  const Syntax *later = for_call ? NULL : later_binding(tracer, syntax);
  if (later)
    fail_with_note(
        tracer, syntax->span,
        arena_printf(tracer->arena, "`%s` is not bound yet: statements run from the top down", name),
        later->span, "it is bound here");
  if (scope_caller_has(&tracer->scope, name))
    fail(tracer, syntax->span, "a block does not see its caller's `%s`: pass it as an argument", name);
  if (!for_call && (strcmp(name, "step") == 0 || strcmp(name, "steps") == 0))
    fail(tracer, syntax->span, "`%s` is known only in an optimizer's `lr`", name);
  fail(tracer, syntax->span, "unknown %s `%s`%s", for_call ? "operation" : "name", name,
       advice_on_unknown(tracer, name, for_call));
}

Value look_up(Tracer *tracer, const Syntax *name, bool for_call) {
  const Value *nearest = scope_find(&tracer->scope, name->text, false);
  if (!nearest)
    fail_on_unknown(tracer, name, for_call);
  unless_failed(tracer, *nearest);
  if (!for_call || nearest->kind == VALUE_FUNCTION)
    return *nearest;
  const Value *callable = scope_find(&tracer->scope, name->text, true);
  if (!callable)
    fail(tracer, name->span, "`%s` is %s, which cannot be called%s", name->text,
         describe(tracer->arena, *nearest),
         nearest->kind == VALUE_TENSOR ? ": to use a layer's weights again, give both calls the same `name=`"
                                       : "");
  return *callable;
}

static void descend(Tracer *tracer, Span span) {
  spend(tracer, span, 1);
  if (++tracer->nesting > MAX_NESTING)
    abort_trace(tracer, span, "expressions and calls are nested over %d deep", MAX_NESTING);
  if ((uintptr_t)__builtin_frame_address(0) < tracer->stack_limit)
    abort_trace(tracer, span, "expressions and calls are nested over what the stack holds (see `ulimit -s`)");
}

static Value first_result(Tracer *tracer, Value value) {
  return value.kind == VALUE_RESULTS ? unless_failed(tracer, value.items[0]) : value;
}

static Value evaluate_list(Tracer *tracer, const Syntax *list) {
  Value *items = make_values(tracer, list->span, list->items.count);
  EACH (item, list->items)
    items[item_at] = evaluate(tracer, item);
  return list_value(items, list->items.count);
}

static Value evaluate_if(Tracer *tracer, const Syntax *syntax) {
  Value condition = evaluate(tracer, syntax->value);
  if (condition.kind == VALUE_TENSOR)
    fail(tracer, syntax->value->span,
         "`if` chooses at compile time, but this condition is a tensor, %s: write where(condition, a, b)",
         describe(tracer->arena, condition));
  if (!is_number(condition))
    fail(tracer, syntax->value->span, "a condition is true or false, not %s: compare it with `==` or `!=`",
         describe(tracer->arena, condition));
  require_fixed(tracer, syntax->value->span, condition);
  return evaluate_results(tracer, real_of(condition) != 0 ? syntax->other : syntax->last);
}

// What a loop's variable runs through: a list's items, or else the integers from `first`.
typedef struct {
  const Value *items;
  int64_t first, count;
} Turns;

static int64_t evaluate_range_end(Tracer *tracer, const Syntax *end) {
  Value value = evaluate(tracer, end);
  if (value.kind != VALUE_INT)
    fail(tracer, end->span, "a range's ends are integers, not %s%s", describe(tracer->arena, value),
         integer_advice(value));
  require_fixed(tracer, end->span, value);
  return value.integer;
}

static Turns evaluate_turns(Tracer *tracer, const Syntax *sequence) {
  if (sequence->kind == SYNTAX_RANGE) {
    int64_t first = evaluate_range_end(tracer, sequence->value),
            end = evaluate_range_end(tracer, sequence->other);
    return (Turns){.first = first,
                   .count = exact_arithmetic(tracer, sequence->span, OP_SUB, max64(end, first), first)};
  }
  Value list = evaluate(tracer, sequence);
  if (list.kind != VALUE_LIST)
    fail(tracer, sequence->span, "`for` runs through a range such as 0..4, or a list, not %s",
         describe(tracer->arena, list));
  return (Turns){.items = list.items, .count = list.count};
}

static Value apply_steps(Tracer *tracer, const Syntax *owner, Value carried);

static Value apply_loop(Tracer *tracer, const Syntax *loop, Value carried) {
  Turns turns = evaluate_turns(tracer, loop->value);
  if (turns.count > MAX_TURNS - tracer->turns)
    abort_trace(tracer, loop->span, "too many loop turns: loops are unrolled, and the limit is %d in all",
                MAX_TURNS);
  tracer->turns += turns.count;
  descend(tracer, loop->span);
  tracer->place->open_loops++;
  for (int64_t turn = 0; turn < turns.count; turn++) {
    ScopeMark mark = scope_mark(&tracer->scope);
    scope_bind(&tracer->scope, loop->other->text,
               turns.items ? turns.items[turn] : int_value(turns.first + turn), loop->other->span);
    carried = apply_steps(tracer, loop, carried);
    scope_leave(&tracer->scope, mark);
  }
  tracer->place->open_loops--;
  tracer->nesting--;
  return carried;
}

static Value apply_operator(Tracer *tracer, const Syntax *step, Value left) {
  bool is_decided = is_number(left) && step->op == (real_of(left) != 0 ? OP_OR : OP_AND);
  return is_decided ? bool_value(step->op == OP_OR)
                    : apply_binary(tracer, step, left, evaluate(tracer, step->value));
}

// Sends a value through the steps of a chain or a loop.
static Value apply_steps(Tracer *tracer, const Syntax *owner, Value carried) {
  EACH (step, owner->items) {
    carried = first_result(tracer, carried);
    spend(tracer, step->span, 1);
    switch (step->kind) {
    case SYNTAX_BINARY: carried = apply_operator(tracer, step, carried); break;
    case SYNTAX_INDEX: carried = apply_index(tracer, step, carried); break;
    case SYNTAX_FOR: carried = apply_loop(tracer, step, carried); break;
    default: carried = call_function(tracer, step, look_up(tracer, step, true).function, &carried); break;
    }
  }
  return carried;
}

static Value evaluate_by_kind(Tracer *tracer, const Syntax *syntax) {
  switch (syntax->kind) {
  case SYNTAX_INTEGER: return int_value(syntax->integer);
  case SYNTAX_REAL: return float_value(syntax->real);
  case SYNTAX_BOOL: return bool_value(syntax->integer);
  case SYNTAX_STRING: return (Value){.kind = VALUE_STRING, .string = syntax->text};
  case SYNTAX_NAME: return look_up(tracer, syntax, false);
  case SYNTAX_LIST: return evaluate_list(tracer, syntax);
  case SYNTAX_UNARY: return apply_unary(tracer, syntax, evaluate(tracer, syntax->value));
  case SYNTAX_IF: return evaluate_if(tracer, syntax);
  case SYNTAX_CALL: return call_function(tracer, syntax, look_up(tracer, syntax, true).function, NULL);
  case SYNTAX_CHAIN: return apply_steps(tracer, syntax, evaluate(tracer, syntax->value));
  default: return NONE_VALUE;
  }
}

Value evaluate_results(Tracer *tracer, const Syntax *expression) {
  descend(tracer, expression->span);
  Value value = evaluate_by_kind(tracer, expression);
  tracer->nesting--;
  return value;
}

Value evaluate(Tracer *tracer, const Syntax *expression) {
  return first_result(tracer, evaluate_results(tracer, expression));
}
