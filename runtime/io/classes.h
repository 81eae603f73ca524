// Class names. A list of them is a JSON array of strings, in the order of their numbers.
#ifndef NETC_IO_CLASSES_H
#define NETC_IO_CLASSES_H

#include <jansson.h>
#include <stdint.h>

#include "problem.h"

// Turns words into numbers: those of a known list, or else those of the words' own sorted order.
typedef struct {
  json_t *known;   // borrowed, or NULL
  json_t *numbers; // an object, from each name to its number
} netc_numbering;

netc_numbering netc_begin_numbering(json_t *known);
bool netc_is_known_class(const netc_numbering *numbering, const char *word);
bool netc_number_class(netc_numbering *numbering, const char *word, int32_t *number, netc_problem *problem);

// Makes the numbers given so far, all of which are in `labels`, final. Returns a new reference to the list,
// or NULL when out of memory.
json_t *netc_settle_classes(netc_numbering *numbering, int32_t *labels, int64_t count);
void netc_end_numbering(netc_numbering *numbering);

// Reads a text file of one name a line. Returns a new list, or NULL.
json_t *netc_read_class_names(const char *path, netc_problem *problem);

#endif
