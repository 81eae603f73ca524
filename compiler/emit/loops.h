// The bodies of loop kernels.
#ifndef EMIT_LOOPS_H
#define EMIT_LOOPS_H

#include "emit/expressions.h"

// Has `block`, the number of the thread's block within the kernel's grid.
void write_cuda_loops(Printer *printer);

// One turn of a loop. It adds to totals[i][lane] for each of the pass's reductions.
void write_cuda_lanes(Printer *printer, const Pass *pass, const char **totals);

// Has `run`, or in an epilogue `rows` and `columns`.
void write_cpu_loops(Printer *printer);

#endif
