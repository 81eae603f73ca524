// The workspace that each of the CPU's library calls needs. The compiler includes this to plan it, so nothing
// here depends on the processor or on the number of threads.
#ifndef NETC_CPU_WORKSPACE_H
#define NETC_CPU_WORKSPACE_H

#include "../core/library.h"
#include "counts.h"

// Into how many parts to cut sums of `depth` terms, where there are too few of them to occupy 64 threads.
static inline int64_t netc_sum_parts(int64_t sums, int64_t depth) {
  int64_t parts = netc_lesser(64 / netc_pieces(sums, 128 * 128), depth / 768);
  return parts < 2 ? 1 : parts / 2 * 2;
}

static inline size_t netc_parts_bytes(int64_t parts, int64_t sums, size_t real_bytes) {
  return parts > 1 ? (size_t)(parts * sums) * real_bytes : 0;
}

static inline size_t netc_matmul_workspace(const netc_product *product, size_t real_bytes) {
  int64_t sums = product->batches * product->m * product->n;
  return netc_parts_bytes(netc_sum_parts(sums, product->k), sums, real_bytes);
}

static inline int64_t netc_filter_sets(const netc_convolution *conv) {
  return conv->per_row ? conv->rows : 1;
}

// The elements of one set of filters.
static inline int64_t netc_filter_size(const netc_convolution *conv) {
  return conv->filters * netc_volume(conv->kernel) * (conv->channels / conv->groups);
}

static inline size_t netc_conv_workspace(const netc_convolution *conv, size_t real_bytes) {
  (void)conv, (void)real_bytes;
  return 0;
}

static inline size_t netc_conv_grad_data_workspace(const netc_convolution *conv, size_t real_bytes) {
  (void)conv, (void)real_bytes;
  return 0;
}

static inline size_t netc_conv_grad_filter_workspace(const netc_convolution *conv, size_t real_bytes) {
  int64_t sets = netc_filter_sets(conv), sums = sets * netc_filter_size(conv);
  return netc_parts_bytes(netc_sum_parts(sums, conv->rows / sets * netc_volume(conv->out)), sums, real_bytes);
}

#endif
