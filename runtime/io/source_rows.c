// Reads the rows of a source that is open.
#include "source.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum { MOST_MAPPED_BYTES = 64 << 20, PIECE_BYTES = 64 << 10 };

// Pages that are read through a mapping stay with the process, so a large array is read a piece at a time.
static bool is_read_in_pieces(const netc_source *source) {
  return !source->decoded && !source->array.column_major &&
         source->rows * source->row_elements * source->array.element.width > MOST_MAPPED_BYTES;
}

bool netc_is_streamed(const netc_source *source) {
  return source->album.count || is_read_in_pieces(source);
}

static bool read_piece(const netc_source *source, int64_t first, size_t size, unsigned char *piece,
                       netc_problem *problem) {
  off_t offset = (source->array.bytes - source->file.content.bytes) + first * source->array.element.width;
  ssize_t found = pread(source->file.descriptor, piece, size, offset);
  return found == (ssize_t)size || NETC_REFUSE(problem, "cannot read %s: %s", source->path,
                                               found < 0 ? strerror(errno) : "it has been cut short");
}

static bool read_elements(const netc_source *source, int64_t first, int64_t count, char *elements,
                          netc_problem *problem) {
  unsigned char piece[PIECE_BYTES];
  netc_array array = source->array;
  bool in_pieces = is_read_in_pieces(source);
  array.bytes = in_pieces ? piece : array.bytes;
  int64_t most = in_pieces ? PIECE_BYTES / array.element.width : count;
  for (int64_t done = 0; done < count; done += most) {
    int64_t length = count - done < most ? count - done : most;
    if (in_pieces &&
        !read_piece(source, first + done, (size_t)(length * array.element.width), piece, problem))
      return false;
    int64_t converted = netc_convert(&array, in_pieces ? 0 : first, length, source->input->type,
                                     elements + done * netc_element_of(source->input->type).width, problem);
    if (converted < length)
      return NETC_REFUSE(problem, "%s: in row %" PRId64 " of the input '%s', %s", source->path,
                         (first + done + converted) / source->row_elements, source->input->name,
                         problem->text);
  }
  return true;
}

static bool read_image_file(const char *path, const netc_frame *frame, void *row, netc_problem *problem) {
  netc_file file;
  bool read = netc_open_file(&file, path, problem) && (netc_read_image(file.content, frame, row, problem) ||
                                                       NETC_REFUSE(problem, "%s: %s", path, problem->text));
  netc_close_file(&file);
  return read;
}

bool netc_read_rows(const netc_source *source, int64_t first, int64_t count, void *rows,
                    netc_problem *problem) {
  if (!source->album.count)
    return read_elements(source, first * source->row_elements, count * source->row_elements, rows, problem);
  for (int64_t at = 0; at < count; at++)
    if (!read_image_file(source->album.paths[first + at], &source->frame,
                         (char *)rows + (size_t)at * source->row_bytes, problem))
      return false;
  return true;
}

bool netc_check_source(const netc_source *source, netc_problem *problem) {
  netc_element from = source->array.element, to = netc_element_of(source->input->type);
  bool always_suits = from.encoding == to.encoding ? from.width <= to.width
                                                   : from.encoding == NETC_UNSIGNED && from.width < to.width;
  if (source->album.count || netc_is_float(to) || always_suits)
    return true;
  int32_t elements[PIECE_BYTES / sizeof(int32_t)];
  int64_t count = source->rows * source->row_elements, most = sizeof elements / sizeof *elements;
  for (int64_t at = 0; at < count; at += most)
    if (!read_elements(source, at, count - at < most ? count - at : most, (char *)elements, problem))
      return false;
  return true;
}
