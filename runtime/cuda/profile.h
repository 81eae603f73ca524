// Times each step of a program where it stands, with the caches as the steps before it leave them.
#ifndef NETC_CUDA_PROFILE_H
#define NETC_CUDA_PROFILE_H

#include "context.h"

void netc_cuda_profile(netc_run *run, const netc_program *program, double *milliseconds);

#endif
