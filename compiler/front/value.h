// The values that a .net program computes with.
#ifndef FRONT_VALUE_H
#define FRONT_VALUE_H

#include "front/syntax.h"
#include "graph/graph.h"

typedef enum {
  VALUE_FAILED, // stands for what an error left uncomputed; whatever uses it fails in silence
  VALUE_NONE,
  VALUE_BOOL,
  VALUE_INT,
  VALUE_FLOAT,
  VALUE_STRING,
  VALUE_LIST,
  VALUE_RESULTS, // the several results of a call
  VALUE_TENSOR,
  VALUE_FUNCTION
} ValueKind;

typedef struct {
  const Syntax *definition;      // a SYNTAX_BLOCK, whose body is empty for a built-in
  const struct Builtin *builtin; // NULL for a block
} Function;

typedef struct Value {
  ValueKind kind : 8;
  bool follows_batch; // of a number in a twin trace: see front/batch.h
  int count;          // of the items
  union {
    int64_t integer; // also of a bool
    double real;
    const char *string;
    const struct Value *items;
    Node *tensor;
    const Function *function;
    const Span *cause; // of a failure
  };
} Value;

#define FAILED_VALUE ((Value){.kind = VALUE_FAILED})
#define NONE_VALUE ((Value){.kind = VALUE_NONE})

static inline Value bool_value(bool truth) {
  return (Value){.kind = VALUE_BOOL, .integer = truth};
}

static inline Value int_value(int64_t integer) {
  return (Value){.kind = VALUE_INT, .integer = integer};
}

static inline Value float_value(double real) {
  return (Value){.kind = VALUE_FLOAT, .real = real};
}

static inline Value tensor_value(Node *tensor) {
  return (Value){.kind = VALUE_TENSOR, .tensor = tensor};
}

static inline Value list_value(const Value *items, int count) {
  return (Value){.kind = VALUE_LIST, .count = count, .items = items};
}

static inline Value results_value(const Value *items, int count) {
  return (Value){.kind = VALUE_RESULTS, .count = count, .items = items};
}

static inline bool has_failed(Value value) {
  return value.kind == VALUE_FAILED;
}

// A number is known at compile time.
static inline bool is_number(Value value) {
  return value.kind == VALUE_BOOL || value.kind == VALUE_INT || value.kind == VALUE_FLOAT;
}

static inline bool is_numeric(Value value) {
  return is_number(value) || value.kind == VALUE_TENSOR;
}

static inline double real_of(Value number) {
  return number.kind == VALUE_FLOAT ? number.real : (double)number.integer;
}

Value function_value(Arena *arena, const Syntax *definition, const struct Builtin *builtin);

// These two take a number or a tensor.
Type type_of(Value value);
Shape shape_of(Value value);

// The wider of two types: bool, then int, then float.
Type promoted(Type a, Type b);

// For messages: `3.5`, `"same"`, `[1, 2]`, `float[3, 5]`, `the block unit`.
const char *describe(Arena *arena, Value value);

// What to add to a message that says the value is no integer; often "".
const char *integer_advice(Value value);

#endif
