// Compiles a project and links it, with this machine's compilers.
#ifndef DRIVER_TOOLCHAIN_H
#define DRIVER_TOOLCHAIN_H

#include "driver/project.h"

typedef struct {
  const char *output; // written whole or not at all
  bool is_shared_object;
  TextList generated_c_flags; // for the net's own files, so that the runtime's objects stay the same
} Linkage;

// Returns false after reporting an error.
bool build_project(const Project *project, Diagnostics *diagnostics, const Linkage *linkage);

#endif
