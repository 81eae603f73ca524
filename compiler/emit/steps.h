// What comments and the profile say about a step.
#ifndef EMIT_STEPS_H
#define EMIT_STEPS_H

#include "plan/routine.h"

const char *step_label(Arena *arena, const Step *step);
const char *step_source(Arena *arena, const Step *step);     // "model.net:12"
const char *step_operations(Arena *arena, const Step *step); // "sub, mul, mish"
const char *step_summary(Arena *arena, const Step *step);    // those two, with the shapes between them

// The least that it must move and compute.
double step_bytes(const Step *step);
double step_flops(const Step *step);

#endif
