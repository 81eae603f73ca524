// Kernels whose bodies are templates from the runtime.
#ifndef EMIT_TEMPLATES_H
#define EMIT_TEMPLATES_H

#include "emit/expressions.h"

typedef struct {
  const char *header; // under runtime/
  const char *(*parameters)(Arena *arena, const Step *step, Names *names);
  // Writes the kernel and the types that it needs. Where `names` is NULL, equal kernels read alike.
  void (*write)(Writer *out, const Step *step, const char *name, Names *names);
} Template;

extern const Template product_template, chain_template;

#endif
