// What a training run shows: a line for each epoch, and between those a bar, or in a log a line now and then.
#ifndef NETC_APP_PROGRESS_H
#define NETC_APP_PROGRESS_H

#include "course.h"

typedef struct {
  const netc_course *course;
  double began, shown_at, printed_at; // by netc_now
  // The pace leaves out the first step, which may tune kernels; the time left includes validation.
  int64_t timed_steps;
  double timed_seconds, first_timed_at;
} netc_progress;

netc_progress netc_begin_progress(const netc_course *course, json_t *classes);

// Notes that this many steps have just taken this long.
void netc_time_steps(netc_progress *progress, int64_t steps, double seconds);

// Whether netc_show_progress would show anything now.
bool netc_is_progress_due(const netc_progress *progress);
void netc_show_progress(netc_progress *progress, const netc_total *totals);

// `validation` has a mean for each measure, or is NULL.
void netc_show_epoch(netc_progress *progress, const double *validation, bool is_best);
void netc_show_summary(const netc_progress *progress, const char *saved_path);

#endif
