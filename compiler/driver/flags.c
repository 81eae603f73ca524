#include "driver/flags.h"

#include <string.h>

#include "driver/process.h"

UnitKind unit_kind(const Project *project, const ProjectFile *file) {
  if (ends_with(file->name, ".cu"))
    return UNIT_CUDA;
  if (!ends_with(file->name, ".c"))
    return UNIT_NONE;
  if (starts_with(file->name, "runtime/io/"))
    return UNIT_FILES;
  if (starts_with(file->name, "runtime/app/"))
    return UNIT_PROGRAM;
  if (starts_with(file->name, "runtime/mpi/"))
    return UNIT_HOST;
  return project->target->device == DEVICE_CUDA || starts_with(file->name, "runtime/core/") ? UNIT_HOST
                                                                                            : UNIT_KERNELS;
}

bool is_for_one_card(const Target *target) {
  return ends_with(target->arch, "a");
}

static void add_cuda_flags(const Project *project, UnitKind kind, TextList *flags) {
  Arena *arena = project->arena;
  const Target *target = project->target;
  const char *capability = arena_printf(arena, "-DNETC_COMPUTE_CAPABILITY=%d", target->compute_capability);
  PUSH(arena, *flags, with_prefix(&project->prefix, capability));
  if (is_for_one_card(target))
    PUSH(arena, *flags, with_prefix(&project->prefix, "-DNETC_EXACT_CAPABILITY"));
  if (kind != UNIT_CUDA)
    return;
  const char *card = target->arch + strlen("sm_");
  PUSH(arena, *flags, arena_printf(arena, "-gencode=arch=compute_%s,code=sm_%s", card, card));
  if (!is_for_one_card(target))
    PUSH(arena, *flags, arena_printf(arena, "-gencode=arch=compute_%s,code=compute_%s", card, card));
}

TextList unit_flags(const Project *project, UnitKind kind) {
  Arena *arena = project->arena;
  TextList flags = {0};
  if (kind == UNIT_CUDA)
    ADD_WORDS(arena, &flags, "-std=c++17", "-O2", "-Xcompiler=-fPIC");
  else
    ADD_WORDS(arena, &flags, "-std=c11", kind == UNIT_KERNELS ? "-O3" : "-O2", "-fPIC");
  // These keep NaN and infinity, which -ffast-math would not.
  if (kind == UNIT_KERNELS)
    ADD_WORDS(arena, &flags, "-fno-math-errno", "-fno-trapping-math", "-ffp-contract=fast");
  if (project->target->device == DEVICE_CUDA && kind != UNIT_FILES)
    add_cuda_flags(project, kind, &flags);
  return flags;
}
