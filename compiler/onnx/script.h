// The .net text that is being made, as terms that mention one another. Printing drops the terms that no
// output needs, joins those that are used once into pipes and expressions, and names the rest.
#ifndef ONNX_SCRIPT_H
#define ONNX_SCRIPT_H

#include "io/array.h"
#include "support/map.h"

typedef enum {
  BINDS_AS_PIPE,
  BINDS_AS_OR,
  BINDS_AS_AND,
  BINDS_AS_NOT,
  BINDS_AS_COMPARISON,
  BINDS_AS_SUM,
  BINDS_AS_PRODUCT,
  BINDS_AS_SIGN,
  BINDS_AS_NAME
} Precedence;

typedef struct {
  const char *name; // within its layer until the script is printed, and then in full
  netc_array array;

} SavedWeight;

typedef LIST(SavedWeight) SavedWeights;

typedef enum {
  TERM_EXPRESSION, // text
  TERM_CALL,       // function(subject, text); it is a layer if it has weights
  TERM_STATE,      // a later result of the call that `text` mentions
  TERM_WEIGHT,     // a tensor of shape `text` that is saved under `name`
  TERM_INPUT,      // input name: text
  TERM_OUTPUT      // output name = text
} TermKind;

typedef struct Term {
  TermKind kind;
  const char *name; // a wish, which may be any text
  const char *function, *subject, *text;
  Precedence precedence; // of an expression
  SavedWeights weights;
  bool is_frozen;
  int levels; // of a recurrent layer that may be stacked with others; otherwise 0
  int id;
} Term;

typedef struct { // start with {.arena = arena}
  Arena *arena;
  LIST(Term *) terms;
  LIST(const char *) constants; // each "name = value"
  Map identifiers, terms_by_text;
} Script;

// Returns an earlier term instead, where that computes the same.
Term *add_term(Script *script, Term term);

// Text that stands for the term, in a place where an operator looser than `least` needs parentheses.
const char *mention(Arena *arena, const Term *term, Precedence least);

// A legal name that is like `wish`, and that nothing else has.
const char *claim_identifier(Script *script, const char *wish);

// `origin` says in the first comment where the net comes from. Lists the weights that the text has.
const char *print_script(Script *script, const char *origin, SavedWeights *saved);

#endif
