// The bodies of loop kernels.
#ifndef EMIT_LOOPS_H
#define EMIT_LOOPS_H

#include "emit/expressions.h"

// Has `block`, the number of the thread's block within the kernel's grid.
void write_cuda_loops(Printer *printer);

// Has `run`, or in an epilogue `rows` and `columns`.
void write_cpu_loops(Printer *printer);

#endif
