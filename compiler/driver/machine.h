// What this machine has: netc's support files, a GPU, the CUDA Toolkit and cuDNN.
#ifndef DRIVER_MACHINE_H
#define DRIVER_MACHINE_H

#include "driver/files.h"
#include "support/target.h"

// An empty variable counts as not set.
const char *environment_variable(const char *name, const char *otherwise);
const char *temporary_folder(void);

// The folder of the runtime's sources and archives. Returns NULL after reporting an error.
const char *find_support(Arena *arena, Diagnostics *diagnostics);

// The first GPU's, such as 90; 0 where there is no GPU or no driver.
int find_compute_capability(void);

// These give an absolute path, or NULL.
const char *find_nvcc(Arena *arena);
const char *find_cuda_header(Arena *arena, const char *name);
const char *find_cuda_library(Arena *arena, const char *name);

// The processor's name and features: all that -march=native depends on.
const char *describe_processor(Arena *arena);

// Sets a cuda target's compute_capability from its `arch`. Returns false where that names no supported card.
bool read_cuda_arch(Target *target);

// Gives a target without an `arch` this machine's, or on cuda without a GPU, sm_80.
void complete_target(Arena *arena, Target *target);

enum { OLDEST_CAPABILITY = 80 };

#endif
