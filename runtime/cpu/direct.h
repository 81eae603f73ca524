// A direct convolution, as the blocks of a product.
#ifndef NETC_CPU_DIRECT_H
#define NETC_CPU_DIRECT_H

#include "blocks.h"
#include "windows.h"

typedef struct {
  netc_blocking blocking;
  netc_windows windows;
  int64_t channels; // of a group
} netc_direct;

// In elements from a filter's first tap, where the filters are not packed.
static inline int64_t netc_tap_offset(const netc_windows *windows, int64_t index) {
  netc_pixel tap = netc_pixel_at(windows->conv.kernel, index);
  return tap.at[0] * windows->w_tap[0] + tap.at[1] * windows->w_tap[1] + tap.at[2] * windows->w_tap[2];
}

// Depthwise filters are the columns of one product, whose depth is the taps.
void netc_pack_depthwise(const netc_blocking *blocking, const netc_piece *piece, netc_real *packed);
void netc_multiply_depthwise(const netc_blocking *blocking, const netc_piece *piece);

#endif
