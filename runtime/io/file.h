// Mapped files for reading, and files that appear whole or not at all.
#ifndef NETC_IO_FILE_H
#define NETC_IO_FILE_H

#include <stddef.h>

#include "problem.h"

typedef struct {
  const unsigned char *bytes;
  size_t size;
} netc_bytes;

typedef struct {
  netc_bytes content; // `bytes` is NULL until the file is open
  int descriptor;
} netc_file;

// An empty file is refused, as it is valid in no format.
bool netc_open_file(netc_file *file, const char *path, netc_problem *problem);
void netc_close_file(netc_file *file);

// A file that is being written under another name, beside its destination.
typedef struct {
  char *path, *draft_path;
  int descriptor;
} netc_draft;

// Once this has succeeded, netc_publish or netc_discard must follow.
bool netc_begin_draft(netc_draft *draft, const char *path, netc_problem *problem);
bool netc_write_draft(netc_draft *draft, size_t offset, const void *bytes, size_t size,
                      netc_problem *problem);

// Puts the draft on the disk and then in the destination's place, or on failure discards it.
bool netc_publish(netc_draft *draft, netc_problem *problem);
void netc_discard(netc_draft *draft);

// Publishes a draft that is whole, and discards any other.
bool netc_end_draft(netc_draft *draft, bool is_whole, netc_problem *problem);

bool netc_write_file(const char *path, const void *bytes, size_t size, netc_problem *problem);

#endif
