// What the front end refuses, so that any text is compiled or refused quickly. docs/language.md lists them.
#ifndef FRONT_LIMITS_H
#define FRONT_LIMITS_H

#include <stdint.h>

enum {
  MAX_SOURCE_BYTES = 8 << 20, // of a file and its imports together
  MAX_FILES = 1000,
  MAX_NAME_LENGTH = 255,
  MAX_STRING_LENGTH = 4096,
  MAX_CALL_DEPTH = 1000,
  MAX_NESTING = 8000, // of expressions and loops, through all the calls under way
  MAX_LIST_DEPTH = 100,
  MAX_CALLS = 1000000, // of blocks
  MAX_TURNS = 1000000,
  MAX_WORK = 30000000, // expressions evaluated, and elements of lists and strings made
  MAX_NODES = 1000000,
  MAX_WEIGHTS = 100000,
  MAX_ELEMENTS = INT32_MAX,
  MAX_SPACING = 1 << 20, // of a stride, padding, dilation or scale
  MAX_ERRORS = 20
};

#endif
