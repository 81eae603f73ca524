// A product or convolution that runs on a template is a call and a kernel at once: the values that join the
// kernel are computed in the template's epilogue, and the product itself is stored only if others read it.
#ifndef PLAN_PRODUCTS_H
#define PLAN_PRODUCTS_H

#include "plan/gemm.h"
#include "plan/kernel.h"

// What attr.product points to.
typedef struct Product {
  GemmProblem problem;
  Gemm gemm;
  bool swapped;     // whether the problem has the node's operands in the other order
  int64_t sum_rows; // of each of its epilogue's sums; those past gemm.sum_parts are zero
  double flops;
} Product;

// Gives attr.product to the nodes that templates take. A long sum becomes an OP_PRODUCT_PARTS, and a sum that
// an epilogue can make gets the parts of that epilogue. The routine's values must have their orders.
Graph *choose_products(Routine *routine);

static inline const Product *step_product(const Step *step) {
  return step->call ? step->call->node->attr.product : NULL;
}

// Whether a node is a product that reaches its epilogue already rounded to a netc_narrow.
static inline bool product_is_rounded(const Node *node) {
  return node->attr.product && node->attr.product->gemm.rounds;
}

// Whether the epilogue of a product's step can compute one more value from its own.
bool epilogue_takes(const Routine *routine, const Step *step, const Node *node);

// Completes the call of such a step once it has its operands, and builds its kernel.
void build_product(const Routine *routine, Step *step);

#endif
