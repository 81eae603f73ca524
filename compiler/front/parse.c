#include "front/parse.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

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

static bool is_expected(const char *token, const char *const *expected, int count) {
  for (int at = 0; at < count; at++)
    if (strcmp(expected[at], token) == 0)
      return true;
  return false;
}

static bool is_in(const char *token, const char *tokens) {
  return strstr(tokens, token) != NULL;
}

static const char comparisons[] = "'==' '!=' '<' '<=' '>' '>='";
static const char operators[] = "'==' '!=' '<' '<=' '>' '>=' '+' '-' '*' '/' '//' '%' 'and' 'or'";

// What could have stood here, leaving out the many ways in which an expression might go on.
static const char *describe_expected(Arena *arena, const char *const *expected, int count) {
  if (is_expected("a string", expected, count) && count > 1)
    return "a value";
  if (is_expected("'output'", expected, count))
    return "a statement";
  Words words = {0};
  for (int at = 0; at < count; at++) {
    const char *token = expected[at];
    if (strcmp(token, "';'") == 0 && !is_expected("'net'", expected, count))
      PUSH(arena, words, "the end of the line");
    else if (*token != '\'' && strcmp(token, "the end of the file") != 0)
      PUSH(arena, words, token);
    else if (*token == '\'' && !is_in(token, operators) && (count <= 2 || !is_in(token, "'|>' '[' '(' ';'")))
      PUSH(arena, words, arena_printf(arena, "`%.*s`", (int)strlen(token) - 2, token + 1));
  }
  return join_words(arena, words, "or");
}

// Advice for the usual slips, or "".
static const char *hint_for(const char *found, const char *const *expected, int count) {
  bool starts_line = is_expected("'output'", expected, count) || is_expected("'net'", expected, count);
  bool ends_pipe = is_expected("'|>'", expected, count) && !is_expected("'+'", expected, count);
  if (is_in(found, comparisons) && is_expected("'+'", expected, count))
    return ": comparisons do not chain, so write `a < b and b < c`";
  if (starts_line && is_in(found, "'//' '/'"))
    return ": a comment starts with `#`";
  if (starts_line && is_in(found, operators))
    return ": to continue a line, put the operator at its end";
  if (ends_pipe && is_in(found, operators))
    return ": `|>` binds more loosely, so put the pipe in parentheses";
  if (is_in(found, "'for'"))
    return ": a loop is a stage of a pipe, as in `x |> for i in 0..3 { f }`";
  if (is_in(found, "'if'") && !starts_line && is_expected("a string", expected, count))
    return ": put the `if` in parentheses";
  if (is_in(found, "'(' '|>'") && is_expected("'='", expected, count) && count == 2)
    return ": a result needs a name, as in `y = relu(x)`";
  if (is_in(found, "'net' 'block' 'const' 'import'") && is_expected("'output'", expected, count))
    return ": it belongs outside any net or block";
  if (*found == '\'' && isalpha((unsigned char)found[1]) && is_expected("a name", expected, count))
    return ", which is a keyword";
  return "";
}

void report_unexpected(Parser *parser, const char *found, const char *const *expected, int count) {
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
  parse_error(parser, span, "expected %s, found %s%s", describe_expected(parser->arena, expected, count),
              shown, hint_for(found, expected, count));
  if (open && open->kind != '{' && open->span.line != span.line)
    report_note(parser->diagnostics, open->span, "this `%c` is still open", open->kind);
}
