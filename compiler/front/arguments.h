// How a built-in reads its arguments, by the names in its signature. Each function fails on a wrong one.
#ifndef FRONT_ARGUMENTS_H
#define FRONT_ARGUMENTS_H

#include "front/tracer.h"

typedef struct {
  Tracer *tracer;
  Arena *arena;
  Graph *graph;
  const struct Builtin *builtin;
  const char *name;
  Span span;
  const Argument *arguments; // one for each formal, in order
  int argument_count;
} Call;

// Fails with "NAME: MESSAGE", at the call.
_Noreturn void fail_call(const Call *call, const char *format, ...) PRINTF_LIKE(2, 3);

// Fails with "NAME: `ARGUMENT` must be REQUIREMENT, not VALUE", at the argument.
_Noreturn void fail_argument(const Call *call, const char *name, const char *requirement, ...)
    PRINTF_LIKE(3, 4);

// The same, followed by advice that brings its own punctuation.
_Noreturn void fail_with_advice(const Call *call, const char *name, const char *requirement,
                                const char *advice);

Value argument(const Call *call, const char *name);
bool is_given(const Call *call, const char *name); // whether it is anything but `none`

// Compile-time values.
bool bool_argument(const Call *call, const char *name);
double real_argument(const Call *call, const char *name, double least, double greatest);
int64_t size_argument(const Call *call, const char *name);
Shape dims_argument(const Call *call, const char *name);
int choice_argument(const Call *call, const char *name, const char *const *choices); // ended by NULL

// An axis of x, from 0, where the argument may also count from the end.
int as_axis(const Call *call, const char *name, Value value, const Node *x, int rank);
int axis_argument(const Call *call, const char *name, const Node *x);
Axes axes_argument(const Call *call, const char *name, const Node *x); // an axis or a list of them

typedef struct {
  int64_t at[MAX_SPATIAL];
} PerAxis;

// One integer, or one for each spatial axis of x.
PerAxis per_axis_argument(const Call *call, const char *name, const Node *x, int64_t least);

// Tensors. A number counts as a scalar.
Value numeric_argument(const Call *call, const char *name);
Node *tensor_argument(const Call *call, const char *name); // of whatever type it has
Node *float_argument(const Call *call, const char *name);
Node *int_argument(const Call *call, const char *name);

// Floats with `least` to `greatest` axes. `form` says what they are, as in "[N, T, F]".
Node *ranked_argument(const Call *call, const char *name, int least, int greatest, const char *form);
Node *shaped_argument(const Call *call, const char *name, Shape shape);
Node *image_argument(const Call *call, const char *name); // [N, C] and one to three spatial axes

const char *describe_tensor(const Call *call, Node *x);

#endif
