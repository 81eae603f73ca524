// The numbers in a CSV file's cells.
#ifndef NETC_IO_CSV_NUMBERS_H
#define NETC_IO_CSV_NUMBERS_H

#include <stdbool.h>

typedef struct {
  double value;   // with either mark taken as the decimal one
  char mark;      // '.', ',' or 0
  bool may_group; // whether the mark could as well set off thousands, as in 1,234
} netc_number;

// Whether the text is a decimal number. `number` may be NULL.
bool netc_parse_number(const char *text, netc_number *number);

// Whether the text is empty, or a word such as NA that stands for no value.
bool netc_is_missing(const char *text);

#endif
