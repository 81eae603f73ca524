#include "front/front.h"

#include <math.h>
#include <string.h>
#include <sys/resource.h>

#include "front/builtins.h"
#include "front/evaluate.h"
#include "front/module.h"
#include "front/statements.h"
#include "front/weights.h"

// What the two traces of a net have in common.
typedef struct {
  Diagnostics *diagnostics;
  Module module;
  Net *net;
  WeightTable weights;
  int64_t twin_batch;
} Compilation;

static void define_globals(Tracer *tracer, Place *root) {
  Scope *scope = &tracer->scope;
  define_builtins(tracer);
  scope_define_builtin(scope, "pi", float_value(M_PI));
  scope_define_builtin(scope, "inf", float_value(INFINITY));
  scope_define_builtin(scope, "training", bool_value(tracer->training));
  EACH (definition, tracer->definitions) {
    move_to(tracer, statement_place(tracer->arena, root, definition->text, definition));
    Value value = definition->kind == SYNTAX_BLOCK ? function_value(tracer->arena, definition, NULL)
                                                   : attempt(tracer, evaluate, definition->value);
    value.follows_batch |= tracer->twin_batch && strcmp(definition->text, "batch") == 0;
    scope_define_global(scope, definition->text, value);
  }
}

// Returns false after reporting the errors.
static bool run_net(Tracer *tracer, Compilation *compilation) {
  jmp_buf on_abort;
  tracer->on_abort = tracer->on_failure = &on_abort;
  if (setjmp(on_abort))
    return false;
  const Syntax *net = compilation->module.net;
  tracer->place = statement_place(tracer->arena, NULL, "", net);
  Place *root = tracer->place;
  define_globals(tracer, root);
  tracer->is_in_net = true;
  run_body(tracer, root, net);
  if (tracer->failure_count > 0)
    return false;
  register_weights(tracer, &compilation->weights);
  check_all_weights_used(tracer, &compilation->weights);
  return true;
}

// A quarter of the stack is left for the callers, and for the operation at the deepest level.
static uintptr_t find_stack_limit(void) {
  uintptr_t here = (uintptr_t)__builtin_frame_address(0);
  struct rlimit stack;
  return getrlimit(RLIMIT_STACK, &stack) == 0 && stack.rlim_cur < here ? here - stack.rlim_cur / 4 * 3 : 0;
}

static bool trace_net(Compilation *compilation, bool training, Trace *trace) {
  Arena *arena = compilation->net->arena;
  trace->graph = graph_create(arena);
  Tracer *tracer = NEW(arena, Tracer);
  *tracer = (Tracer){.arena = arena,
                     .diagnostics = compilation->diagnostics,
                     .net = compilation->net,
                     .trace = trace,
                     .graph = trace->graph,
                     .training = training,
                     .twin_batch = compilation->twin_batch,
                     .definitions = compilation->module.definitions,
                     .scope = {.arena = arena},
                     .stack_limit = find_stack_limit()};
  return run_net(tracer, compilation);
}

bool trace_file(Arena *arena, Diagnostics *diagnostics, const FrontOptions *options, Traces *traces) {
  Compilation compilation = {.diagnostics = diagnostics, .twin_batch = options->is_twin ? options->batch : 0};
  if (!load_module(arena, diagnostics, options, &compilation.module))
    return false;
  *traces = (Traces){.net = compilation.net = net_create(arena)};
  traces->net->name = compilation.module.net->text;
  traces->net->programs[NETC_INIT].graph = compilation.weights.init = graph_create(arena);
  if (!trace_net(&compilation, false, &traces->inference))
    return false;
  bool trains = options->with_training && traces->inference.loss.values;
  return !trains || trace_net(&compilation, true, &traces->training);
}
