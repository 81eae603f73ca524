#include "families.h"

static const netc_family *const families[] = {&netc_cublas_products, &netc_plain_products, NULL};

// From a matrix's first element to its last.
static int64_t extent(netc_strides strides, int64_t batches, int64_t rows, int64_t columns) {
  return (batches - 1) * strides.batch + (rows - 1) * strides.row + (columns - 1) * strides.column + 1;
}

void netc_matmul(netc_run *run, const netc_product *product, const netc_narrow *a, const netc_narrow *b,
                 netc_narrow *c, void *workspace) {
  netc_call call = {.operation = "matmul",
                    .problem = product,
                    .size_count = offsetof(netc_product, workspace_bytes) / sizeof(int64_t),
                    .terms = netc_product_terms(product),
                    .tensors = {(void *)a, (void *)b, c},
                    .operand_elements = {extent(product->a, product->batches, product->m, product->k),
                                         extent(product->b, product->batches, product->k, product->n)},
                    .workspace = workspace,
                    .workspace_bytes = product->workspace_bytes,
                    .families = families};
  netc_cuda_call(run, &call);
}
