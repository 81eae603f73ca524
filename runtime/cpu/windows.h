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

// For one with too few filters to fill the vectors.
bool netc_is_thin(const netc_convolution *conv);
void netc_convolve_thin(const netc_run *run, const netc_windows *windows);

// Winograd's method and joined groups carry a NaN or an infinity to results that do not depend on it. This
// computes again, term by term, those of a block that are not finite.
void netc_mend(const netc_windows *windows, netc_range pixels, netc_range filters);

// The filters' gradient, in netc_grad_filter_parts parts, one after another.
void netc_grad_depthwise_filter(const netc_run *run, const netc_convolution *conv, const netc_real *x,
                                const netc_real *dy, netc_real *partials);
// Returns false where some of it is not finite, and may be finite by the direct method.
bool netc_grad_filter_by_winograd(const netc_run *run, const netc_convolution *conv, const netc_real *x,
                                  const netc_real *dy, netc_real *partials);

// The weights of one filter at one tap, for a row of the batch. It does not serve depthwise filters.
typedef struct {
  const netc_real *start;
  int64_t step; // from one of the group's channels to the next
} netc_tap_weights;

netc_tap_weights netc_weights_at(const netc_windows *windows, int64_t row, int64_t filter, int64_t tap);

// How much of a window is contiguous in x: a whole line of the kernel where the taps touch, and else one tap.
static inline int64_t netc_window_run(const netc_convolution *conv) {
  bool taps_touch = conv->groups == 1 && conv->dilation[2] == 1;
  return conv->channels / conv->groups * (taps_touch ? conv->kernel[2] : 1);
}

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

static inline bool netc_tap_is_inside(const netc_convolution *conv, netc_pixel corner, netc_pixel shift) {
  return netc_line_is_inside(conv, corner, shift) &&
         (uint64_t)(corner.at[2] + shift.at[2]) < (uint64_t)conv->in[2];
}

// In elements from the start of y.
static inline int64_t netc_result_offset(const netc_windows *windows, netc_pixel pixel) {
  return pixel.row * windows->y_row + pixel.at[0] * windows->y_pixel[0] + pixel.at[1] * windows->y_pixel[1] +
         pixel.at[2] * windows->y_pixel[2];
}

// In elements from the start of x.
static inline int64_t netc_pixel_offset(const netc_convolution *conv, netc_pixel pixel) {
  return netc_pixel_index(conv->in, pixel) * conv->channels;
}

#endif
