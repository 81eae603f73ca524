// Collects errors, warnings and notes, each with its place, its line of source and a caret. The caller prints
// them.
#ifndef SUPPORT_DIAGNOSTICS_H
#define SUPPORT_DIAGNOSTICS_H

#include "support/source.h"
#include "support/writer.h"

typedef struct Diagnostics {
  Writer text;
  int error_count;
} Diagnostics;

Diagnostics *diagnostics_create(Arena *arena);

// Adds "FILE:LINE:COLUMN: error: MESSAGE", or "netc: error: MESSAGE" where the span has no source.
void report_error(Diagnostics *diagnostics, Span span, const char *format, ...) PRINTF_LIKE(3, 4);
void vreport_error(Diagnostics *diagnostics, Span span, const char *format, va_list arguments)
    PRINTF_LIKE(3, 0);

void report_warning(Diagnostics *diagnostics, Span span, const char *message);

// Adds to the last error.
void report_note(Diagnostics *diagnostics, Span span, const char *format, ...) PRINTF_LIKE(3, 4);

// Everything reported so far, ready for stderr.
const char *diagnostics_text(const Diagnostics *diagnostics);

// "model.net:12". It leaves out the folder, so that what is generated does not depend on it.
const char *span_place(Arena *arena, Span span);

#endif
