// A library's public face: NAME.h, which is also its manual, and NAME.c with the calls typed for the net.
#ifndef LIBRARY_INTERFACE_H
#define LIBRARY_INTERFACE_H

#include "driver/project.h"
#include "plan/plan.h"

void add_interface(Project *project, const Plan *plan, bool has_baked_weights);

#endif
