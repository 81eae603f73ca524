// What the importer knows of each of the model's values, and the state of one translation.
#ifndef ONNX_TENSOR_H
#define ONNX_TENSOR_H

#include <setjmp.h>

#include "onnx/model.h"
#include "onnx/numbers.h"
#include "onnx/script.h"

typedef struct Tensor {
  DataType type;
  Sizes shape;
  const Term *term; // what computes it; for a constant, NULL until it is first mentioned

  // Its contents, where they are known: in any of these forms.
  netc_array stored;      // its `bytes` are NULL where it is not in the file
  const Number *elements; // row-major
  const Number *fill;     // what every element is

  const char *name; // of the initializer that it is, or else the first that it is made from
  bool is_weight;   // whether it is a stored tensor that training may change
  bool has_weights; // whether it is one, or is computed from one
  int uses;         // of an initializer, by the model's nodes

  const struct View *view;

  // For recognising spelled-out operations: the operator that gave it, and its first inputs.
  const char *op;
  struct Tensor *from[3];
  const char *layer_name; // that this operator's node suggests
} Tensor;

typedef struct {
  Arena *arena;
  Model *model;
  Script script;
  Number batch;   // where a fixed first size is being made a constant, that constant; otherwise 0
  int64_t folded; // how many elements have been computed
  jmp_buf *on_refusal;
  const char *refusal;

  // The node that is being translated.
  const Onnx__NodeProto *node;
  const struct Operator *row;
  Tensor **inputs, **outputs; // NULL where one is left out
  bool *is_attribute_read;
  const char *hint; // a name for its terms
} Importer;

// Abandons the node.
_Noreturn void refuse(Importer *in, const char *format, ...) PRINTF_LIKE(2, 3);

#define TEXT(in, ...) arena_printf((in)->arena, __VA_ARGS__)

// Checks that a tensor may have this shape, and returns it.
Sizes checked_sizes(Importer *in, Sizes shape);
Sizes sizes_insert(Importer *in, Sizes shape, int axis, Number size);
int64_t element_count(const Tensor *x);

Tensor *stored_tensor(Importer *in, const Onnx__TensorProto *proto);
Tensor *known_tensor(Importer *in, DataType type, Sizes shape, const Number *elements);
Tensor *scalar_tensor(Importer *in, DataType type, Number value);
Tensor *filled_tensor(Importer *in, DataType type, Sizes shape, Number value);

// function(subject, arguments). The arguments may be NULL.
Tensor *call_tensor(Importer *in, Sizes shape, const char *function, Tensor *subject, const char *arguments);
Tensor *term_tensor(Importer *in, DataType type, Sizes shape, Term term);
Tensor *retyped(Importer *in, const Tensor *x, DataType type);

// Replaces the sizes that an operation has changed, if they are symbolic, by `shape(x)[axis]`.
Tensor *with_own_sizes(Importer *in, Tensor *x, Sizes before);

// Returns NULL where the elements are not known, or are over `most`.
const Number *elements_of(Importer *in, Tensor *x, int64_t most);

// Returns room for the elements of a result, or NULL where it is too large to compute them.
Number *room_for_elements(Importer *in, const Tensor *result);

// Whether all of x is one known constant, and which.
bool is_uniform(Importer *in, Tensor *x, double *value);

// Whether x is in the file or computed from it alone, and if so gives it as an array.
bool as_array(Importer *in, Tensor *x, netc_array *array);

// Text that stands for x: anywhere, or beside an operator.
const char *refer(Importer *in, Tensor *x);
const char *refer_within(Importer *in, Tensor *x, Precedence least);
const char *element_text(Importer *in, DataType type, Number element);

enum { MAX_FOLDED = 1 << 23 }; // elements of one tensor

#endif
