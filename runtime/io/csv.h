// Reads columns of a CSV file, as people and spreadsheets save it.
#ifndef NETC_IO_CSV_H
#define NETC_IO_CSV_H

#include "array.h"
#include "classes.h"
#include "file.h"

// What the user has said about a file that could be read in two ways.
typedef struct {
  bool header, no_header, decimal_comma, decimal_point, exact_classes;
} netc_csv_hints;

typedef struct {
  const char *columns; // such as "0-3,species", or NULL for all
  netc_type type;
  json_t *known_classes; // or NULL
  netc_csv_hints hints;
} netc_csv_request;

// Gives a [rows, columns] array, whose bytes the caller frees, after a failure too. Where the cells are
// words, `classes` gets a new reference to their list. Messages leave the file's name to the caller.
bool netc_parse_csv(netc_bytes content, const netc_csv_request *request, netc_array *array, json_t **classes,
                    netc_problem *problem);

#endif
