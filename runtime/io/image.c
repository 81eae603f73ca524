#include "image.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { RGBA = 4 };

// How the frame's cells along one axis lie on the stored image.
typedef struct {
  int64_t size, cells; // of the image, and of the frame
  double step, origin; // pixels to a cell, and the place of the frame's edge
  bool reversed;
  int64_t stride; // of a cell, in the row
} Axis;

// The pixels that make one cell, under a triangle as wide as two cells: bilinear scaling without aliasing.
typedef struct {
  int64_t first, end;
  float middle, slope;
} Window;

static bool is_channel_count(int64_t size) {
  return size == 1 || size == 3 || size == 4;
}

bool netc_find_frame(netc_frame *frame, netc_type type, int rank, const int64_t *shape) {
  int64_t side = rank == 1 ? llround(sqrt((double)shape[0])) : 0;
  if (rank == 3 && is_channel_count(shape[0]))
    *frame = (netc_frame){type, shape[0], shape[1], shape[2], false};
  else if (rank == 3 && is_channel_count(shape[2]))
    *frame = (netc_frame){type, shape[2], shape[0], shape[1], true};
  else if (rank == 2)
    *frame = (netc_frame){type, 1, shape[0], shape[1], false};
  else if (side > 1 && side * side == shape[0])
    *frame = (netc_frame){type, 1, side, side, false};
  else
    return false;
  return true;
}

static bool is_png(netc_bytes content) {
  return content.size >= 4 && memcmp(content.bytes, "\x89PNG", 4) == 0;
}

bool netc_is_image(netc_bytes content) {
  return is_png(content) || (content.size >= 3 && memcmp(content.bytes, "\xff\xd8\xff", 3) == 0);
}

bool netc_allocate_pixels(netc_pixels *pixels, int64_t height, int64_t width, netc_problem *problem) {
  pixels->height = height;
  pixels->width = width;
  if (height * width > NETC_MOST_PIXELS)
    return NETC_REFUSE(problem, "%" PRId64 " x %" PRId64 " pixels are past the limit of %d", width, height,
                       NETC_MOST_PIXELS);
  pixels->rgba = malloc((size_t)(height * width) * RGBA);
  return pixels->rgba || NETC_REFUSE(problem, "out of memory");
}

// The scaled size and the crop are whole numbers of cells, so an image of the right size is copied exactly.
static void place_axis(Axis *axis, double scale) {
  double scaled = fmax((double)axis->cells, floor((double)axis->size * scale + 1e-6));
  double spare = scaled - (double)axis->cells, before = nearbyint(spare / 2);
  axis->step = (double)axis->size / scaled;
  axis->origin = (axis->reversed ? spare - before : before) * axis->step;
}

static Window window_of(const Axis *axis, int64_t cell) {
  double middle = axis->origin + ((double)cell + 0.5) * axis->step, reach = fmax(axis->step, 1);
  int64_t first = (int64_t)(middle - reach + 0.5), end = (int64_t)(middle + reach + 0.5);
  first = first < 0 ? 0 : first;
  return (Window){first, end < axis->size ? end : axis->size, (float)(middle - 0.5 - (double)first),
                  (float)(1 / reach)};
}

static float weight_of(const Window *window, int64_t pixel) {
  float weight = 1 - fabsf((float)(pixel - window->first) - window->middle) * window->slope;
  return weight > 0 ? weight : 0;
}

typedef float Color __attribute__((vector_size(RGBA * sizeof(float))));

// Blends rows of the image into one line, between two columns. Returns the sum of the weights.
static float blend_rows(const netc_pixels *pixels, Window rows, int64_t left, int64_t right, Color *line) {
  float total = 0;
  memset(line + left, 0, (size_t)(right - left) * sizeof *line);
  for (int64_t y = rows.first; y < rows.end; y++) {
    float weight = weight_of(&rows, y);
    const unsigned char *rgba = pixels->rgba + (y * pixels->width + left) * RGBA;
    for (int64_t x = left; x < right; x++, rgba += RGBA)
      line[x] += (Color){rgba[0], rgba[1], rgba[2], rgba[3]} * weight;
    total += weight;
  }
  return total;
}

static Color blend_columns(const Color *line, const Window *columns, float line_weight) {
  Color sum = {0};
  float total = 0;
  for (int64_t x = columns->first; x < columns->end; x++) {
    sum += line[x] * weight_of(columns, x);
    total += weight_of(columns, x);
  }
  return sum / (total * line_weight);
}

// Values are whole, as they would be had the fitted image been saved. Grey is ITU-R 601's luma.
static void store_color(const netc_frame *frame, void *row, int64_t place, Color color) {
  if (frame->channels == 1)
    color[0] = 0.299F * color[0] + 0.587F * color[1] + 0.114F * color[2];
  int64_t stride = frame->channels_last ? 1 : frame->height * frame->width;
  for (int channel = 0; channel < frame->channels; channel++)
    netc_store_number(row, frame->type, place + channel * stride, (int)(color[channel] + 0.5F));
}

static int64_t place_of(const Axis *axis, int64_t cell) {
  return (axis->reversed ? axis->cells - 1 - cell : cell) * axis->stride;
}

// Orientations 5 to 8 store the image's rows as columns.
static void lay_axes(const netc_pixels *pixels, const netc_frame *frame, Axis *down, Axis *across) {
  int64_t cell = frame->channels_last ? frame->channels : 1;
  Axis tall = {.cells = frame->height, .stride = frame->width * cell},
       wide = {.cells = frame->width, .stride = cell};
  int orientation = pixels->orientation;
  *down = orientation < 5 ? tall : wide;
  *across = orientation < 5 ? wide : tall;
  down->size = pixels->height;
  across->size = pixels->width;
  down->reversed = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  across->reversed = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  double scale = fmax((double)down->cells / (double)down->size, (double)across->cells / (double)across->size);
  place_axis(down, scale);
  place_axis(across, scale);
}

static bool fit_image(const netc_pixels *pixels, const netc_frame *frame, void *row, netc_problem *problem) {
  Axis down, across;
  lay_axes(pixels, frame, &down, &across);
  Color *line = malloc((size_t)pixels->width * sizeof *line);
  Window *windows = calloc((size_t)across.cells, sizeof *windows);
  bool has_memory = line && windows;
  for (int64_t x = 0; has_memory && x < across.cells; x++)
    windows[x] = window_of(&across, x);
  for (int64_t y = 0; has_memory && y < down.cells; y++) {
    float weight =
        blend_rows(pixels, window_of(&down, y), windows[0].first, windows[across.cells - 1].end, line);
    for (int64_t x = 0; x < across.cells; x++)
      store_color(frame, row, place_of(&down, y) + place_of(&across, x),
                  blend_columns(line, &windows[x], weight));
  }
  free(line);
  free(windows);
  return has_memory || NETC_REFUSE(problem, "out of memory");
}

bool netc_read_image(netc_bytes content, const netc_frame *frame, void *row, netc_problem *problem) {
  if (!netc_is_image(content))
    return NETC_REFUSE(problem, "it is neither a PNG nor a JPEG image");
  netc_pixels pixels = {.orientation = 1};
  // The decoder's quick shrinking is coarser than ours, so it leaves the last factor of three.
  int64_t least_side = 3 * (frame->height > frame->width ? frame->height : frame->width);
  bool read = (is_png(content) ? netc_decode_png(content, &pixels, problem)
                               : netc_decode_jpeg(content, least_side, &pixels, problem)) &&
              fit_image(&pixels, frame, row, problem);
  free(pixels.rgba);
  return read;
}
