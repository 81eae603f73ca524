// Runs compilers side by side, skipping the work that the cache has or another build is doing.
#ifndef DRIVER_JOBS_H
#define DRIVER_JOBS_H

#include "driver/cache.h"
#include "driver/process.h"

typedef struct {
  const char *action; // for an error: "compile net.c"
  TextList command;
  const char *product; // the path of what it makes; afterwards, maybe that in the cache instead
  const char *entry;   // where the cache keeps the product, or NULL
  const char *printed; // afterwards, where it has run

  bool is_done;
  pid_t process;
  Claim claim;
} Job;

// Runs the jobs in `folder`, starting them in order. Returns false after reporting the first that fails.
bool run_jobs(Arena *arena, Diagnostics *diagnostics, const char *folder, Job *jobs, int count);

#endif
