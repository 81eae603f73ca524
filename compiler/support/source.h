// Source files, and places in them.
#ifndef SUPPORT_SOURCE_H
#define SUPPORT_SOURCE_H

#include <stddef.h>

typedef struct {
  const char *path; // as the user wrote it
  const char *text;
  size_t length;
} Source;

typedef struct {
  const Source *source; // NULL where there is no place to point at
  int line;             // of `begin`, from 1
  int begin, end;       // byte offsets
} Span;

#endif
