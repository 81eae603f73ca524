// Turns text into syntax trees, and is what grammar/lexer.l and grammar/parser.y share.
#ifndef FRONT_PARSE_H
#define FRONT_PARSE_H

#include "front/limits.h"
#include "front/syntax.h"
#include "support/diagnostics.h"

// Gives the file's items, or returns false after reporting its errors.
bool parse_source(Arena *arena, Diagnostics *diagnostics, const Source *source, SyntaxList *items);

typedef struct {
  int kind;
  Span span; // empty for the end of a line or of the file
} Token;

typedef struct {
  Arena *arena;
  Diagnostics *diagnostics;
  const Source *source;
  SyntaxList items;
  int error_count, blamed_line; // a line gets one error

  void *scanner;
  int line;
  Span scanned;
  Token previous, current, ahead;
  Token opening;        // the first of the current statement or item
  int item;             // the keyword that began the file's current item
  bool is_holding;      // whether `current` is the end of a statement, behind which `ahead` waits
  LIST(Token) brackets; // those that are open before `current`
} Parser;

int next_token(Parser *parser, Span *span);

int64_t parse_integer(Parser *parser, Span span);
double parse_real(Parser *parser, Span span);
const char *parse_string(Parser *parser, Span span);

void parse_error(Parser *parser, Span span, const char *format, ...) PRINTF_LIKE(3, 4);

// Why the current token does not fit. Tokens have the names that the grammar gives them.
typedef struct {
  const char *found, *const *expected;
  int count;
} Mismatch;

void report_unexpected(Parser *parser, const Mismatch *mismatch);

#endif
