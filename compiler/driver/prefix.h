// Gives the names that start with netc_ or NETC_ a net's own prefix. One that would then clash with another
// name, as netc_step does with a_step in a net called `a`, also gets a trailing underscore.
#ifndef DRIVER_PREFIX_H
#define DRIVER_PREFIX_H

#include "support/map.h"

typedef struct {
  Arena *arena;
  const char *text, *capitals;
  Map clashes;
} Prefix;

Prefix make_prefix(Arena *arena, const char *text);

// Notes the other names of a source file. Those in the text of the public interface keep their spelling.
void avoid_names_in(Prefix *prefix, const char *source, const char *interface);

const char *with_prefix(const Prefix *prefix, const char *text);
const char *in_capitals(Arena *arena, const char *name);

// The length of the identifier or number that starts the text.
size_t word_length(const char *text);

#endif
