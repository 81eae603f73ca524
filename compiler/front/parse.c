#include "front/parse.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "front/slips.h"
#include "front/wording.h"

void parse_error(Parser *parser, Span span, const char *format, ...) {
  if (span.line == parser->blamed_line || parser->error_count++ >= MAX_ERRORS)
    return;
  parser->blamed_line = span.line;
  va_list arguments;
  va_start(arguments, format);
  vreport_error(parser->diagnostics, span, format, arguments);
  va_end(arguments);
}

int64_t parse_integer(Parser *parser, Span span) {
  const char *digits = span_text(parser->arena, span);
  errno = 0;
  int64_t value = strtoll(digits, NULL, 10);
  if (errno)
    parse_error(parser, span, "this integer does not fit in 64 bits");
  return value;
}

double parse_real(Parser *parser, Span span) {
  double value = strtod(span_text(parser->arena, span), NULL);
  if (isinf(value))
    parse_error(parser, span, "this number is too large for a float: infinity is written `inf`");
  return value;
}

const char *parse_string(Parser *parser, Span span) {
  return span_text(parser->arena, (Span){span.source, span.line, span.begin + 1, span.end - 1});
}

// What could have stood here, leaving out the many ways in which an expression might go on.
static const char *describe_expected(Arena *arena, const Mismatch *mismatch) {
  int count = mismatch->count;
  if (is_expected(mismatch, "a string") && count > 1)
    return "a value";
  if (is_expected(mismatch, "'output'"))
    return "a statement";
  Words words = {0};
  for (int at = 0; at < count; at++) {
    const char *token = mismatch->expected[at];
    if (strcmp(token, "';'") == 0 && !is_expected(mismatch, "'net'"))
      PUSH(arena, words, "the end of the line");
    else if (*token != '\'' && strcmp(token, "the end of the file") != 0)
      PUSH(arena, words, token);
    else if (*token == '\'' && !is_operator(token) && (count <= 2 || !is_in(token, "'|>' '[' '(' ';'")))
      PUSH(arena, words, arena_printf(arena, "`%.*s`", (int)strlen(token) - 2, token + 1));
  }
  return join_words(arena, words, "or");
}

void report_unexpected(Parser *parser, const Mismatch *mismatch) {
  const char *found = mismatch->found;
  Span span = parser->current.span;
  const Token *open = parser->brackets.count ? &parser->brackets.items[parser->brackets.count - 1] : NULL;
  bool at_end = strcmp(found, "the end of the file") == 0;
  if (span.line == parser->blamed_line)
    return;
  if (at_end && open) {
    parse_error(parser, open->span, "this `%c` is never closed", open->kind);
    return;
  }
  const char *shown = at_end ? found : "the end of the line";
  if (span.end > span.begin)
    shown = arena_printf(parser->arena, "`%.60s`", span_text(parser->arena, span));
  parse_error(parser, span, "expected %s, found %s%s", describe_expected(parser->arena, mismatch), shown,
              advice_on_slip(parser, mismatch));
  if (open && open->kind != '{' && open->span.line != span.line)
    report_note(parser->diagnostics, open->span, "this `%c` is still open", open->kind);
}
