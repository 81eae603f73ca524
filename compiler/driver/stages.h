// The compiler's stages, in order: from a .net file to a plan, and from that to a project's sources.
#ifndef DRIVER_STAGES_H
#define DRIVER_STAGES_H

#include "driver/bake.h"
#include "front/front.h"

// Takes the net as build_programs gives it.
Plan *optimize_and_plan(Net *net, const Target *target);

// The generated sources, with the runtime's core. Returns NULL after reporting an error.
Project *generate_project(Diagnostics *diagnostics, const Plan *plan, const char *prefix, Baking baking);

#endif
