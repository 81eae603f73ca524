// JPEG through libjpeg-turbo.
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include <jpeglib.h>

#include <jerror.h>

#include "image.h"

enum { EXIF_MARKER = JPEG_APP0 + 1, ORIENTATION_TAG = 0x112, EXIF_ENTRY_BYTES = 12, MOST_SCANS = 100 };

typedef struct {
  struct jpeg_decompress_struct jpeg;
  struct jpeg_error_mgr errors;
  struct jpeg_progress_mgr progress;
  jmp_buf escape;
  netc_problem *problem;
} Decoder;

static void give_up(j_common_ptr jpeg) {
  Decoder *decoder = jpeg->client_data;
  char reason[JMSG_LENGTH_MAX];
  jpeg->err->format_message(jpeg, reason);
  netc_describe(decoder->problem, "the JPEG cannot be read: %s", reason);
  longjmp(decoder->escape, 1);
}

// The library only warns of lost data, and paints it grey.
static void heed_warning(j_common_ptr jpeg, int level) {
  int code = jpeg->err->msg_code;
  if (level < 0 && code != JWRN_JFIF_MAJOR && code != JWRN_ADOBE_XFORM && code != JWRN_NOT_SEQUENTIAL)
    give_up(jpeg);
}

// Each scan costs a pass over the image, and a few bytes can declare one.
static void limit_scans(j_common_ptr jpeg) {
  Decoder *decoder = jpeg->client_data;
  if (decoder->jpeg.input_scan_number > MOST_SCANS) {
    netc_describe(decoder->problem, "the JPEG has more scans than the limit of %d", MOST_SCANS);
    longjmp(decoder->escape, 1);
  }
}

// A number in Exif's TIFF structure, whose first byte gives the byte order; 0 past its end.
static size_t tiff_number(netc_bytes tiff, size_t at, size_t width) {
  size_t number = 0;
  for (size_t byte = 0; at + width <= tiff.size && byte < width; byte++)
    number = number << 8 | tiff.bytes[at + (*tiff.bytes == 'M' ? byte : width - 1 - byte)];
  return number;
}

// Cameras store the sensor's rows, and note which way they were held.
static int find_orientation(jpeg_saved_marker_ptr marker) {
  while (marker && (marker->data_length < 6 || memcmp(marker->data, "Exif\0", 6) != 0))
    marker = marker->next;
  if (!marker)
    return 1;
  netc_bytes tiff = {marker->data + 6, marker->data_length - 6};
  size_t directory = tiff_number(tiff, 4, 4), entries = tiff_number(tiff, directory, 2);
  for (size_t at = directory + 2; entries-- > 0; at += EXIF_ENTRY_BYTES) {
    size_t value = tiff_number(tiff, at + 8, 2);
    if (tiff_number(tiff, at, 2) == ORIENTATION_TAG && value >= 1 && value <= 8)
      return (int)value;
  }
  return 1;
}

// Inks are stored inverted, as Adobe's programs do.
static void convert_inks(netc_pixels *pixels) {
  for (unsigned char *ink = pixels->rgba; ink < pixels->rgba + pixels->height * pixels->width * 4; ink += 4) {
    for (int channel = 0; channel < 3; channel++)
      ink[channel] = (unsigned char)((ink[channel] * ink[3] + 127) / 255);
    ink[3] = 255;
  }
}

static bool read_pixels(Decoder *decoder, int64_t least_side, netc_pixels *pixels) {
  struct jpeg_decompress_struct *jpeg = &decoder->jpeg;
  jpeg_save_markers(jpeg, EXIF_MARKER, 0xffff);
  jpeg_read_header(jpeg, TRUE);
  pixels->orientation = find_orientation(jpeg->marker_list);
  jpeg->out_color_space = jpeg->num_components == 4 ? JCS_CMYK : JCS_EXT_RGBA;
  int64_t side = jpeg->image_width < jpeg->image_height ? jpeg->image_width : jpeg->image_height;
  while (jpeg->scale_denom < 8 && side / (2 * jpeg->scale_denom) >= least_side)
    jpeg->scale_denom *= 2;
  jpeg_calc_output_dimensions(jpeg);
  if (!netc_allocate_pixels(pixels, jpeg->output_height, jpeg->output_width, decoder->problem))
    return false;
  jpeg_start_decompress(jpeg);
  while (jpeg->output_scanline < jpeg->output_height)
    jpeg_read_scanlines(jpeg, &(JSAMPROW){pixels->rgba + jpeg->output_scanline * pixels->width * 4}, 1);
  if (jpeg->out_color_space == JCS_CMYK)
    convert_inks(pixels);
  jpeg_finish_decompress(jpeg);
  return true;
}

static bool try_reading(Decoder *decoder, netc_bytes content, int64_t least_side, netc_pixels *pixels) {
  if (setjmp(decoder->escape))
    return false;
  jpeg_create_decompress(&decoder->jpeg);
  decoder->jpeg.progress = &decoder->progress;
  decoder->jpeg.mem->max_memory_to_use = 8L * NETC_MOST_PIXELS; // a progressive image is held whole
  jpeg_mem_src(&decoder->jpeg, content.bytes, content.size);
  return read_pixels(decoder, least_side, pixels);
}

bool netc_decode_jpeg(netc_bytes content, int64_t least_side, netc_pixels *pixels, netc_problem *problem) {
  Decoder decoder = {.progress.progress_monitor = limit_scans, .problem = problem};
  decoder.jpeg.err = jpeg_std_error(&decoder.errors);
  decoder.jpeg.client_data = &decoder;
  decoder.errors.error_exit = give_up;
  decoder.errors.emit_message = heed_warning;
  bool read = try_reading(&decoder, content, least_side, pixels);
  jpeg_destroy_decompress(&decoder.jpeg);
  return read;
}
