// The state of one run through a net, its errors and its limits.
#ifndef FRONT_TRACER_H
#define FRONT_TRACER_H

#include <setjmp.h>

#include "front/limits.h"
#include "front/places.h"
#include "front/scope.h"
#include "graph/trace.h"
#include "support/diagnostics.h"

// A call of a block that is under way.
typedef struct Frame {
  const struct Frame *caller;
  const char *name;
  Span span;
  int depth;
} Frame;

typedef struct {
  const char *name; // NULL where it is given by position
  Value value;
  Span span;
} Argument;

typedef struct Tracer {
  Arena *arena;
  Diagnostics *diagnostics;
  Net *net;
  Trace *trace;
  Graph *graph; // the trace's
  bool training;
  bool is_in_net; // as opposed to a constant
  int input_count;
  int64_t twin_batch; // 0 unless this is a twin trace

  SyntaxList definitions;
  Scope scope;
  LIST(Argument) pending;    // the arguments of the calls that are being set up
  const Frame *frame;        // NULL in the net's own body
  Place *place;              // the statement or layer that is running
  LIST(Place *) node_places; // by node id, as far as the last change of place
  LIST(struct Weight *) weights;
  Map identities, weights_by_owner;

  jmp_buf *on_failure, *on_abort;
  Map blamed, warned; // the places that already have an error, or a warning
  const Span *cause;  // of the failure that is under way
  int failure_count, nesting;
  int64_t calls, turns, work;
  uintptr_t stack_limit; // the lowest address that nesting may reach
} Tracer;

// Reports an error with the calls that led to it, and abandons the statement. Later statements still run.
_Noreturn void fail(Tracer *tracer, Span span, const char *format, ...) PRINTF_LIKE(3, 4);

// The same, with a note about another place.
_Noreturn void fail_with_note(Tracer *tracer, Span span, const char *message, Span other, const char *note);

// Returns the value. Where it is a failed one, whose error has been reported, abandons the statement.
Value unless_failed(Tracer *tracer, Value value);

// Reports what is valid but hardly meant, once for each place.
void warn_once(Tracer *tracer, Span span, const char *message);

// Reports a limit that has been passed, and abandons the trace.
_Noreturn void abort_trace(Tracer *tracer, Span span, const char *format, ...) PRINTF_LIKE(3, 4);

// Returns what `action` does, or a failed value.
Value attempt(Tracer *tracer, Value (*action)(Tracer *, const Syntax *), const Syntax *syntax);

// Counts work against MAX_WORK: a unit is a short step, or the memory of one value.
enum { PLACE_WORK = sizeof(Place) / sizeof(Value) };
void spend(Tracer *tracer, Span span, int64_t work);
Value *make_values(Tracer *tracer, Span span, int64_t count);

// Returns the shape if a tensor may have it, and fails otherwise.
Shape checked_shape(Tracer *tracer, Span span, Shape shape);
void check_rank(Tracer *tracer, Span span, int64_t rank);
void check_node_count(Tracer *tracer, Span span, int64_t coming);

// These enclose each operation. The nodes between them get its span and are held to the limits, and a tensor
// that it gives is a node of its own, which `grad` can tell from the operands.
int begin_operation(Tracer *tracer, Span span);
Value end_operation(Tracer *tracer, Span span, int first_node, Value result);

// Makes `place` the one that new nodes are named after. Returns the one that was.
Place *move_to(Tracer *tracer, Place *place);

#endif
