// The tree of statements and calls that weights and nodes are named after. Whether a call is numbered depends
// on what follows it, so names are only worked out when the trace is complete.
#ifndef FRONT_PLACES_H
#define FRONT_PLACES_H

#include "front/syntax.h"
#include "support/map.h"

// One run of a statement, or one call of a layer or block.
typedef struct Place {
  struct Place *parent; // a statement's call; a call's statement or, with `name=`, that statement's call
  const char *label;    // what it adds to the name; NULL for a call without `name=`
  const Syntax *code;   // the statement, or the definition of what is called
  int ordinal;          // which of its statement's unnamed calls it is
  bool is_frozen, is_in_loop, owns_weights;

  // Of a statement.
  int open_loops, call_count, owner_count;
  struct Place *last_call;

  // Of a call.
  struct Place *earlier_call;
  int number; // among its statement's calls that own weights

  struct Place *identity;
  const char *path;
} Place;

Place *statement_place(Arena *arena, Place *call, const char *label, const Syntax *statement);
Place *call_place(Arena *arena, Place *statement, const Syntax *callee, const char *name, bool is_frozen);

// Notes that the call owns a weight. Returns the first call that it shares weights with, which may be itself.
Place *claim_weights(Arena *arena, Map *identities, Place *call);

// Returns the dotted name, such as "layer1.0.conv1", and adds what it newly allocates to *bytes.
const char *place_path(Arena *arena, Place *place, int64_t *bytes);

const char *dotted(Arena *arena, const char *prefix, const char *label);

#endif
