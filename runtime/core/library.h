// The operations that generated code calls instead of spelling out. Each target implements all of them.
//
// A descriptor is a constant of the generated code, so its address identifies a problem. A call writes the
// whole of its result, which overlaps no operand, and always adds in the same order. `workspace` has the
// descriptor's workspace_bytes, planned in the arena. A failure is kept in the run, for its caller.
#ifndef NETC_CORE_LIBRARY_H
#define NETC_CORE_LIBRARY_H

#include "real.h"
#include "run.h"

#ifdef __cplusplus
extern "C" {
#endif

// In elements. One of `row` and `column` is 1, and the other at least the size that it steps over; `batch`
// may be 0.
typedef struct {
  int64_t batch, row, column;
} netc_strides;

// c[batches, m, n] = a[batches, m, k] b[batches, k, n], where c is row-major.
typedef struct {
  int64_t batches, m, n, k;
  netc_strides a, b;
  size_t workspace_bytes;
} netc_product;

void netc_matmul(netc_run *run, const netc_product *product, const netc_narrow *a, const netc_narrow *b,
                 netc_narrow *c, void *workspace);

// x is [rows, in..., channels], y is [rows, out..., filters] and w is [filters, kernel..., channels /
// groups], or with `per_row` one such w after another. Leading spatial axes that the net does not have are of
// size 1. `pad` comes before each axis; whatever a window finds outside x, at either end, is 0.
typedef struct {
  int64_t rows, channels, filters, groups;
  int64_t in[3], out[3], kernel[3], stride[3], pad[3], dilation[3];
  bool per_row;
  size_t workspace_bytes;
} netc_convolution;

static inline int64_t netc_volume(const int64_t sizes[3]) {
  return sizes[0] * sizes[1] * sizes[2];
}

void netc_conv(netc_run *run, const netc_convolution *conv, const netc_narrow *x, const netc_narrow *w,
               netc_narrow *y, void *workspace);
void netc_conv_grad_data(netc_run *run, const netc_convolution *conv, const netc_narrow *dy,
                         const netc_narrow *w, netc_narrow *dx, void *workspace);
void netc_conv_grad_filter(netc_run *run, const netc_convolution *conv, const netc_narrow *x,
                           const netc_narrow *dy, netc_narrow *dw, void *workspace);

// sums[outer, size, inner] gets values[o, j, i] added at [o, index[o, j, i], i], for each j below `count`.
// With `shared_index`, the index is [outer, count] and serves every i, as an embedding's does.
typedef struct {
  int64_t outer, count, size, inner;
  bool shared_index;
  size_t workspace_bytes;
} netc_scattering;

void netc_scatter(netc_run *run, const netc_scattering *scattering, const netc_narrow *values,
                  const int32_t *index, netc_real *sums, void *workspace);

// Sums each element over the model's team. Only a net compiled with --mpi calls this; it is in runtime/mpi.
typedef struct {
  int64_t count;
  size_t workspace_bytes;
} netc_bucket;

void netc_all_reduce(netc_run *run, const netc_bucket *bucket, const netc_real *parts, netc_real *sums,
                     void *workspace);

#ifdef __cplusplus
}
#endif

#endif
