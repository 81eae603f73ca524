// The ONNX operators that can be imported. Each op_*.c file has a table of them.
#ifndef ONNX_OPERATORS_H
#define ONNX_OPERATORS_H

#include "onnx/node.h"

typedef struct Operator {
  const char *name;
  Tensor *(*translate)(Importer *in); // gives the first output
  int inputs;                         // at most, or ANY_NUMBER

  // The attributes that it supports, as in "axis mode=nearest|linear", where only those values are. Or NULL.
  const char *attributes;
  bool takes_ints; // as its first input

  // For a `translate` that serves several operators.
  const char *function;
  double (*compute)(double);
} Operator;

enum { ANY_NUMBER = INT32_MAX };

// Each ends with an entry that has no name.
extern const Operator elementwise_operators[], constant_operators[], shape_operators[], reduction_operators[],
    product_operators[], window_operators[], resize_operators[], norm_operators[], recurrent_operators[];

extern const Operator *const operator_tables[]; // ended by NULL

#endif
