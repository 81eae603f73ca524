#include "progress.h"

#include <inttypes.h>
#include <math.h>

#include "console.h"

enum { LEAST_BAR = 8, MOST_BAR = 30, MOST_CLASSES_LISTED = 12, MOST_EPOCHS_ALL_PRINTED = 100 };

static const double seconds_between_bars = 0.1, seconds_between_lines = 10;

typedef netc_problem Text; // netc_describe appends to it

static int64_t epoch_count(const netc_course *course) {
  return netc_epoch_of(course, course->steps);
}

static void add_duration(Text *line, double seconds) {
  const long whole = lround(seconds);
  if (seconds < 59.95)
    netc_describe(line, "%s%.1fs", line->text, seconds);
  else if (whole < 3600)
    netc_describe(line, "%s%ldm%02lds", line->text, whole / 60, whole % 60);
  else
    netc_describe(line, "%s%ldh%02ldm", line->text, whole / 3600, whole / 60 % 60);
}

static void add_measure(Text *line, const char *prefix, int measure, double mean) {
  const bool is_plain = mean == 0 || (fabs(mean) >= 1e-3 && fabs(mean) < 1e5);
  netc_describe(line, is_plain ? "%s  %s%s %.4f" : "%s  %s%s %.2e", line->text, prefix,
                netc_measure_name(measure), mean);
}

static void add_totals(Text *line, const netc_total *totals) {
  for (int measure = 0; measure < netc_measure_count(); measure++)
    add_measure(line, "", measure, netc_mean(totals[measure]));
}

static void add_rate(Text *line, const netc_progress *progress) {
  if (!progress->timed_steps)
    return;
  const double rate = (double)(progress->timed_steps * (netc_description.batch ? netc_step_rows() : 1)) /
                      progress->timed_seconds;
  const char *unit = netc_description.batch ? "rows/s" : "steps/s";
  const double scale = rate >= 1e6 ? 1e6 : rate >= 1e4 ? 1e3 : 1;
  const char *multiple = rate >= 1e6 ? "M" : rate >= 1e4 ? "k" : "";
  netc_describe(line, "%s  %.*f%s %s", line->text, rate / scale < 100, rate / scale, multiple, unit);
}

static void add_time_left(Text *line, const netc_progress *progress) {
  const netc_course *course = progress->course;
  if (!progress->timed_steps || course->step == course->steps)
    return;
  netc_describe(line, "%s  ", line->text);
  add_duration(line, (netc_now() - progress->first_timed_at) / (double)progress->timed_steps *
                         (double)(course->steps - course->step));
  netc_describe(line, "%s left", line->text);
}

// Where each step is an epoch, it is called a step.
static Text name_epoch(const netc_course *course) {
  Text line;
  const int64_t epochs = epoch_count(course);
  netc_describe(&line, "%s %*" PRId64 "/%" PRId64, course->epoch_steps > 1 ? "epoch" : "step",
                snprintf(NULL, 0, "%" PRId64, epochs), netc_epoch_of(course, course->step), epochs);
  return line;
}

static void print_line(netc_progress *progress, const Text *line) {
  netc_clear_status();
  puts(line->text);
  fflush(stdout);
  progress->printed_at = netc_now();
}

static void print_classes(const char *input, json_t *names) {
  const size_t count = json_array_size(names);
  printf("%zu classes of ", count);
  netc_put_text(input, stdout);
  for (size_t at = 0; at < count && at < MOST_CLASSES_LISTED; at++) {
    fputs(at ? ", " : ": ", stdout);
    netc_put_text(json_string_value(json_array_get(names, at)), stdout);
  }
  puts(count > MOST_CLASSES_LISTED ? ", ..." : "");
}

netc_progress netc_begin_progress(const netc_course *course, json_t *classes) {
  const double now = netc_now();
  if (course->step)
    printf("resuming after step %" PRId64 " of %" PRId64 "\n", course->step, course->steps);
  else if (netc_description.batch)
    printf("training %s on %s: %" PRId64 " rows, %" PRId64 " step%s of %" PRId64 "\n", netc_description.name,
           netc_description.target, course->order.rows, course->steps, course->steps == 1 ? "" : "s",
           netc_step_rows());
  for (void *at = json_object_iter(classes); at && !course->step; at = json_object_iter_next(classes, at))
    print_classes(json_object_iter_key(at), json_object_iter_value(at));
  fflush(stdout);
  return (netc_progress){.course = course, .began = now, .printed_at = now};
}

void netc_time_steps(netc_progress *progress, int64_t steps, double seconds) {
  if (progress->first_timed_at == 0) {
    progress->first_timed_at = netc_now();
    return;
  }
  progress->timed_steps += steps;
  progress->timed_seconds += seconds;
}

bool netc_is_progress_due(const netc_progress *progress) {
  return netc_has_status_line() ? netc_now() - progress->shown_at >= seconds_between_bars
                                : netc_now() - progress->printed_at >= seconds_between_lines;
}

// The bar takes the room that the words leave; where that is too little, the metrics give way.
static void show_bar(const netc_progress *progress, const netc_total *totals, const Text *pace) {
  const netc_course *course = progress->course;
  const Text epoch = name_epoch(course);
  const char *place = strchr(epoch.text, ' ') + 1; // the numbers alone
  const int room = netc_status_columns() - (int)(strlen(place) + strlen(pace->text) + strlen(" [] 99%"));
  Text measures = {""};
  for (int measure = 0; measure < netc_measure_count(); measure++) {
    Text longer = measures;
    add_measure(&longer, "", measure, netc_mean(totals[measure]));
    if (measure == 0 || (int)strlen(longer.text) + LEAST_BAR <= room)
      measures = longer;
  }
  const double share = (double)course->step / (double)course->steps;
  const int left = room - (int)strlen(measures.text), width = left < MOST_BAR ? left : MOST_BAR;
  char bar[MOST_BAR + 4] = "";
  if (width >= LEAST_BAR)
    snprintf(bar, sizeof bar, " [%-*.*s]", width, (int)(share * width), "##############################");
  netc_show_status("%s%s %2d%%%s%s", place, bar, (int)(100 * share), measures.text, pace->text);
}

void netc_show_progress(netc_progress *progress, const netc_total *totals) {
  Text line, pace = {""};
  add_rate(&pace, progress);
  add_time_left(&pace, progress);
  progress->shown_at = netc_now();
  if (netc_has_status_line()) {
    show_bar(progress, totals, &pace);
    return;
  }
  netc_describe(&line, "step %" PRId64 "/%" PRId64, progress->course->step, progress->course->steps);
  add_totals(&line, totals);
  netc_describe(&line, "%s%s", line.text, pace.text);
  print_line(progress, &line);
}

// Of many quick epochs, the first, the last and one a second are printed.
void netc_show_epoch(netc_progress *progress, const double *validation, bool is_best) {
  const netc_course *course = progress->course;
  if (epoch_count(course) > MOST_EPOCHS_ALL_PRINTED && course->point_count > 1 &&
      course->step < course->steps && netc_now() - progress->printed_at < 1)
    return;
  Text line = name_epoch(course);
  add_totals(&line, course->epoch_totals);
  for (int measure = 0; validation && measure < netc_measure_count(); measure++)
    add_measure(&line, "val_", measure, validation[measure]);
  netc_describe(&line, "%s  ", line.text);
  add_duration(&line, netc_now() - progress->began);
  netc_describe(&line, "%s%s", line.text, is_best ? "  best" : "");
  print_line(progress, &line);
}

void netc_show_summary(const netc_progress *progress, const char *saved_path) {
  Text pace = {""};
  netc_clear_status();
  printf("saved ");
  netc_put_text(saved_path, stdout);
  printf(" at step %" PRId64, progress->course->step);
  add_rate(&pace, progress);
  if (progress->timed_steps)
    printf("; %.4g ms a step,%s", 1e3 * progress->timed_seconds / (double)progress->timed_steps,
           pace.text + 1);
  puts("");
}
