// PNG through libpng's basic interface, which gives the stored samples; its simplified one corrects gamma.
#include <png.h>
#include <string.h>

#include "image.h"

static void give_bytes(png_structp png, png_bytep bytes, size_t size) {
  netc_bytes *rest = png_get_io_ptr(png);
  if (size > rest->size)
    png_error(png, "it is cut short");
  memcpy(bytes, rest->bytes, size);
  *rest = (netc_bytes){rest->bytes + size, rest->size - size};
}

static void give_up(png_structp png, png_const_charp reason) {
  netc_describe(png_get_error_ptr(png), "the PNG is damaged: %s", reason);
  png_longjmp(png, 1);
}

// Warnings are about colour profiles and other chunks that go unused.
static void ignore_warning(png_structp png, png_const_charp warning) {
  (void)png;
  (void)warning;
}

static bool read_pixels(png_structp png, png_infop info, netc_pixels *pixels, netc_problem *problem) {
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
  png_read_info(png, info);
  if (!netc_allocate_pixels(pixels, png_get_image_height(png, info), png_get_image_width(png, info), problem))
    return false;
  png_set_expand(png);
  png_set_scale_16(png);
  png_set_gray_to_rgb(png);
  png_set_add_alpha(png, 0xff, PNG_FILLER_AFTER);
  int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  for (int pass = 0; pass < passes; pass++)
    for (int64_t y = 0; y < pixels->height; y++)
      png_read_row(png, pixels->rgba + y * pixels->width * 4, NULL);
  png_read_end(png, NULL);
  return true;
}

static bool try_reading(png_structp png, png_infop info, netc_pixels *pixels, netc_problem *problem) {
  if (setjmp(png_jmpbuf(png)))
    return false;
  return read_pixels(png, info, pixels, problem);
}

bool netc_decode_png(netc_bytes content, netc_pixels *pixels, netc_problem *problem) {
  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, problem, give_up, ignore_warning);
  png_infop info = png_create_info_struct(png);
  png_set_read_fn(png, &content, give_bytes);
  bool read = info ? try_reading(png, info, pixels, problem) : NETC_REFUSE(problem, "out of memory");
  png_destroy_read_struct(&png, &info, NULL);
  return read;
}
