// Reads a file and its imports, applies -D, and checks what can be checked without running anything.
#ifndef FRONT_MODULE_H
#define FRONT_MODULE_H

#include "front/front.h"
#include "front/syntax.h"

#define DEFINE_PATH "<-D>" // stands for a file in errors about a value given with -D

typedef struct {
  SyntaxList definitions; // the constants and blocks, in order, each name once
  const Syntax *net;
} Module;

bool load_module(Arena *arena, Diagnostics *diagnostics, const FrontOptions *options, Module *module);

#endif
