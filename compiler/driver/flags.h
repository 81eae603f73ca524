// How each file of a project is compiled, by `netc build` and by an emitted Makefile alike.
#ifndef DRIVER_FLAGS_H
#define DRIVER_FLAGS_H

#include "driver/project.h"

typedef enum {
  UNIT_NONE,    // not compiled
  UNIT_HOST,    // C that any processor must run, so that a wrong one is reported
  UNIT_KERNELS, // C for the chosen processor, with OpenMP
  UNIT_FILES,   // C that reads and writes files
  UNIT_PROGRAM, // C of the standalone executable
  UNIT_CUDA,
  UNIT_KIND_COUNT
} UnitKind;

UnitKind unit_kind(const Project *project, const ProjectFile *file);

// The flags, but for those that depend on the machine: -march, -fopenmp and the folders of headers.
TextList unit_flags(const Project *project, UnitKind kind);

// Whether the code is for one kind of card, as sm_90a's is; otherwise it has PTX for later ones.
bool is_for_one_card(const Target *target);

#endif
