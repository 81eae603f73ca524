// Direct convolution: a product whose rows are the windows of an image, read where they lie.
#ifndef NETC_CPU_WINDOWS_H
#define NETC_CPU_WINDOWS_H

#include "fused.h"
#include "vector.h"

// A convolution whose filters and result have strides of their own, so that it can be a data gradient too.
typedef struct {
  netc_convolution conv;
  const netc_real *x, *w;
  netc_real *y;
  int64_t w_group, w_tap[3], w_channel, w_filter; // w_filter is 1, or w_channel is and the taps are in order
  int64_t y_row, y_pixel[3];
  netc_fusion fusion; // an epilogue needs a y that is dense
} netc_windows;

void netc_convolve_windows(const netc_run *run, const netc_windows *windows);
void netc_pack_windows(const netc_run *run, const netc_windows *windows, netc_real *packed);

// For a convolution that netc_suits_winograd, with a y that is dense.
void netc_convolve_by_winograd(const netc_run *run, const netc_windows *windows, void *workspace);

// These two give the filters' gradient in netc_grad_filter_parts parts, one after another.
void netc_grad_filter_by_winograd(const netc_run *run, const netc_convolution *conv, const netc_real *x,
                                  const netc_real *dy, netc_real *partials);
void netc_grad_depthwise_filter(const netc_run *run, const netc_convolution *conv, const netc_real *x,
                                const netc_real *dy, netc_real *partials);

// A pixel of a batch of images.
typedef struct {
  int64_t row, at[3];
} netc_pixel;

static inline netc_pixel netc_pixel_at(const int64_t sizes[3], int64_t index) {
  netc_pixel pixel;
  NETC_UNROLLED (int axis = 2; axis >= 0; axis--) {
    pixel.at[axis] = index % sizes[axis];
    index /= sizes[axis];
  }
  pixel.row = index;
  return pixel;
}

static inline int64_t netc_pixel_index(const int64_t sizes[3], netc_pixel pixel) {
  return ((pixel.row * sizes[0] + pixel.at[0]) * sizes[1] + pixel.at[1]) * sizes[2] + pixel.at[2];
}

// Moves on by `count` pixels, which must not pass the end of the line.
static inline void netc_advance_pixel(netc_pixel *pixel, const int64_t sizes[3], int64_t count) {
  pixel->at[2] += count;
  NETC_UNROLLED (int axis = 2; axis >= 0; axis--) {
    if (pixel->at[axis] < sizes[axis])
      return;
    pixel->at[axis] = 0;
    ++*(axis ? &pixel->at[axis - 1] : &pixel->row);
  }
}

// Where the window of an output pixel starts in x, which may be outside it.
static inline netc_pixel netc_window_corner(const netc_convolution *conv, netc_pixel pixel) {
  NETC_UNROLLED (int axis = 0; axis < 3; axis++)
    pixel.at[axis] = pixel.at[axis] * conv->stride[axis] - conv->pad[axis];
  return pixel;
}

// How far a tap is from its window's corner.
static inline netc_pixel netc_tap_shift(const netc_convolution *conv, netc_pixel tap) {
  NETC_UNROLLED (int axis = 0; axis < 3; axis++)
    tap.at[axis] *= conv->dilation[axis];
  return tap;
}

static inline bool netc_line_is_inside(const netc_convolution *conv, netc_pixel corner, netc_pixel shift) {
  return (uint64_t)(corner.at[0] + shift.at[0]) < (uint64_t)conv->in[0] &&
         (uint64_t)(corner.at[1] + shift.at[1]) < (uint64_t)conv->in[1];
}

// Which of `count` output pixels find `width` pixels inside a line of x, where the first one looks at
// `start`.
static inline netc_range netc_pixels_inside(const netc_convolution *conv, int64_t start, int64_t count,
                                            int64_t width) {
  int64_t stride = conv->stride[2], room = conv->in[2] - width + 1 - start;
  int64_t first = start >= 0 ? 0 : netc_pieces(-start, stride);
  int64_t end = (count - 1) * stride < room ? count : netc_pieces(room, stride);
  return first < end ? (netc_range){first, end - first} : (netc_range){0, 0};
}

// In elements from the start of x.
static inline int64_t netc_pixel_offset(const netc_convolution *conv, netc_pixel pixel) {
  return netc_pixel_index(conv->in, pixel) * conv->channels;
}

#endif
