// How an operator's translation reads its node. Each function refuses what is missing or malformed.
#ifndef ONNX_NODE_H
#define ONNX_NODE_H

#include "onnx/tensor.h"

Tensor *input(Importer *in, int position);
Tensor *optional_input(Importer *in, int position); // NULL where it is left out
Tensor *ranked_input(Importer *in, int position, int least, int greatest);
int input_count(const Importer *in);

bool wants_output(const Importer *in, int position);
void give_output(Importer *in, int position, Tensor *x);

// Returns NULL where it is absent. Asking for an attribute counts as reading it.
const Onnx__AttributeProto *find_attribute(Importer *in, const char *name);

int64_t int_attribute(Importer *in, const char *name, int64_t otherwise);
int64_t required_int_attribute(Importer *in, const char *name);
double float_attribute(Importer *in, const char *name, double otherwise);
const char *attribute_text(Arena *arena, const Onnx__AttributeProto *attribute); // of a number or a string
bool attribute_is(Importer *in, const char *name, const char *otherwise, const char *value);

// All of the node's attributes, which are numbers, as named arguments.
const char *attributes_as_arguments(Importer *in);

typedef struct {
  const Number *at; // NULL where the list is absent
  int count;
} Numbers;

// A list that older opsets have as an attribute and newer ones as an input, which must be known at import.
// `name` is the attribute's and the input's; `position` is NO_INPUT where it is only ever an attribute.
enum { NO_INPUT = -1 };
Numbers listed(Importer *in, const char *name, int position);
Numbers required_list(Importer *in, const char *name, int position);

// For a number that may not depend on symbolic sizes.
int64_t fixed_integer(Importer *in, Number number, const char *name);

int as_axis_of(Importer *in, int64_t axis, int rank);
Axes as_axes_of(Importer *in, Numbers axes, int rank);
Sizes as_sizes(Importer *in, Numbers list);

const char *axes_text(Importer *in, Axes axes); // "1" or "[2, 3]"

void require_same_size(Importer *in, Number a, Number b, const char *what);

// Adds to a list of arguments, which may be NULL or empty.
const char *with_argument(Importer *in, const char *arguments, const char *format, ...) PRINTF_LIKE(3, 4);

#endif
