// Weights as binary data in the program, laid out as the plan wants them.
#ifndef DRIVER_BAKE_H
#define DRIVER_BAKE_H

#include "driver/project.h"
#include "plan/plan.h"

typedef struct {
  const char *image;    // the plan's weights_bytes, or NULL where nothing is baked in
  const char *metadata; // the file's, as JSON, or NULL
} Baking;

// Reads a safetensors file, and lists what the net does not use. Returns false after reporting an error.
bool read_baking(Diagnostics *diagnostics, const Plan *plan, const char *path, Baking *baking);

// Adds the files that define netc_baked.
void add_baking(Project *project, const Plan *plan, Baking baking);

#endif
