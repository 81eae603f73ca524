// A run's history, and the CSV file of --log. Its only words are names from the net, which need no quotes.
#include <errno.h>
#include <math.h>
#include <stdio.h>

#include "../io/grow.h"
#include "course.h"

double *netc_add_points(netc_course *course, int64_t count) {
  const int64_t width = netc_point_width();
  double *history = netc_grow(course->history, &course->history_capacity,
                              (size_t)((course->point_count + count) * width) * sizeof *history);
  if (!history)
    return NULL;
  course->history = history;
  double *added = netc_point(course, course->point_count);
  for (int64_t at = 0; at < count * width; at++)
    added[at] = NAN;
  course->point_count += count;
  return added;
}

static void write_point(FILE *log, const double *point, bool has_validation) {
  fprintf(log, "%.0f,%.0f", point[NETC_POINT_STEP], point[NETC_POINT_EPOCH]);
  const int end = has_validation ? netc_point_width() : netc_validation_column(0);
  for (int column = NETC_POINT_MEASURES; column < end; column++)
    if (isnan(point[column]))
      fputc(',', log);
    else
      fprintf(log, ",%.6g", point[column]);
  fputc('\n', log);
}

bool netc_extend_log(FILE *log, const double *point, bool has_validation) {
  write_point(log, point, has_validation);
  return fflush(log) == 0 && !ferror(log);
}

FILE *netc_open_log(const char *path, const netc_course *course, bool has_validation, netc_problem *problem) {
  FILE *log = fopen(path, "we");
  if (!log) {
    netc_describe(problem, "cannot write %s: %s", path, strerror(errno));
    return NULL;
  }
  fputs("step,epoch", log);
  for (int measure = 0; measure < netc_measure_count(); measure++)
    fprintf(log, ",%s", netc_measure_name(measure));
  for (int measure = 0; has_validation && measure < netc_measure_count(); measure++)
    fprintf(log, ",val_%s", netc_measure_name(measure));
  fputc('\n', log);
  for (int64_t at = 0; at < course->point_count; at++)
    write_point(log, netc_point(course, at), has_validation);
  return log;
}
