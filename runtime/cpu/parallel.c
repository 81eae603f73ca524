#include "parallel.h"

#ifdef _OPENMP
#include <omp.h>

typedef struct {
  _Alignas(64) int64_t next; // in a cache line of its own
  int64_t end;
} Queue;

static void share_tasks(const netc_run *run, int threads, int64_t count, netc_task *task,
                        const void *context) {
  Queue queues[NETC_MAX_THREADS];
  for (int thread = 0; thread < threads; thread++)
    queues[thread] = (Queue){count * thread / threads, count * (thread + 1) / threads};
#pragma omp parallel num_threads(threads)
  {
    int own = omp_get_thread_num();
    netc_real *scratch = (netc_real *)(run->scratch + (size_t)own * NETC_SCRATCH_BYTES);
    for (int turn = 0; turn < threads; turn++) {
      Queue *queue = &queues[(own + turn) % threads];
      while (__atomic_load_n(&queue->next, __ATOMIC_RELAXED) < queue->end) {
        int64_t index = __atomic_fetch_add(&queue->next, 1, __ATOMIC_RELAXED);
        if (index < queue->end)
          task(context, index, scratch);
      }
    }
  }
}
#endif

void netc_parallel(const netc_run *run, int threads, int64_t count, netc_task *task, const void *context) {
  if (threads > 1 && count > 1) {
#ifdef _OPENMP
    share_tasks(run, threads, count, task, context);
    return;
#endif
  }
  for (int64_t index = 0; index < count; index++)
    task(context, index, (netc_real *)run->scratch);
}
