#include "front/syntax.h"

#include <string.h>

Syntax *syntax_create(Arena *arena, Syntax syntax) {
  return arena_copy(arena, &syntax, sizeof syntax);
}

SyntaxList syntax_append(Arena *arena, SyntaxList list, Syntax *item) {
  PUSH(arena, list, item);
  return list;
}

Syntax *syntax_chain(Arena *arena, Syntax *start, Syntax *step) {
  Syntax *chain = start;
  if (start->kind != SYNTAX_CHAIN)
    chain = syntax_create(arena, (Syntax){.kind = SYNTAX_CHAIN, .span = start->span, .value = start});
  chain->span = span_join(chain->span, step->value ? step->value->span : step->span);
  PUSH(arena, chain->items, step);
  return chain;
}

const char *span_text(Arena *arena, Span span) {
  size_t length = (size_t)(span.end - span.begin);
  return memcpy(arena_allocate(arena, length + 1), span.source->text + span.begin, length);
}

Span span_join(Span first, Span last) {
  first.end = last.end;
  return first;
}

Span span_end(Span span) {
  span.begin = span.end;
  return span;
}
