#include "front/calls.h"

#include <string.h>

#include "front/batch.h"
#include "front/builtins.h"
#include "front/evaluate.h"
#include "front/statements.h"

// A call whose arguments are being matched. They lie on Tracer.pending, which moves as it grows.
typedef struct {
  const Syntax *call, *definition;
  const Builtin *builtin; // NULL for a block
  bool is_piped, may_own_weights;
  int given;   // where the arguments start, as they are written
  int matched; // where they start again, one for each formal
  const char *name;
  bool is_frozen;
} Match;

static Argument *pending(Tracer *tracer, int at) {
  return &tracer->pending.items[at];
}

static Words formal_names(Arena *arena, const Syntax *definition) {
  Words names = {0};
  EACH (formal, definition->names)
    PUSH(arena, names, formal->text);
  return names;
}

// Fails, and shows what the callee takes.
static _Noreturn void fail_to_match(Tracer *tracer, const Match *match, Span span, const char *message) {
  if (match->builtin)
    fail_with_note(tracer, span, message, (Span){0},
                   arena_printf(tracer->arena, "its form is %s", match->builtin->signature));
  fail_with_note(tracer, span, message, match->definition->span, "the block is defined here");
}

// An error stays on the line of the call, and points at the argument where that is there too.
static Span argument_span(const Syntax *call, const Syntax *argument) {
  return argument->span.line == call->span.line ? argument->span : call->span;
}

static void push_arguments(Tracer *tracer, const Syntax *call, const Value *piped) {
  if (piped)
    PUSH(tracer->arena, tracer->pending, (Argument){NULL, *piped, call->span});
  EACH (item, call->items) {
    bool is_named = item->kind == SYNTAX_NAMED;
    if (!is_named && item_at > 0 && call->items.items[item_at - 1]->kind == SYNTAX_NAMED)
      fail(tracer, item->span, "this argument needs a name, as it follows one that has a name");
    Value value = evaluate(tracer, is_named ? item->value : item);
    PUSH(tracer->arena, tracer->pending,
         (Argument){is_named ? item->text : NULL, value, argument_span(call, item)});
  }
}

// Takes `name=` and `trainable=`, which every layer and block has.
static bool take_setting(Tracer *tracer, Match *match, const Argument *argument) {
  Value value = argument->value;
  bool is_name = strcmp(argument->name, "name") == 0;
  if (!is_name && strcmp(argument->name, "trainable") != 0)
    return false;
  if (!match->may_own_weights)
    fail(tracer, argument->span, "`%s` has no weights, so it takes no `%s=`", match->definition->text,
         argument->name);
  if (is_name ? value.kind != VALUE_STRING && value.kind != VALUE_NONE : value.kind != VALUE_BOOL)
    fail(tracer, argument->span, "`%s=` takes %s, not %s", argument->name,
         is_name ? "a string" : "true or false", describe(tracer->arena, value));
  if (is_name)
    match->name = value.kind == VALUE_STRING ? value.string : NULL;
  else
    match->is_frozen = !value.integer;
  return true;
}

static int formal_named(Tracer *tracer, const Match *match, const Argument *argument) {
  const Syntax *definition = match->definition;
  spend(tracer, argument->span, definition->names.count / 4);
  EACH (formal, definition->names)
    if (strcmp(formal->text, argument->name) == 0)
      return formal_at;
  Words names = formal_names(tracer->arena, definition);
  if (match->may_own_weights) {
    PUSH(tracer->arena, names, "name");
    PUSH(tracer->arena, names, "trainable");
  }
  const char *advice = match->builtin ? advice_on_argument(argument->name) : NULL;
  fail_to_match(tracer, match, argument->span,
                arena_printf(tracer->arena, "`%s` has no argument `%s`%s", definition->text, argument->name,
                             advice ? advice : suggestion(tracer->arena, argument->name, names)));
}

static const char *pipe_advice(Arena *arena, const Match *match) {
  if (!match->is_piped || match->definition->names.count == 0)
    return "";
  return arena_printf(arena, "; the pipe already gives `%s`, so the arguments here follow it",
                      match->definition->names.items[0]->text);
}

static const char *advice_on_surplus(Arena *arena, const Match *match) {
  const SyntaxList *formals = &match->definition->names;
  const char *last = match->builtin ? formals->items[formals->count - 1]->text : "";
  if (strcmp(last, "dims") == 0 || strcmp(last, "order") == 0)
    return arena_printf(arena, "; `%s` is one list, in square brackets", last);
  return pipe_advice(arena, match);
}

// `dense(8)` would make a layer in other frameworks, to be applied later.
static const char *advice_on_missing(Tracer *tracer, const Match *match) {
  bool lacks_tensor =
      match->builtin && match->builtin->is_layer && is_number(pending(tracer, match->matched)->value);
  return lacks_tensor
             ? ": a layer is applied where it is written, so its tensor comes first, or through a pipe"
             : "";
}

static void match_argument(Tracer *tracer, Match *match, int position) {
  const Argument *argument = pending(tracer, match->given + position);
  const Syntax *definition = match->definition;
  Arena *arena = tracer->arena;
  if (argument->name && take_setting(tracer, match, argument))
    return;
  int formal = argument->name ? formal_named(tracer, match, argument) : position;
  if (formal >= definition->names.count)
    fail_to_match(tracer, match, argument->span,
                  arena_printf(arena, "too many arguments: `%s` takes %d%s", definition->text,
                               definition->names.count, advice_on_surplus(arena, match)));
  Argument *slot = pending(tracer, match->matched + formal);
  if (!has_failed(slot->value))
    fail_to_match(tracer, match, argument->span,
                  arena_printf(arena, "`%s` is given `%s` twice%s", definition->text, slot->name,
                               pipe_advice(arena, match)));
  slot->value = argument->value;
  slot->span = argument->span;
}

// A formal that is left to its default keeps FAILED_VALUE.
static void match_arguments(Tracer *tracer, Match *match) {
  const Syntax *definition = match->definition;
  match->matched = tracer->pending.count;
  spend(tracer, match->call->span, definition->names.count);
  EACH (formal, definition->names)
    PUSH(tracer->arena, tracer->pending, (Argument){formal->text, FAILED_VALUE, match->call->span});
  for (int position = 0; position < match->matched - match->given; position++)
    match_argument(tracer, match, position);
  EACH (formal, definition->names)
    if (!formal->value && has_failed(pending(tracer, match->matched + formal_at)->value))
      fail_to_match(tracer, match, match->call->span,
                    arena_printf(tracer->arena, "`%s` needs its argument `%s`%s", definition->text,
                                 formal->text, advice_on_missing(tracer, match)));
}

static Place *place_for(Tracer *tracer, const Match *match) {
  spend(tracer, match->call->span, PLACE_WORK);
  return call_place(tracer->arena, tracer->place, match->definition, match->name, match->is_frozen);
}

static Value call_builtin(Tracer *tracer, const Match *match) {
  const Builtin *builtin = match->builtin;
  Span span = match->call->span;
  Argument *arguments = pending(tracer, match->matched);
  EACH (formal, match->definition->names)
    if (has_failed(arguments[formal_at].value))
      arguments[formal_at].value = evaluate(tracer, formal->value); // a literal, which pushes nothing
  for (int at = 0; at < match->definition->names.count && !builtin->takes_sizes; at++)
    require_fixed(tracer, span, arguments[at].value);
  Place *statement = move_to(tracer, builtin->is_layer ? place_for(tracer, match) : tracer->place);
  Call call = {tracer,
               tracer->arena,
               tracer->graph,
               builtin,
               match->definition->text,
               span,
               arguments,
               match->definition->names.count};
  int first_node = begin_operation(tracer, span);
  Value result = end_operation(tracer, span, first_node, builtin->run(&call));
  move_to(tracer, statement);
  return result;
}

static void check_call_limits(Tracer *tracer, const Frame *frame) {
  if (frame->depth > MAX_CALL_DEPTH)
    abort_trace(tracer, frame->span, "calls are nested over %d deep: does the recursion of `%s` ever end?",
                MAX_CALL_DEPTH, frame->name);
  if (++tracer->calls > MAX_CALLS)
    abort_trace(tracer, frame->span, "too many calls: blocks are expanded, and the limit is %d in all",
                MAX_CALLS);
}

static Value call_block(Tracer *tracer, const Match *match) {
  const Frame *caller = tracer->frame;
  Frame frame = {caller, match->definition->text, match->call->span, caller ? caller->depth + 1 : 1};
  check_call_limits(tracer, &frame);
  Place *place = place_for(tracer, match);
  tracer->frame = &frame;
  ScopeMark mark = scope_enter_call(&tracer->scope);
  const SyntaxList *formals = &match->definition->names;
  EACH (formal, *formals) // a default sees all the arguments that are given
    if (!has_failed(pending(tracer, match->matched + formal_at)->value))
      scope_bind(&tracer->scope, formal->text, pending(tracer, match->matched + formal_at)->value,
                 formal->span);
  EACH (formal, *formals)
    if (has_failed(pending(tracer, match->matched + formal_at)->value))
      scope_bind(&tracer->scope, formal->text, evaluate(tracer, formal->value), formal->span);
  Value result = run_body(tracer, place, match->definition);
  scope_leave(&tracer->scope, mark);
  tracer->frame = caller;
  return unless_failed(tracer, result);
}

Value call_function(Tracer *tracer, const Syntax *call, const Function *function, const Value *piped) {
  const Builtin *builtin = function->builtin;
  Match match = {.call = call,
                 .definition = function->definition,
                 .builtin = builtin,
                 .is_piped = piped,
                 .may_own_weights = !builtin || builtin->is_layer,
                 .given = tracer->pending.count};
  push_arguments(tracer, call, piped);
  match_arguments(tracer, &match);
  Value result = builtin ? call_builtin(tracer, &match) : call_block(tracer, &match);
  tracer->pending.count = match.given;
  return result;
}
