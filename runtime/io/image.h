// PNG and JPEG images, fitted to an input.
#ifndef NETC_IO_IMAGE_H
#define NETC_IO_IMAGE_H

#include "array.h"
#include "file.h"

enum { NETC_MOST_PIXELS = 1 << 27 };

// How one row of an input holds an image.
typedef struct {
  netc_type type;
  int64_t channels, height, width; // 1 for grey, 3 for RGB or 4 for RGBA
  bool channels_last;
} netc_frame;

// Whether a row of this shape can hold an image: [C, H, W], [H, W, C], [H, W], or a flat square.
bool netc_find_frame(netc_frame *frame, netc_type type, int rank, const int64_t *shape);

bool netc_is_image(netc_bytes content);

// Scales an image until it just covers the frame, and keeps its middle. Messages leave the file's name to the
// caller.
bool netc_read_image(netc_bytes content, const netc_frame *frame, void *row, netc_problem *problem);

// The decoders. The caller frees `rgba`, after a failure too.
typedef struct {
  unsigned char *rgba;
  int64_t height, width;
  int orientation; // as in Exif, 1 to 8
} netc_pixels;

bool netc_allocate_pixels(netc_pixels *pixels, int64_t height, int64_t width, netc_problem *problem);
bool netc_decode_png(netc_bytes content, netc_pixels *pixels, netc_problem *problem);

// May shrink the image, while each side stays at least `least_side`.
bool netc_decode_jpeg(netc_bytes content, int64_t least_side, netc_pixels *pixels, netc_problem *problem);

#endif
