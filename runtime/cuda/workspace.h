// How much workspace the compiler plans for each library call: enough for the engines that tend to win. Those
// that would need more are passed over. `narrow_bytes` is the size of a netc_narrow.
#ifndef NETC_CUDA_WORKSPACE_H
#define NETC_CUDA_WORKSPACE_H

#include "../core/library.h"

enum {
  NETC_TINY_TERMS = 1 << 19,      // with fewer multiplications, a call needs no library and no timing
  NETC_ENGINE_BYTES = 1 << 17,    // the counters and descriptors that engines keep in their workspace
  NETC_SUMS_IN_FLIGHT = 9 << 19,  // about as many sums as the registers of a large card hold
  NETC_LEAST_TERMS_IN_SPLIT = 128 // a shorter part of a sum is not worth a block of its own
};

static inline int64_t netc_conv_x_elements(const netc_convolution *conv) {
  return conv->rows * netc_volume(conv->in) * conv->channels;
}

static inline int64_t netc_conv_y_elements(const netc_convolution *conv) {
  return conv->rows * netc_volume(conv->out) * conv->filters;
}

static inline int64_t netc_conv_w_elements(const netc_convolution *conv) {
  int64_t sets = conv->per_row ? conv->rows : 1;
  return sets * conv->filters * netc_volume(conv->kernel) * (conv->channels / conv->groups);
}

// The multiplications of a convolution, and of each of its gradients.
static inline double netc_conv_terms(const netc_convolution *conv) {
  int64_t depth = netc_volume(conv->kernel) * (conv->channels / conv->groups);
  return (double)netc_conv_y_elements(conv) * (double)depth;
}

static inline double netc_product_terms(const netc_product *product) {
  return (double)(product->batches * product->m * product->n) * (double)product->k;
}

// Too few results to fill the card are each summed in several parts, which meet in the workspace.
static inline size_t netc_split_workspace(int64_t results, double terms, size_t narrow_bytes) {
  if (terms < NETC_TINY_TERMS)
    return 0;
  double sums = terms / NETC_LEAST_TERMS_IN_SPLIT;
  sums = sums < NETC_SUMS_IN_FLIGHT ? sums : NETC_SUMS_IN_FLIGHT;
  size_t parts = (size_t)(sums / (double)results);
  return NETC_ENGINE_BYTES + (parts > 1 ? parts : 0) * (size_t)results * (narrow_bytes == 8 ? 8 : 4);
}

// Engines may copy the filters. They also copy x and y, unless these have 16-bit channels in whole vectors.
static inline size_t netc_engine_workspace(const netc_convolution *conv, int64_t results,
                                           size_t narrow_bytes) {
  size_t bytes = netc_split_workspace(results, netc_conv_terms(conv), narrow_bytes);
  if (!bytes || conv->per_row)
    return bytes;
  netc_convolution padded = *conv;
  padded.channels = (conv->channels + 7) / 8 * 8;
  padded.filters = (conv->filters + 7) / 8 * 8;
  int64_t copied = netc_conv_w_elements(&padded);
  if (narrow_bytes > 2 || padded.channels != conv->channels || padded.filters != conv->filters)
    copied += netc_conv_x_elements(&padded) + netc_conv_y_elements(&padded);
  return bytes + (size_t)copied * narrow_bytes;
}

static inline size_t netc_cuda_matmul_workspace(const netc_product *product, size_t narrow_bytes) {
  int64_t results = product->batches * product->m * product->n;
  return netc_split_workspace(results, netc_product_terms(product), narrow_bytes);
}

static inline size_t netc_cuda_conv_workspace(const netc_convolution *conv, size_t narrow_bytes) {
  return netc_engine_workspace(conv, netc_conv_y_elements(conv), narrow_bytes);
}

static inline size_t netc_cuda_conv_grad_data_workspace(const netc_convolution *conv, size_t narrow_bytes) {
  return netc_engine_workspace(conv, netc_conv_x_elements(conv), narrow_bytes);
}

static inline size_t netc_cuda_conv_grad_filter_workspace(const netc_convolution *conv, size_t narrow_bytes) {
  return netc_engine_workspace(conv, netc_conv_w_elements(conv), narrow_bytes);
}

#endif
