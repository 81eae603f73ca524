// Works out from its first records how a CSV file is laid out, and which of its columns are wanted.
#ifndef NETC_IO_CSV_LAYOUT_H
#define NETC_IO_CSV_LAYOUT_H

#include "csv.h"
#include "csv_numbers.h"
#include "csv_records.h"

enum { NETC_SAMPLE_RECORDS = 200 };

typedef struct {
  netc_record records[NETC_SAMPLE_RECORDS];
  int count;
  size_t bytes;
} netc_sample;

typedef struct {
  char delimiter;
  netc_sample sample;
  int width;                 // of the table, without empty columns at its right
  const netc_record *header; // in the sample, or NULL
  int64_t first_line;        // of the data
  int *columns, column_count;
} netc_layout;

// Freeing is safe after a failure.
bool netc_find_layout(netc_layout *layout, netc_bytes content, const netc_csv_request *request,
                      netc_problem *problem);
void netc_free_layout(netc_layout *layout);

static inline bool netc_fits_table(const netc_layout *layout, const netc_record *record) {
  return record->extent <= layout->width && record->count >= layout->width;
}

// The steps of netc_find_layout that have files of their own.
bool netc_find_header(netc_layout *layout, const netc_csv_request *request, netc_problem *problem);
bool netc_choose_columns(netc_layout *layout, const char *columns, netc_problem *problem);

// Whether `columns`, which may be NULL, calls for a column by a name that is in this record.
bool netc_names_a_column(const netc_record *record, const char *columns);

#endif
