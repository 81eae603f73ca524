// Builds text in memory, a line at a time, and owns its indentation.
#ifndef SUPPORT_WRITER_H
#define SUPPORT_WRITER_H

#include "support/arena.h"

typedef struct { // start with {.arena = arena}
  Arena *arena;
  char *text;
  size_t length, capacity;
  int depth;
} Writer;

// Appends text as it is: no indentation and no line break.
void write_text(Writer *writer, const char *format, ...) PRINTF_LIKE(2, 3);
void write_line(Writer *writer, const char *format, ...) PRINTF_LIKE(2, 3);
void write_blank_line(Writer *writer);

// Writes a line of code, or a `//` comment, folded at spaces where it is long. A comment may hold any text.
void write_statement(Writer *writer, const char *format, ...) PRINTF_LIKE(2, 3);
void write_comment(Writer *writer, const char *format, ...) PRINTF_LIKE(2, 3);

// Writes a statement followed by ` {` and indents what follows; write_close writes `}` and the suffix.
void write_open(Writer *writer, const char *format, ...) PRINTF_LIKE(2, 3);
void write_close(Writer *writer, const char *suffix);

// All the text so far, ended by a zero byte.
const char *written(const Writer *writer);

// Returns any text as a C string literal, quotes included.
const char *quote_for_c(Arena *arena, const char *text);

#endif
