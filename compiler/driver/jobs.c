#include "driver/jobs.h"

#include <errno.h>
#include <string.h>

typedef struct {
  Arena *arena;
  Diagnostics *diagnostics;
  const char *folder;
  Job *jobs;
  int count, running, done;
} Pool;

static const char *log_of(const Pool *pool, const Job *job) {
  return arena_printf(pool->arena, "%s/%d.log", pool->folder, (int)(job - pool->jobs));
}

static void finish(Pool *pool, Job *job) {
  release_claim(&job->claim);
  job->is_done = true;
  pool->done++;
}

static bool take_from_cache(Pool *pool, Job *job) {
  if (!cache_has(job->entry))
    return false;
  job->product = job->entry;
  finish(pool, job);
  return true;
}

// Leaves the job for later where another process is making its product, unless it is to `wait` for that.
static bool try_to_start(Pool *pool, Job *job, bool wait) {
  if (job->entry && (take_from_cache(pool, job) || !claim_entry(pool->arena, job->entry, wait, &job->claim) ||
                     take_from_cache(pool, job)))
    return true;
  const pid_t process = start_process(pool->arena, job->command, pool->folder, log_of(pool, job));
  if (process < 0)
    return REFUSE(pool->diagnostics, "cannot start %s: %s", job->command.items[0], strerror(errno));
  job->process = process;
  pool->running++;
  return true;
}

static bool start_some(Pool *pool, int most, bool wait) {
  for (Job *job = pool->jobs; job < pool->jobs + pool->count && pool->running < most; job++)
    if (!job->is_done && !job->process && !is_interrupted() && !try_to_start(pool, job, wait))
      return false;
  return true;
}

static bool collect_one(Pool *pool) {
  bool succeeded;
  const pid_t ended = await_process(-1, &succeeded);
  if (ended < 0)
    return is_interrupted() || REFUSE(pool->diagnostics, "cannot wait for a compiler: %s", strerror(errno));
  Job *job = pool->jobs;
  while (job < pool->jobs + pool->count && job->process != ended)
    job++;
  if (job == pool->jobs + pool->count)
    return true;
  job->process = 0;
  pool->running--;
  const char *printed = read_file(pool->arena, log_of(pool, job), NULL);
  job->printed = printed ? printed : "";
  if (!succeeded) {
    report_error(pool->diagnostics, (Span){0}, "%s failed to %s:", job->command.items[0], job->action);
    write_text(&pool->diagnostics->text, "%s", job->printed);
    return false;
  }
  if (job->entry)
    cache_store(pool->arena, job->entry, job->product);
  finish(pool, job);
  return true;
}

// It waits for another process's claim only while holding none itself, so builds cannot deadlock.
static bool advance(Pool *pool) {
  if (!start_some(pool, count_cores(), false) || (!pool->running && !start_some(pool, 1, true)))
    return false;
  if (pool->running && !collect_one(pool))
    return false;
  return !is_interrupted() || REFUSE(pool->diagnostics, "interrupted");
}

bool run_jobs(Arena *arena, Diagnostics *diagnostics, const char *folder, Job *jobs, int count) {
  Pool pool = {arena, diagnostics, folder, jobs, count, 0, 0};
  bool is_well = true;
  while (is_well && pool.done < count)
    is_well = advance(&pool);
  for (Job *job = jobs; job < jobs + count; job++) {
    if (job->process)
      stop_process(job->process);
    release_claim(&job->claim);
  }
  return is_well;
}
