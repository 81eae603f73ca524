// Source files, and places in them.
#ifndef SUPPORT_SOURCE_H
#define SUPPORT_SOURCE_H

#include <stdbool.h>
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

// Whether a byte of UTF-8 is one after a character's first.
static inline bool continues_character(char byte) {
  return ((unsigned char)byte & 0xc0) == 0x80;
}

#endif
