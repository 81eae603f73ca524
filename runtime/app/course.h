// The course of a training run: its plan, how far it has come, and what it has measured.
#ifndef NETC_APP_COURSE_H
#define NETC_APP_COURSE_H

#include <stdio.h>

#include "sweep.h"

// A point of the history is a row of doubles: these two, the training's measures since the point before, and
// the validation's, which are NaN where there was none.
enum { NETC_POINT_STEP, NETC_POINT_EPOCH, NETC_POINT_MEASURES };

typedef struct {
  netc_order order;
  int64_t fingerprint; // of the data
  int64_t epoch_steps, steps, step;
  netc_total *epoch_totals; // up to the last point
  double *history;
  int64_t point_count;
  size_t history_capacity;
} netc_course;

static inline int netc_point_width(void) {
  return NETC_POINT_MEASURES + 2 * netc_measure_count();
}

static inline int netc_training_column(int measure) {
  return NETC_POINT_MEASURES + measure;
}

static inline int netc_validation_column(int measure) {
  return NETC_POINT_MEASURES + netc_measure_count() + measure;
}

static inline double *netc_point(const netc_course *course, int64_t index) {
  return course->history + index * netc_point_width();
}

// The epoch, counted from 1, that a step belongs to.
static inline int64_t netc_epoch_of(const netc_course *course, int64_t step) {
  return (step + course->epoch_steps - 1) / course->epoch_steps;
}

// Adds points of NaN to the history, and returns the first; or NULL when out of memory.
double *netc_add_points(netc_course *course, int64_t count);

// Writes the history so far as CSV, and leaves the file open for netc_extend_log; or returns NULL.
FILE *netc_open_log(const char *path, const netc_course *course, bool has_validation, netc_problem *problem);
bool netc_extend_log(FILE *log, const double *point, bool has_validation);

bool netc_write_plot(const char *path, const netc_course *course, netc_problem *problem);

#endif
