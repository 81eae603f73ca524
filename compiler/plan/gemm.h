// Decides which products and convolutions run on the templates of runtime/cuda/gemm, and at what sizes.
#ifndef PLAN_GEMM_H
#define PLAN_GEMM_H

#include "core/library.h"
#include "graph/ops.h"
#include "support/arena.h"
#include "support/target.h"

typedef struct {
  Op op;                 // OP_MATMUL or one of the three convolutions
  netc_product product;  // for the first
  netc_convolution conv; // for the others
  bool settled_b;        // whether the second operand is ready before the previous kernel ends
  int tensors;           // as large as the result, that the epilogue loads
} GemmProblem;

typedef struct {
  const char *type; // the template argument of netc_gemm
  // Where set, the initialiser of a netc_map_shape. The kernel then takes netc_tensor_map of that operand.
  const char *maps[2];
  int64_t rows, columns; // of the result, through all its batches and parts
  int64_t blocks, threads, shared_bytes, cluster;
  int64_t sum_parts;   // rows of each sum down the columns
  int64_t sum_batches; // where not 0, those rows take the batches in turn
  int64_t parts;       // results that are still to be added up; their number depends on the sizes alone
  bool rounds;         // whether the epilogue gets the product rounded to a netc_narrow
} Gemm;

// Returns false where a library is the better choice, or the only one.
bool choose_gemm(Arena *arena, const GemmProblem *problem, const Target *target, Gemm *gemm);

#endif
