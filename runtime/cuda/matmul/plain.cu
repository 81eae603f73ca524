// Any product, in ordinary arithmetic.
#include "../plain.cuh"
#include "families.h"

namespace {

struct Product : netc_plain_sizes {
  netc_strides left, right;
  const netc_narrow *lefts, *rights;
  netc_narrow *sums;

  explicit Product(const netc_call *call)
      : lefts((netc_narrow *)call->tensors[0]), rights((netc_narrow *)call->tensors[1]),
        sums((netc_narrow *)call->tensors[2]) {
    const netc_product &product = *(const netc_product *)call->problem;
    left = product.a;
    right = product.b;
    netc_plain_sizes::operator=
        ({product.batches, product.m, product.n, product.k, left.column == 1, right.column != 1});
  }

  __device__ netc_real a(int batch, int row, int term) const {
    return netc_get(lefts + batch * left.batch + row * left.row + term * left.column);
  }
  __device__ netc_real b(int batch, int term, int column) const {
    return netc_get(rights + batch * right.batch + term * right.row + column * right.column);
  }
  __device__ netc_narrow *c(int batch, int row, int column) const {
    return sums + (batch * rows + row) * columns + column;
  }
};

int propose(netc_run *run, const netc_call *call, netc_recipe *recipes) {
  return netc_plain::propose(run, Product(call), call, recipes);
}

bool build(netc_run *, const netc_call *call, const netc_recipe *recipe, void **) {
  return netc_plain::serves(Product(call), call, recipe);
}

void launch(netc_run *run, const netc_call *call, const netc_recipe *recipe, void *) {
  netc_plain::launch<Product>(run, call, recipe);
}

} // namespace

const netc_family netc_plain_products = {"plain", false, nullptr, propose, build, launch, nullptr};
