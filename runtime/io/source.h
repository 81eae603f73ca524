// One input's data, from any kind of file, as rows of the input's own type.
#ifndef NETC_IO_SOURCE_H
#define NETC_IO_SOURCE_H

#include "album.h"
#include "csv.h"
#include "image.h"

typedef struct {
  const netc_tensor *input;
  const char *path;      // must outlive the source
  const char *part;      // a CSV file's columns or a safetensors file's tensor, or NULL
  json_t *known_classes; // or NULL
  netc_csv_hints hints;
} netc_request;

// An input that is not batched has one row: the whole of it.
typedef struct {
  const netc_tensor *input;
  const char *path;
  int64_t rows, row_elements;
  size_t row_bytes;
  json_t *classes;     // where the numbers stand for words, or else NULL
  size_t unused_bytes; // at the end of a text, too few for a row
  netc_album album;    // has the rows, unless it is empty
  netc_frame frame;
  netc_array array; // has them otherwise: in `file` or in `decoded`
  netc_file file;
  void *decoded;
} netc_source;

// Closing is safe after a failure.
bool netc_open_source(netc_source *source, const netc_request *request, netc_problem *problem);
void netc_close_source(netc_source *source);

bool netc_is_folder(const char *path);

// Whether a folder gives this input its subfolders as classes, and not its images.
bool netc_takes_labels(const netc_tensor *input);

// Adds an image or a folder of them to a source of images.
bool netc_extend_source(netc_source *source, const char *path, netc_problem *problem);

// Whether the rows stay on the disk until they are read.
bool netc_is_streamed(const netc_source *source);

// Threads may call this side by side.
bool netc_read_rows(const netc_source *source, int64_t first, int64_t count, void *rows,
                    netc_problem *problem);

// Reads all numbers that may not suit an int or a byte, so that a bad one shows now and not hours later.
bool netc_check_source(const netc_source *source, netc_problem *problem);

#endif
