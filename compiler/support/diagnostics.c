#include "support/diagnostics.h"

#include <stdbool.h>
#include <string.h>

enum { SHOWN_BEFORE = 100, SHOWN_IN_ALL = 160 }; // bytes of a long line

Diagnostics *diagnostics_create(Arena *arena) {
  Diagnostics *diagnostics = NEW(arena, Diagnostics);
  diagnostics->text.arena = arena;
  return diagnostics;
}

static int count_characters(const char *from, const char *to) {
  int count = 0;
  for (; from < to; from++)
    count += !continues_character(*from);
  return count;
}

// Control characters become spaces: they would move the caret, or command the terminal.
static void write_printable(Writer *writer, const char *text, size_t length) {
  char *copy = arena_copy(writer->arena, text, length);
  for (size_t at = 0; at < length; at++)
    if ((unsigned char)copy[at] < ' ' || copy[at] == '\x7f')
      copy[at] = ' ';
  write_text(writer, "%.*s", (int)length, copy);
}

static const char *line_start(Span span) {
  const char *start = span.source->text + span.begin;
  while (start > span.source->text && start[-1] != '\n' && start[-1] != '\r')
    start--;
  return start;
}

static void write_excerpt(Writer *writer, Span span) {
  const char *text = span.source->text, *caret = text + span.begin, *from = line_start(span), *to = caret;
  const char *cut = caret - from > SHOWN_BEFORE ? "..." : "";
  for (from = *cut ? caret - SHOWN_BEFORE : from; from < caret && continues_character(*from);)
    from++;
  while (to < text + span.source->length && *to != '\n' && *to != '\r' &&
         (to - from < SHOWN_IN_ALL || continues_character(*to)))
    to++;
  write_text(writer, "%5d | %s", span.line, cut);
  write_printable(writer, from, (size_t)(to - from));
  write_text(writer, "\n      | %*s^", (int)strlen(cut) + count_characters(from, caret), "");
  for (int rest = count_characters(caret, text + span.end < to ? text + span.end : to); rest > 1; rest--)
    write_text(writer, "~");
  write_blank_line(writer);
}

static void write_report(Writer *writer, Span span, const char *severity, const char *message) {
  const char *place = "netc";
  if (span.source)
    place = arena_printf(writer->arena, "%s:%d:%d", span.source->path, span.line,
                         1 + count_characters(line_start(span), span.source->text + span.begin));
  const char *heading = arena_printf(writer->arena, "%s: %s: %s", place, severity, message);
  write_printable(writer, heading, strlen(heading));
  write_blank_line(writer);
  if (span.source)
    write_excerpt(writer, span);
}

void vreport_error(Diagnostics *diagnostics, Span span, const char *format, va_list arguments) {
  write_report(&diagnostics->text, span, "error", arena_vprintf(diagnostics->text.arena, format, arguments));
  diagnostics->error_count++;
}

void report_error(Diagnostics *diagnostics, Span span, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vreport_error(diagnostics, span, format, arguments);
  va_end(arguments);
}

void report_warning(Diagnostics *diagnostics, Span span, const char *message) {
  write_report(&diagnostics->text, span, "warning", message);
}

void report_note(Diagnostics *diagnostics, Span span, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  write_report(&diagnostics->text, span, "note", arena_vprintf(diagnostics->text.arena, format, arguments));
  va_end(arguments);
}

const char *diagnostics_text(const Diagnostics *diagnostics) {
  return written(&diagnostics->text);
}

const char *span_place(Arena *arena, Span span) {
  if (!span.source)
    return "";
  const char *slash = strrchr(span.source->path, '/');
  return arena_printf(arena, "%s:%d", slash ? slash + 1 : span.source->path, span.line);
}
