// Identifiers and literals of the generated code. Its own names have no underscore, or start with "netc_".
#ifndef EMIT_NAMES_H
#define EMIT_NAMES_H

#include "plan/routine.h"

typedef struct { // start with {.arena = arena, .prefix = prefix}
  Arena *arena;
  const char *prefix;
  Map taken, by_buffer;
} Names;

// Returns an identifier, made from any text, that has not been given out before.
const char *fresh_name(Names *names, const char *text);

// What a node is called before it is made an identifier: "layer1.0.conv1_grad_sum".
const char *node_label(Arena *arena, const Node *node);
const char *buffer_name(Names *names, const Buffer *buffer);

const char *storage_type(Storage storage);
const char *value_type(Type type);
const char *number_literal(Arena *arena, Type type, double value, const Target *target);

// A string literal that giving the sources their prefix leaves as it is; or NULL for NULL.
const char *text_literal(Arena *arena, const char *text);

#endif
