// Spreads tasks over a run's threads. Without OpenMP they run one after another.
#ifndef NETC_CPU_PARALLEL_H
#define NETC_CPU_PARALLEL_H

#include "../core/real.h"
#include "../core/run.h"

enum { NETC_MAX_THREADS = 256, NETC_SCRATCH_BYTES = 2 << 20 };

// `scratch` is the running thread's NETC_SCRATCH_BYTES, aligned to NETC_ALIGNMENT.
typedef void netc_task(const void *context, int64_t index, netc_real *scratch);

// How many threads are worth waking for this many arithmetic operations: all or one, since OpenMP ends the
// threads that a smaller team leaves out.
static inline int netc_threads_for(const netc_run *run, int64_t operations) {
  return operations < 400000 ? 1 : run->threads;
}

// Whether work that is in this many equal tasks should be cut into more.
static inline bool netc_loads_are_uneven(int64_t tasks, int threads) {
  return tasks % threads && tasks < 8 * threads;
}

// Runs the tasks from 0 to count - 1. Each thread starts on a range of its own, so that it meets the same
// rows from one kernel to the next, and then helps the others.
void netc_parallel(const netc_run *run, int threads, int64_t count, netc_task *task, const void *context);

typedef void netc_round_task(const void *context, int64_t index, int64_t round);

// Runs all the tasks in each round, once those of the last are done. A task stays on its thread, and the wait
// costs less than starting the threads again.
void netc_parallel_rounds(int threads, int64_t rounds, int64_t count, netc_round_task *task,
                          const void *context);

#endif
