// Depthwise convolution. A strip of neighbouring pixels keeps its sums in registers, and a line of taps
// slides along what it has read.
#include "direct.h"

#include <string.h>

enum { PIXELS = NETC_TILE_VECTORS == 4 ? 7 : 6, VECTORS = NETC_TILE_VECTORS / 2 };

// Those of a piece's taps that lie on one line of the kernel.
typedef struct {
  const netc_real *x; // the line of x under them, at the piece's first column
  netc_range taps;    // along the line
  int64_t k;          // of the first, in the piece's depth
} TapLine;

// What a line of y is made of.
typedef struct {
  const netc_convolution *conv;
  const netc_piece *piece;
  netc_real *y; // at the piece's first column
  int64_t y_step, count;
  TapLine lines[NETC_BLOCK_RUNS];
} Line;

typedef netc_vector Strip[PIXELS][VECTORS];

void netc_pack_depthwise(const netc_blocking *blocking, const netc_piece *piece, netc_real *packed) {
  const netc_windows *windows = &((const netc_direct *)blocking)->windows;
  int64_t depth = piece->depth.count, columns = piece->columns.count;
  const netc_real *w = windows->w + (piece->batch * blocking->n + piece->columns.first) * windows->w_group;
  memset(packed, 0, netc_packed_size(depth, columns) * sizeof *packed);
  for (int64_t k = 0; k < depth; k++) {
    const netc_real *tap = w + netc_tap_offset(windows, piece->depth.first + k);
    for (int64_t column = 0; column < columns; column++)
      packed[netc_packed_index(depth, columns, k, column)] = tap[column * windows->w_group];
  }
}

// How a strip is computed. All but `lanes` are constants wherever it is expanded.
typedef struct {
  int vectors;
  int64_t lanes;
  bool slides;    // whether a pixel reads at each tap what its neighbour read at the one before
  bool is_inside; // whether no tap passes an end of x's lines
} Form;

NETC_INLINE void read_pixel(netc_vector *to, Form form, const Line *line, const netc_real *x, int64_t at) {
  static const netc_real zeros[VECTORS * NETC_LANES];
  const netc_convolution *conv = line->conv;
  const netc_real *from =
      form.is_inside || (uint64_t)at < (uint64_t)conv->in[2] ? x + at * conv->channels : zeros;
  NETC_UNROLLED (int vector = 0; vector < form.vectors; vector++)
    to[vector] = netc_lanes_at(from + vector * NETC_LANES, form.lanes);
}

NETC_INLINE void weigh_strip(Form form, const Line *line, netc_range pixels, int64_t column) {
  const netc_convolution *conv = line->conv;
  const netc_piece *piece = line->piece;
  const netc_real *weights =
      piece->b + netc_packed_index(piece->depth.count, piece->columns.count, 0, column);
  const int64_t width = netc_panel_width(piece->columns.count, column), stride = conv->stride[2];
  Strip sums = {{{0}}}, read = {{{0}}};
  for (const TapLine *taps = line->lines; taps < line->lines + line->count; taps++) {
    const netc_real *x = taps->x + column, *w = weights + taps->k * width;
    int64_t at = pixels.first * stride - conv->pad[2] + taps->taps.first * conv->dilation[2];
    NETC_UNROLLED (int pixel = 1; pixel < PIXELS; pixel++)
      if (form.slides)
        read_pixel(read[pixel], form, line, x, at + (pixel - 1) * stride);
    for (int64_t tap = 0; tap < taps->taps.count; tap++, at += conv->dilation[2], w += width)
      NETC_UNROLLED (int pixel = 0; pixel < PIXELS; pixel++) {
        if (!form.slides || pixel == PIXELS - 1)
          read_pixel(read[pixel], form, line, x, at + pixel * stride);
        NETC_UNROLLED (int vector = 0; vector < form.vectors; vector++) {
          if (form.slides && pixel < PIXELS - 1)
            read[pixel][vector] = read[pixel + 1][vector];
          sums[pixel][vector] = netc_multiply_add(
              read[pixel][vector], netc_vector_at(w + vector * NETC_LANES), sums[pixel][vector]);
        }
      }
  }
  netc_real *y = line->y + pixels.first * line->y_step + column;
  const int64_t y_step = line->y_step;
  const bool adds = piece->adds;
  NETC_UNROLLED (int pixel = 0; pixel < PIXELS; pixel++)
    NETC_UNROLLED (int vector = 0; vector < form.vectors; vector++)
      if (pixel < pixels.count) {
        netc_real *to = y + pixel * y_step + vector * NETC_LANES;
        netc_put_lanes(to, adds ? sums[pixel][vector] + netc_lanes_at(to, form.lanes) : sums[pixel][vector],
                       form.lanes);
      }
}

NETC_INLINE void weigh_columns(bool slides, bool is_inside, const Line *line, netc_range pixels) {
  int64_t column = 0, columns = line->piece->columns.count;
  for (; column + VECTORS * NETC_LANES <= columns; column += VECTORS * NETC_LANES)
    weigh_strip((Form){VECTORS, NETC_LANES, slides, is_inside}, line, pixels, column);
  for (; column < columns; column += NETC_LANES)
    weigh_strip((Form){1, columns - column, slides, is_inside}, line, pixels, column);
}

static void weigh_line(const Line *line, netc_range pixels) {
  const netc_convolution *conv = line->conv;
  bool slides = conv->stride[2] == conv->dilation[2];
  int64_t reach = (PIXELS - 1) * conv->stride[2] + (conv->kernel[2] - 1) * conv->dilation[2];
  for (int64_t first = pixels.first; first < netc_end(pixels); first += PIXELS) {
    netc_range strip = {first, netc_lesser(PIXELS, netc_end(pixels) - first)};
    int64_t start = first * conv->stride[2] - conv->pad[2];
    if (start >= 0 && start + reach < conv->in[2])
      slides ? weigh_columns(true, true, line, strip) : weigh_columns(false, true, line, strip);
    else
      slides ? weigh_columns(true, false, line, strip) : weigh_columns(false, false, line, strip);
  }
}

// Lines of taps that fall outside x are left out.
static void find_taps(Line *line, const netc_real *x, netc_pixel tap, netc_pixel pixel) {
  const netc_convolution *conv = line->conv;
  netc_pixel corner = netc_window_corner(conv, pixel);
  line->count = 0;
  for (int64_t k = 0, count; k < line->piece->depth.count;
       k += count, netc_advance_pixel(&tap, conv->kernel, count)) {
    netc_pixel shift = netc_tap_shift(conv, tap);
    count = netc_lesser(conv->kernel[2] - tap.at[2], line->piece->depth.count - k);
    corner.at[2] = shift.at[2] = 0;
    if (netc_line_is_inside(conv, corner, shift))
      line->lines[line->count++] = (TapLine){
          x + (netc_pixel_offset(conv, corner) + netc_pixel_offset(conv, shift)), {tap.at[2], count}, k};
  }
}

void netc_multiply_depthwise(const netc_blocking *blocking, const netc_piece *piece) {
  const netc_windows *windows = &((const netc_direct *)blocking)->windows;
  const netc_convolution *conv = &windows->conv;
  Line line;
  line.conv = conv;
  line.piece = piece;
  line.y_step = windows->y_pixel[2];
  netc_pixel tap = netc_pixel_at(conv->kernel, piece->depth.first);
  netc_pixel pixel = netc_pixel_at(conv->out, piece->batch * blocking->m + piece->rows.first);
  for (int64_t left = piece->rows.count, count; left > 0;
       left -= count, netc_advance_pixel(&pixel, conv->out, count)) {
    count = netc_lesser(left, conv->out[2] - pixel.at[2]);
    line.y =
        windows->y + netc_result_offset(windows, pixel) - pixel.at[2] * line.y_step + piece->columns.first;
    find_taps(&line, windows->x + piece->columns.first, tap, pixel);
    weigh_line(&line, (netc_range){pixel.at[2], count});
  }
}
