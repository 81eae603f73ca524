// The syntax tree. The comment on each kind shows where its parts are kept.
#ifndef FRONT_SYNTAX_H
#define FRONT_SYNTAX_H

#include <stdint.h>

#include "graph/ops.h"
#include "support/arena.h"
#include "support/source.h"

typedef enum {
  SYNTAX_INTEGER, // integer
  SYNTAX_REAL,    // real
  SYNTAX_BOOL,    // integer
  SYNTAX_STRING,  // "text"
  SYNTAX_NONE,
  SYNTAX_NAME,  // text
  SYNTAX_LIST,  // [items]
  SYNTAX_UNARY, // op value
  SYNTAX_IF,    // if value then other else last
  SYNTAX_CALL,  // text(items); it may also be a step
  SYNTAX_CHAIN, // value, sent through the steps in items: however long a sum or a pipe, the tree stays
                // shallow

  // Steps.
  SYNTAX_BINARY, // op value
  SYNTAX_INDEX,  // [items]
  SYNTAX_FOR,    // for other in value { items }

  // Parts of other things.
  SYNTAX_NAMED, // text = value
  SYNTAX_SLICE, // value : other : last, any of which may be NULL
  SYNTAX_RANGE, // value .. other
  SYNTAX_TYPE,  // text[items]

  // Statements.
  SYNTAX_BIND,      // names = value; text is the first name
  SYNTAX_INPUT,     // input text: other
  SYNTAX_PARAM,     // param text: other = value
  SYNTAX_OUTPUT,    // output text = value
  SYNTAX_LOSS,      // loss value over other
  SYNTAX_METRIC,    // metric text = value over other
  SYNTAX_OPTIMIZER, // optimizer value
  SYNTAX_RETURN,    // return items

  // Items of a file.
  SYNTAX_IMPORT, // import "text"
  SYNTAX_CONST,  // const text = value
  SYNTAX_BLOCK,  // block text(names) { items }
  SYNTAX_NET     // net text { items }
} SyntaxKind;

typedef struct Syntax Syntax;
typedef LIST(Syntax *) SyntaxList;

struct Syntax {
  SyntaxKind kind;
  Span span; // what an error points at: the name or the operator, where there is one
  const char *text;
  union {
    int64_t integer;
    double real;
    Op op;
  };
  Syntax *value, *other, *last;
  SyntaxList names, items;
};

Syntax *syntax_create(Arena *arena, Syntax syntax);
SyntaxList syntax_append(Arena *arena, SyntaxList list, Syntax *item);
Syntax *syntax_chain(Arena *arena, Syntax *start, Syntax *step);

const char *span_text(Arena *arena, Span span);
Span span_join(Span first, Span last);
Span span_end(Span span); // the empty span that follows it

static inline bool binds_its_name(const Syntax *statement) {
  return statement->kind == SYNTAX_BIND || statement->kind == SYNTAX_INPUT ||
         statement->kind == SYNTAX_PARAM || statement->kind == SYNTAX_OUTPUT;
}

#endif
