#include "parallel.h"

#ifdef _OPENMP
#include "counts.h"

#include <omp.h>
#include <sched.h>

enum { SPINS = 1 << 14 }; // after which a thread that waits lets others have its core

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

typedef struct {
  _Alignas(64) int64_t rounds;
} Progress;

static void await_round(const Progress *progress, int64_t round) {
  for (int64_t spin = 0; __atomic_load_n(&progress->rounds, __ATOMIC_ACQUIRE) <= round; spin++)
    if (spin > SPINS)
      sched_yield();
}

static void share_rounds(int threads, int64_t rounds, int64_t count, netc_round_task *task,
                         const void *context) {
  Progress progress[NETC_MAX_THREADS];
  for (int thread = 0; thread < threads; thread++)
    progress[thread].rounds = 0;
#pragma omp parallel num_threads(threads)
  {
    int own = omp_get_thread_num(), busy = (int)netc_lesser(omp_get_num_threads(), count);
    netc_range tasks = netc_share(count, 1, own, busy);
    for (int64_t round = 0; own < busy && round < rounds; round++) {
      for (int64_t index = tasks.first; index < netc_end(tasks); index++)
        task(context, index, round);
      __atomic_store_n(&progress[own].rounds, round + 1, __ATOMIC_RELEASE);
      for (int thread = 0; thread < busy; thread++)
        await_round(&progress[thread], round);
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

void netc_parallel_rounds(int threads, int64_t rounds, int64_t count, netc_round_task *task,
                          const void *context) {
  if (threads > 1 && count > 1) {
#ifdef _OPENMP
    share_rounds(threads, rounds, count, task, context);
    return;
#endif
  }
  for (int64_t round = 0; round < rounds; round++)
    for (int64_t index = 0; index < count; index++)
      task(context, index, round);
}
