// From a .net file to a net with all its programs, ready for the optimiser's passes.
#ifndef PROGRAMS_PROGRAMS_H
#define PROGRAMS_PROGRAMS_H

#include "front/front.h"
#include "support/target.h"

// Without options->with_training, the net has only NETC_INIT and NETC_PREDICT. Returns NULL after reporting
// an error.
Net *build_programs(Arena *arena, Diagnostics *diagnostics, const FrontOptions *options,
                    const Target *target);

#endif
