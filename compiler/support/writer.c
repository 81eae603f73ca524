#include "support/writer.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { INDENT = 2, COLUMNS = 110 };

// Formats the variable arguments of the enclosing function.
#define FORMATTED(text, arena, format)                                                                       \
  va_list arguments;                                                                                         \
  va_start(arguments, format);                                                                               \
  char *text = arena_vprintf(arena, format, arguments);                                                      \
  va_end(arguments)

static void append(Writer *writer, const char *text, size_t length) {
  if (!writer->text || writer->length + length >= writer->capacity) {
    writer->capacity = 2 * (writer->length + length) + 32;
    char *grown = arena_allocate(writer->arena, writer->capacity);
    writer->text = writer->text ? memcpy(grown, writer->text, writer->length) : grown;
  }
  memcpy(writer->text + writer->length, text, length);
  writer->length += length;
}

static void append_line(Writer *writer, const char *lead, const char *text, size_t length) {
  for (int column = 0; column < writer->depth * INDENT; column++)
    append(writer, " ", 1);
  append(writer, lead, strlen(lead));
  append(writer, text, length);
  append(writer, "\n", 1);
}

// The length of the first line of a folded text: up to the last comma that fits, or else the last space.
static size_t fold_length(const char *text, size_t room, bool is_code) {
  size_t space = 0, comma = 0, at = 0;
  for (bool quoted = false; text[at] && (at <= room || !space); at++) {
    if (quoted && text[at] == '\\' && text[at + 1])
      at++;
    else if (is_code && text[at] == '"')
      quoted = !quoted;
    else if (text[at] == ' ' && !quoted && at > 0) {
      space = at;
      comma = is_code && text[at - 1] == ',' ? at : comma;
    }
  }
  if (!space || (!text[at] && at <= room))
    return at;
  return comma ? comma : space;
}

static void append_folded(Writer *writer, const char *text, bool is_code) {
  const char *lead = is_code ? "" : "// ";
  do {
    size_t used = (size_t)(writer->depth * INDENT) + strlen(lead);
    size_t length = fold_length(text, used < COLUMNS / 2 ? COLUMNS - used : COLUMNS / 2, is_code);
    append_line(writer, lead, text, length);
    text += length + (text[length] == ' ');
    lead = is_code ? "    " : lead;
  } while (*text);
}

void write_text(Writer *writer, const char *format, ...) {
  FORMATTED(text, writer->arena, format);
  append(writer, text, strlen(text));
}

void write_line(Writer *writer, const char *format, ...) {
  FORMATTED(text, writer->arena, format);
  append_line(writer, "", text, strlen(text));
}

void write_blank_line(Writer *writer) {
  append(writer, "\n", 1);
}

void write_statement(Writer *writer, const char *format, ...) {
  FORMATTED(text, writer->arena, format);
  append_folded(writer, text, true);
}

void write_comment(Writer *writer, const char *format, ...) {
  FORMATTED(text, writer->arena, format);
  // A line break would end the comment; a backslash, or the trigraph for one, would extend it.
  for (char *at = text; *at; at++)
    if ((unsigned char)*at < ' ' || *at == '\\' || (at[0] == '?' && at[1] == '?'))
      *at = '_';
  append_folded(writer, text, false);
}

void write_open(Writer *writer, const char *format, ...) {
  FORMATTED(text, writer->arena, format);
  write_statement(writer, "%s%s{", text, *text ? " " : "");
  writer->depth++;
}

void write_close(Writer *writer, const char *suffix) {
  writer->depth--;
  write_line(writer, "}%s", suffix);
}

const char *written(const Writer *writer) {
  return writer->text ? writer->text : "";
}

const char *quote_for_c(Arena *arena, const char *text) {
  Writer literal = {.arena = arena};
  append(&literal, "\"", 1);
  for (const char *at = text; *at; at++) {
    if (*at == '"' || *at == '\\' || *at == '?')
      write_text(&literal, "\\%c", *at);
    else if (*at < ' ' || *at > '~')
      write_text(&literal, "\\%03o", (unsigned char)*at);
    else
      append(&literal, at, 1);
  }
  append(&literal, "\"", 1);
  return literal.text;
}
