// Winograd's F(4x4, 3x3): a 3x3 convolution in a quarter of the multiplications.
//
// The result is cut into patches of 4x4 pixels, each of which reads 6x6. Both those and the filters are
// transformed to 6x6 points, at each of which the convolution is a plain product over the channels. The
// polynomials are evaluated at 0, ±NEAR, ±FAR and infinity, which loses several times fewer digits than the
// usual ±1 and ±2. Every transform works along one axis, on vectors of channels.
#ifndef NETC_CPU_WINOGRAD_H
#define NETC_CPU_WINOGRAD_H

#include "vector.h"
#include "windows.h"
#include "workspace.h"

#define NEAR ((netc_real)0.625)
#define FAR ((netc_real)1.5)
#define ZERO_SCALE (1 / (NEAR * NEAR * FAR * FAR))
#define NEAR_SCALE (1 / (2 * NEAR * NEAR * (NEAR * NEAR - FAR * FAR)))
#define FAR_SCALE (1 / (2 * FAR * FAR * (FAR * FAR - NEAR * NEAR)))

enum { TAPS = 3, PATCH = NETC_PATCH, SIDE = PATCH + TAPS - 1, POINTS = SIDE * SIDE };

typedef void netc_transform(netc_vector *to, const netc_vector *from);

NETC_INLINE void netc_both_signs(netc_vector *to, netc_vector even, netc_real point, netc_vector odd) {
  to[0] = netc_multiply_add(odd, netc_splat(point), even);
  to[1] = netc_multiply_add(odd, netc_splat(-point), even);
}

NETC_INLINE void netc_points_of_inputs(netc_vector *to, const netc_vector *x) {
  to[0] = x[4] - (NEAR * NEAR + FAR * FAR) * x[2] + NEAR * NEAR * FAR * FAR * x[0];
  netc_both_signs(to + 1, x[4] - FAR * FAR * x[2], NEAR, x[3] - FAR * FAR * x[1]);
  netc_both_signs(to + 3, x[4] - NEAR * NEAR * x[2], FAR, x[3] - NEAR * NEAR * x[1]);
  to[5] = x[5] - (NEAR * NEAR + FAR * FAR) * x[3] + NEAR * NEAR * FAR * FAR * x[1];
}

NETC_INLINE void netc_points_of_taps(netc_vector *to, const netc_vector *w) {
  to[0] = ZERO_SCALE * w[0];
  netc_both_signs(to + 1, NEAR_SCALE * (w[0] + NEAR * NEAR * w[2]), NEAR_SCALE * NEAR, w[1]);
  netc_both_signs(to + 3, FAR_SCALE * (w[0] + FAR * FAR * w[2]), FAR_SCALE * FAR, w[1]);
  to[5] = w[2];
}

NETC_INLINE void netc_outputs_of_points(netc_vector *y, const netc_vector *from) {
  netc_vector near_even = from[1] + from[2], near_odd = from[1] - from[2];
  netc_vector far_even = from[3] + from[4], far_odd = from[3] - from[4];
  y[0] = from[0] + near_even + far_even;
  y[1] = NEAR * near_odd + FAR * far_odd;
  y[2] = NEAR * NEAR * near_even + FAR * FAR * far_even;
  y[3] = from[5] + NEAR * NEAR * NEAR * near_odd + FAR * FAR * FAR * far_odd;
}

// The adjoints of the last two, for the filters' gradient.

NETC_INLINE void netc_points_of_outputs(netc_vector *to, const netc_vector *y) {
  to[0] = y[0];
  netc_both_signs(to + 1, y[0] + NEAR * NEAR * y[2], NEAR, y[1] + NEAR * NEAR * y[3]);
  netc_both_signs(to + 3, y[0] + FAR * FAR * y[2], FAR, y[1] + FAR * FAR * y[3]);
  to[5] = y[3];
}

NETC_INLINE void netc_taps_of_points(netc_vector *w, const netc_vector *from) {
  netc_vector near = from[1] + from[2], far = from[3] + from[4];
  w[0] = ZERO_SCALE * from[0] + NEAR_SCALE * near + FAR_SCALE * far;
  w[1] = NEAR_SCALE * NEAR * (from[1] - from[2]) + FAR_SCALE * FAR * (from[3] - from[4]);
  w[2] = from[5] + NEAR_SCALE * NEAR * NEAR * near + FAR_SCALE * FAR * FAR * far;
}

// Where a square of vectors lies: an image's pixels, a filter's taps, or the points. What is absent of it
// reads as 0 and is not written.
typedef struct {
  int64_t down, across;      // strides
  netc_range lines, columns; // those present
  int64_t lanes;             // those present, or more
} netc_square;

static inline netc_square netc_whole_square(int64_t down, int64_t across, int side) {
  return (netc_square){down, across, {0, side}, {0, side}, NETC_LANES};
}

static inline netc_square netc_square_of_points(int64_t stride) {
  return netc_whole_square(SIDE * stride, stride, SIDE);
}

NETC_INLINE bool netc_square_is_whole(netc_square square, int side) {
  return square.lines.count == side && square.columns.count == side && square.lanes >= NETC_LANES;
}

// Walks on, and keeps the compiler from working out all the addresses of a square beforehand.
#define STEP(pointer, stride)                                                                                \
  do {                                                                                                       \
    pointer += stride;                                                                                       \
    __asm__("" : "+r"(pointer));                                                                             \
  } while (0)

// Transforms along both axes, from a square of one side to that of another. Where either is not whole, it
// passes through a spare one that is. Returns a probe of the results: see netc_add_to_probe.
NETC_INLINE netc_vector netc_transform_square(netc_transform *transform, netc_real *to, netc_square target,
                                              int to_side, const netc_real *from, netc_square source,
                                              int from_side) {
  netc_vector spare[SIDE][SIDE], half[SIDE][SIDE], before[SIDE], after[SIDE];
  const netc_square spare_square = netc_square_of_points(NETC_LANES);
  if (!netc_square_is_whole(source, from_side)) {
    NETC_UNROLLED (int line = 0; line < from_side; line++)
      NETC_UNROLLED (int at = 0; at < from_side; at++)
        spare[line][at] = netc_splat(0);
    for (int64_t line = source.lines.first; line < netc_end(source.lines); line++)
      for (int64_t at = source.columns.first; at < netc_end(source.columns); at++)
        spare[line][at] = netc_lanes_at(from + line * source.down + at * source.across, source.lanes);
    from = (const netc_real *)spare;
    source = spare_square;
  }
  NETC_UNROLLED (int line = 0; line < from_side; line++) {
    const netc_real *vector = from;
    NETC_UNROLLED (int at = 0; at < from_side; at++) {
      before[at] = netc_vector_at(vector);
      STEP(vector, source.across);
    }
    STEP(from, source.down);
    transform(after, before);
    NETC_UNROLLED (int at = 0; at < to_side; at++)
      half[at][line] = after[at];
  }
  const bool whole = netc_square_is_whole(target, to_side);
  const netc_square written = whole ? target : spare_square;
  netc_vector probe = {0};
  netc_real *top = whole ? to : (netc_real *)spare;
  NETC_UNROLLED (int column = 0; column < to_side; column++) {
    netc_real *vector = top;
    transform(after, half[column]);
    NETC_UNROLLED (int at = 0; at < to_side; at++) {
      probe = netc_add_to_probe(probe, after[at]);
      netc_put_vector(vector, after[at]);
      STEP(vector, written.down);
    }
    STEP(top, written.across);
  }
  for (int64_t line = 0; !whole && line < target.lines.count; line++)
    for (int64_t at = 0; at < target.columns.count; at++)
      netc_put_lanes(to + line * target.down + at * target.across, spare[line][at], target.lanes);
  return probe;
}

// The distance between two points' matrices of `size` elements, which keeps them in different cache sets.
static inline int64_t netc_point_stride(int64_t size) {
  return netc_round_up(size, 2 * NETC_WIDEST_VECTOR) + NETC_WIDEST_VECTOR;
}

// How many patches an image has along each axis.
static inline void netc_patch_grid(int64_t sizes[3], const netc_convolution *conv) {
  for (int axis = 0; axis < 3; axis++)
    sizes[axis] = netc_pieces(conv->out[axis], PATCH);
}

// The first output pixel of a patch.
static inline netc_pixel netc_patch_corner(netc_pixel patch) {
  return (netc_pixel){patch.row, {0, patch.at[1] * PATCH, patch.at[2] * PATCH}};
}

static inline netc_square netc_pixels_from(netc_pixel corner, int side, const int64_t sizes[3],
                                           int64_t channels) {
  return (netc_square){sizes[2] * channels, channels, netc_inside(corner.at[1], side, sizes[1]),
                       netc_inside(corner.at[2], side, sizes[2]), NETC_LANES};
}

// Memory that is fetched a little at each point, while the products keep the processor busy.
typedef struct {
  uintptr_t next;
  int64_t lines; // of the cache, at each point
} netc_lookahead;

// About the part of an image that the patches after these will touch.
static inline netc_lookahead netc_look_past(const netc_convolution *conv, netc_range patches,
                                            const netc_real *image, const int64_t sizes[3],
                                            int64_t channels) {
  int64_t grid[3], pixel_bytes = channels * (int64_t)sizeof *image;
  netc_patch_grid(grid, conv);
  int64_t bytes = netc_volume(sizes) * pixel_bytes, image_patches = netc_volume(grid);
  int64_t start = (patches.first + patches.count) * bytes / image_patches + PATCH * sizes[2] * pixel_bytes;
  int64_t lines = netc_pieces(patches.count * bytes / image_patches, POINTS * 64);
  return (netc_lookahead){(uintptr_t)image + start, lines};
}

static inline void netc_look_ahead(netc_lookahead *lookahead) {
  for (int64_t line = 0; line < lookahead->lines; line++, lookahead->next += 64)
    netc_fetch_ahead(lookahead->next);
}

// Some channels of some patches, transformed. Each point has a matrix [patches, channels], `stride` from the
// last.
typedef struct {
  netc_real *points;
  int64_t stride;
  netc_range patches, channels;
  bool packed; // or else with rows of whole vectors
} netc_patch_points;

void netc_transform_x(netc_patch_points to, const netc_convolution *conv, const netc_real *x);
void netc_transform_dy(netc_patch_points to, const netc_convolution *conv, const netc_real *dy);

#endif
