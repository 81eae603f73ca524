// The records of a CSV file, cut into cells.
#ifndef NETC_IO_CSV_RECORDS_H
#define NETC_IO_CSV_RECORDS_H

#include <stdint.h>

#include "file.h"

typedef struct {
  int64_t line; // where it starts
  int count;    // of its cells
  int extent;   // the same without empty ones at the end
  char *text;   // the cells, each without quotes or outer spaces and ended by NUL
  size_t text_bytes;
  uint32_t *starts;
} netc_record;

static inline const char *netc_cell_text(const netc_record *record, int column) {
  return column < record->count ? record->text + record->starts[column] : "";
}

// Returns false to end the walk.
typedef bool netc_record_visitor(void *context, const netc_record *record);

// Visits each record that is not blank, and returns whether it came to the end. With `strict`, a stray quote
// is a problem. A space as `delimiter` stands for any run of them.
bool netc_walk_records(netc_bytes content, char delimiter, bool strict, netc_record_visitor *visit,
                       void *context, netc_problem *problem);

#endif
