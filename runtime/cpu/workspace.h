// The workspace that each of the CPU's library calls needs. The compiler includes this to plan it, so nothing
// here depends on the processor or on the number of threads.
#ifndef NETC_CPU_WORKSPACE_H
#define NETC_CPU_WORKSPACE_H

#include "../core/library.h"
#include "counts.h"

enum { NETC_WIDEST_VECTOR = 16, NETC_PATCH = 4 };

// Into how many parts to cut sums of `depth` terms, where there are too few of them to occupy 64 threads.
static inline int64_t netc_sum_parts(int64_t sums, int64_t depth) {
  int64_t parts = netc_lesser(64 / netc_pieces(sums, 128 * 128), depth / 768);
  return parts < 2 ? 1 : parts / 2 * 2;
}

static inline size_t netc_parts_bytes(int64_t parts, int64_t sums, size_t real_bytes) {
  return parts > 1 ? (size_t)(parts * sums) * real_bytes : 0;
}

// The elements of some packed matrices, whatever the width of the processor's vectors.
static inline int64_t netc_packed_count(int64_t matrices, int64_t depth, int64_t columns) {
  return matrices * depth * netc_round_up(columns, NETC_WIDEST_VECTOR);
}

static inline int64_t netc_packed_matmul_count(const netc_product *product) {
  return netc_packed_count(product->batches, product->k, product->n);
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

static inline bool netc_is_depthwise(const netc_convolution *conv) {
  return conv->groups > 1 && conv->groups == conv->channels && conv->groups == conv->filters;
}

// How many products a set of filters makes. Depthwise filters are the columns of one.
static inline int64_t netc_product_groups(const netc_convolution *conv) {
  return netc_is_depthwise(conv) ? 1 : conv->groups;
}

static inline int64_t netc_packed_conv_count(const netc_convolution *conv) {
  int64_t groups = netc_product_groups(conv);
  return netc_packed_count(netc_filter_sets(conv) * groups, netc_filter_size(conv) / conv->filters,
                           conv->filters / groups);
}

// The convolution of dy that gives dx, at a stride and dilation of 1.
static inline netc_convolution netc_reversed_convolution(const netc_convolution *conv) {
  netc_convolution reversed = *conv;
  reversed.channels = conv->filters;
  reversed.filters = conv->channels;
  for (int axis = 0; axis < 3; axis++) {
    reversed.in[axis] = conv->out[axis];
    reversed.out[axis] = conv->in[axis];
    reversed.pad[axis] = conv->kernel[axis] - 1 - conv->pad[axis];
  }
  return reversed;
}

// Of one set of filters; see winograd.h.
static inline int64_t netc_winograd_patches(const netc_convolution *conv) {
  return conv->rows / netc_filter_sets(conv) * netc_pieces(conv->out[1], NETC_PATCH) *
         netc_pieces(conv->out[2], NETC_PATCH);
}

// There must be enough channels and pixels to pay for the transforms.
static inline bool netc_suits_winograd(const netc_convolution *conv) {
  for (int axis = 1; axis < 3; axis++)
    if (conv->kernel[axis] != 3 || conv->stride[axis] != 1 || conv->dilation[axis] != 1 ||
        conv->out[axis] < 3)
      return false;
  bool flat = conv->in[0] == 1 && conv->out[0] == 1 && conv->kernel[0] == 1 && conv->pad[0] == 0;
  return flat && conv->groups == 1 && conv->channels >= 12 && netc_winograd_patches(conv) >= 6;
}

// With few patches, the filters' points would be used too little to be worth their trip through memory.
static inline bool netc_winograd_shares_filters(const netc_convolution *conv) {
  return !conv->per_row && netc_winograd_patches(conv) > 96;
}

static inline size_t netc_conv_workspace(const netc_convolution *conv, size_t real_bytes) {
  if (!netc_suits_winograd(conv) || !netc_winograd_shares_filters(conv))
    return 0;
  // The extra channels make room for the gaps between points.
  int64_t channels = conv->channels + conv->channels / 2 + 32;
  return (size_t)(36 * channels * netc_round_up(conv->filters, NETC_WIDEST_VECTOR)) * real_bytes;
}

static inline size_t netc_conv_grad_data_workspace(const netc_convolution *conv, size_t real_bytes) {
  netc_convolution reversed = netc_reversed_convolution(conv);
  return netc_conv_workspace(&reversed, real_bytes);
}

static inline int64_t netc_grad_filter_parts(const netc_convolution *conv) {
  int64_t sets = netc_filter_sets(conv);
  return netc_sum_parts(sets * netc_filter_size(conv), conv->rows / sets * netc_volume(conv->out));
}

static inline size_t netc_conv_grad_filter_workspace(const netc_convolution *conv, size_t real_bytes) {
  return netc_parts_bytes(netc_grad_filter_parts(conv), netc_filter_sets(conv) * netc_filter_size(conv),
                          real_bytes);
}

#endif
