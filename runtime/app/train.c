// The command `train`. Steps are enqueued in stretches of a tenth of a second, and the host looks at the
// device only between two stretches.
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "checkpoint.h"
#include "console.h"
#include "progress.h"

// The history gets a point after each epoch, and about POINTS_A_RUN others where epochs are long. Without
// validation, no more than MOST_EPOCH_POINTS short epochs are told apart.
enum {
  POINTS_A_RUN = 100,
  LEAST_POINT_STEPS = 10,
  MOST_POINT_STEPS = 1000,
  MOST_EPOCH_POINTS = 1000,
  SHORT_EPOCH_STEPS = 100
};

static const double seconds_a_stretch = 0.1;

typedef struct {
  netc_session *session;
  const netc_arguments *arguments;
  netc_model *model;
  netc_problem *problem;
  netc_course course;
  netc_progress progress;
  netc_feed feed, validation_feed;
  FILE *log;
  const netc_state *device_totals; // which the steps add to, since the last point
  void *table;                     // a copy of those
  netc_total *totals;
  int64_t stretch_steps;
  int64_t saved_step; // of the last checkpoint, or 0
  double saved_at;
  double best_score; // lower is better
} Training;

static bool succeeded(const Training *training, int status) {
  return netc_succeeded(training->model, status, training->problem);
}

static bool has_validation(const Training *training) {
  return training->arguments->validation.count > 0;
}

static int64_t least(int64_t a, int64_t b) {
  return a < b ? a : b;
}

// ---- Planning

static bool check_resumed_course(const Training *training, const netc_course *given) {
  const netc_arguments *arguments = training->arguments;
  const netc_course *saved = &training->course;
  if (saved->order.rows != given->order.rows || saved->order.epoch_rows != given->order.epoch_rows ||
      saved->fingerprint != given->fingerprint)
    return NETC_REFUSE(training->problem,
                       "%s was trained on other data, of %" PRId64
                       " rows; --weights starts a new run from it",
                       arguments->resume, saved->order.rows);
  if (arguments->seed != NETC_NOT_GIVEN && saved->order.seed != given->order.seed)
    return NETC_REFUSE(training->problem, "the run of %s has --seed %" PRIu64, arguments->resume,
                       saved->order.seed);
  if (arguments->no_shuffle && saved->order.shuffled)
    return NETC_REFUSE(training->problem, "the run of %s is shuffled", arguments->resume);
  return true;
}

static bool count_steps(Training *training) {
  const netc_arguments *arguments = training->arguments;
  netc_course *course = &training->course;
  if (arguments->steps != NETC_NOT_GIVEN)
    course->steps = arguments->steps;
  else if (arguments->epochs != NETC_NOT_GIVEN &&
           __builtin_mul_overflow(arguments->epochs, course->epoch_steps, &course->steps))
    course->steps = INT64_MAX;
  if (course->steps > INT32_MAX)
    return NETC_REFUSE(training->problem, "a run has at most %d steps", INT32_MAX);
  return course->steps >= course->step || NETC_REFUSE(training->problem,
                                                      "%s is at step %" PRId64 ", past the %" PRId64
                                                      " asked for: --steps and --epochs count the whole run",
                                                      arguments->resume, course->step, course->steps);
}

static bool tell_model_the_course(const Training *training) {
  const netc_course *course = &training->course;
  int32_t words[NETC_CONTROL_COUNT];
  if (!succeeded(training, netc_read_control(training->model, words)))
    return false;
  words[NETC_SEED_LOW] = (int32_t)(uint32_t)course->order.seed;
  words[NETC_SEED_HIGH] = (int32_t)(uint32_t)(course->order.seed >> 32);
  words[NETC_STEP] = (int32_t)course->step;
  words[NETC_STEPS] = (int32_t)course->steps;
  return succeeded(training, netc_write_control(training->model, words));
}

static bool plan_course(Training *training) {
  const netc_arguments *arguments = training->arguments;
  const netc_dataset *data = &training->session->data;
  const int64_t rows = netc_dataset_rows(data);
  netc_course *course = &training->course;
  const int processes = data->rows ? netc_self.count : 1; // without rows, all do the same
  course->steps = course->epoch_steps = rows / netc_batch_rows() / processes;
  course->order = (netc_order){.rows = rows,
                               .epoch_rows = course->epoch_steps * netc_batch_rows() * processes,
                               .seed = arguments->seed == NETC_NOT_GIVEN ? 0 : (uint64_t)arguments->seed,
                               .shuffled = !arguments->no_shuffle,
                               .turn_rows = netc_batch_rows(),
                               .rank = netc_self.rank,
                               .processes = processes};
  if (!netc_check_rows(NETC_TRAIN, rows, training->problem) ||
      !netc_take_fingerprint(data, &course->fingerprint, training->problem))
    return false;
  if (course->epoch_steps == 0)
    return NETC_REFUSE(training->problem,
                       "the data has fewer rows (%" PRId64 ") than one batch for each of %d processes", rows,
                       processes);
  const netc_course given = *course;
  if (arguments->resume &&
      !(netc_restore_checkpoint(training->session, course) && check_resumed_course(training, &given)))
    return false;
  return count_steps(training) && tell_model_the_course(training) &&
         succeeded(training, netc_share_training(training->model));
}

static int64_t next_multiple(int64_t step, int64_t period) {
  return (step / period + 1) * period;
}

// Each point makes the host wait for the device, so there are few unless someone will look at them.
static bool is_history_wanted(const Training *training) {
  return training->arguments->log || training->arguments->plot;
}

// The step at which the epoch is next reported.
static int64_t next_report(const Training *training) {
  const netc_course *course = &training->course;
  const int64_t epochs = netc_epoch_of(course, course->steps);
  const int64_t most = is_history_wanted(training) ? MOST_EPOCH_POINTS : POINTS_A_RUN;
  const int64_t together =
      has_validation(training) || course->epoch_steps >= SHORT_EPOCH_STEPS ? 1 : (epochs + most - 1) / most;
  return least(next_multiple(course->step, together * course->epoch_steps), course->steps);
}

static int64_t next_point(const Training *training) {
  const netc_course *course = &training->course;
  const int64_t even = is_history_wanted(training) ? course->steps / POINTS_A_RUN : MOST_POINT_STEPS;
  const int64_t period = least(even > LEAST_POINT_STEPS ? even : LEAST_POINT_STEPS, MOST_POINT_STEPS);
  const int64_t into_epoch = course->step % course->epoch_steps, report = next_report(training);
  const int64_t point = course->step - into_epoch + next_multiple(into_epoch, period);
  return point + period / 2 < report && period < course->epoch_steps ? point : report;
}

// ---- Measuring

static double score_of(const Training *training, const double *point) {
  const netc_arguments *arguments = training->arguments;
  const char *name = arguments->maximize   ? arguments->maximize
                     : arguments->minimize ? arguments->minimize
                                           : "loss";
  const double value = point[netc_validation_column(netc_find_measure(name))];
  return arguments->maximize ? -value : value;
}

// Validation leaves the random numbers of training as they were.
static bool validate(Training *training, double *point) {
  int32_t words[NETC_CONTROL_COUNT];
  return succeeded(training, netc_read_control(training->model, words)) &&
         (netc_measure(&training->validation_feed, point + netc_validation_column(0), training->problem) ||
          NETC_REFUSE(training->problem, "in --val, %s", training->problem->text)) &&
         succeeded(training, netc_write_control(training->model, words));
}

static bool report_epoch(Training *training, double *point) {
  if (has_validation(training) && !validate(training, point))
    return false;
  const bool is_best = training->arguments->best && isfinite(point[netc_validation_column(0)]) &&
                       score_of(training, point) < training->best_score;
  if (is_best && netc_is_first() && !netc_save_session_weights(training->session, training->arguments->best))
    return false;
  training->best_score = is_best ? score_of(training, point) : training->best_score;
  netc_show_epoch(&training->progress, has_validation(training) ? point + netc_validation_column(0) : NULL,
                  is_best);
  memset(training->course.epoch_totals, 0, (size_t)netc_measure_count() * sizeof(netc_total));
  return true;
}

// Sets training->totals to the device's, plus `earlier` unless that is NULL.
static bool fetch_totals(const Training *training, const netc_total *earlier) {
  for (int measure = 0; measure < netc_measure_count(); measure++)
    training->totals[measure] = earlier ? earlier[measure] : (netc_total){0};
  if (!succeeded(training, netc_read_state(training->model, training->device_totals, training->table)))
    return false;
  netc_add_totals(training->totals, training->table, training->device_totals->tensor.type);
  return true;
}

static bool add_point(Training *training, bool ends_epoch) {
  netc_course *course = &training->course;
  netc_run *run = netc_run_of(training->model);
  const netc_state *state = training->device_totals;
  double *point = netc_add_points(course, 1);
  if (!point)
    return NETC_REFUSE(training->problem, "out of memory");
  if (!fetch_totals(training, NULL) ||
      !succeeded(training,
                 netc_device_zero(run, run->arena + state->offset, netc_tensor_bytes(&state->tensor))))
    return false;
  netc_add_totals(course->epoch_totals, training->table, state->tensor.type);
  point[NETC_POINT_STEP] = (double)course->step;
  point[NETC_POINT_EPOCH] = (double)netc_epoch_of(course, course->step);
  for (int measure = 0; measure < netc_measure_count(); measure++)
    point[netc_training_column(measure)] = netc_mean(training->totals[measure]);
  if (ends_epoch && !report_epoch(training, point))
    return false;
  return !training->log || netc_extend_log(training->log, point, has_validation(training)) ||
         NETC_REFUSE(training->problem, "cannot write %s: %s", training->arguments->log, strerror(errno));
}

static bool show_progress(Training *training) {
  if (!netc_is_progress_due(&training->progress))
    return true;
  if (!fetch_totals(training, training->course.epoch_totals))
    return false;
  if (training->totals[0].weight != 0)
    netc_show_progress(&training->progress, training->totals);
  return true;
}

// ---- Running

// A fault stops the count of steps, so the device knows which one met it.
static bool explain_failure(const Training *training, int status) {
  int32_t words[NETC_CONTROL_COUNT];
  netc_describe(training->problem, "%s", netc_error(training->model));
  if (status == NETC_ERROR_FAULT && netc_read_control(training->model, words) == NETC_OK)
    netc_describe(training->problem, "at step %" PRId32 ", %s", words[NETC_STEP] + 1,
                  training->problem->text);
  return false;
}

static bool run_stretch(Training *training, int64_t steps) {
  const double began = netc_now();
  int status = NETC_OK;
  for (int64_t at = 0; at < steps && status == NETC_OK; at++) {
    if (!netc_take_rows(&training->feed, netc_batch_rows(), training->problem))
      return false;
    status = netc_run_batch(training->model, NETC_TRAIN, netc_description.batch, training->feed.inputs, NULL);
  }
  status = status == NETC_OK ? netc_sync(training->model) : status;
  if (status != NETC_OK)
    return explain_failure(training, status);
  const double seconds = netc_most_of_processes(netc_now() - began); // so that all take equal stretches
  training->course.step += steps;
  training->stretch_steps = 1 + (int64_t)(seconds_a_stretch / (seconds + 1e-6) * (double)steps);
  netc_time_steps(&training->progress, steps, seconds);
  return true;
}

static bool save(Training *training) {
  const char *plot = training->arguments->plot;
  if (netc_is_first() && !netc_save_checkpoint(training->session, &training->course))
    return false;
  training->saved_step = training->course.step;
  training->saved_at = netc_now();
  return !plot || !netc_is_first() || netc_write_plot(plot, &training->course, training->problem);
}

static bool run_course(Training *training) {
  const netc_course *course = &training->course;
  while (course->step < course->steps) {
    const int64_t point = next_point(training), report = next_report(training);
    if (!run_stretch(training, least(training->stretch_steps, point - course->step)) ||
        (course->step == point && !add_point(training, point == report)) || !show_progress(training))
      return false;
    if (netc_most_of_processes(netc_is_interrupted()) != 0 || course->step == course->steps)
      break;
    if (netc_most_of_processes(netc_now() - training->saved_at) >= training->arguments->save_every &&
        !save(training))
      return false;
  }
  return save(training);
}

static bool open_feeds(Training *training) {
  const netc_course *course = &training->course;
  const netc_dataset *validation = &training->session->validation;
  const int64_t position = course->step * netc_batch_rows(), end = course->steps * netc_batch_rows();
  const int64_t rounds = course->steps > course->epoch_steps ? 2 : 1; // more make no difference to a feed
  if (has_validation(training) &&
      !(netc_check_rows(NETC_EVALUATE, netc_dataset_rows(validation), training->problem) &&
        netc_open_feed(&training->validation_feed, training->model, validation, rounds * validation->rows,
                       training->problem)))
    return NETC_REFUSE(training->problem, "in --val, %s", training->problem->text);
  if (position == end)
    return true;
  if (!netc_open_feed(&training->feed, training->model, &training->session->data, end - position,
                      training->problem))
    return false;
  netc_start_feed(&training->feed, course->order, position, end);
  return true;
}

static bool prepare(Training *training) {
  const netc_arguments *arguments = training->arguments;
  netc_course *course = &training->course;
  const size_t measures = (size_t)netc_measure_count();
  for (int at = 0; at < netc_description.state_count; at++)
    if (!netc_description.states[at].is_weight &&
        strcmp(netc_description.states[at].tensor.name, "totals") == 0)
      training->device_totals = &netc_description.states[at];
  training->table = calloc(2 * measures, sizeof(double));
  training->totals = calloc(measures, sizeof(netc_total));
  course->epoch_totals = calloc(measures, sizeof(netc_total));
  if (!training->table || !training->totals || !course->epoch_totals || !netc_add_points(course, 0))
    return NETC_REFUSE(training->problem, "out of memory");
  if (!plan_course(training) || !open_feeds(training))
    return false;
  if (arguments->best && access(arguments->best, F_OK) == 0)
    for (int64_t at = 0; at < course->point_count; at++)
      training->best_score = fmin(training->best_score, score_of(training, netc_point(course, at)));
  return !arguments->log || !netc_is_first() ||
         (training->log = netc_open_log(arguments->log, course, has_validation(training), training->problem));
}

static bool conclude(Training *training, bool has_run) {
  const netc_arguments *arguments = training->arguments;
  netc_problem *problem = training->problem, ignored;
  if (has_run) {
    netc_show_summary(&training->progress, arguments->save);
    return training->course.step == training->course.steps || !netc_is_first() ||
           NETC_REFUSE(problem, "interrupted; to go on, give the same command with --resume %s",
                       arguments->save);
  }
  if (arguments->plot && netc_is_first() &&
      training->course.point_count) // the curves may show what went wrong
    netc_write_plot(arguments->plot, &training->course, &ignored);
  if (training->saved_step)
    return NETC_REFUSE(problem, "%s; %s is whole, from step %" PRId64, problem->text, arguments->save,
                       training->saved_step);
  return NETC_REFUSE(problem, "%s; %s was not written", problem->text, arguments->save);
}

bool netc_command_train(netc_session *session) {
  Training training = {.session = session,
                       .arguments = session->arguments,
                       .model = session->model,
                       .problem = session->problem,
                       .stretch_steps = 1,
                       .best_score = INFINITY};
  bool is_done = prepare(&training);
  if (is_done) {
    netc_defer_interrupts();
    training.progress = netc_begin_progress(&training.course, session->classes);
    training.saved_at = netc_now();
    is_done = conclude(&training, run_course(&training));
  }
  if (training.log)
    fclose(training.log);
  netc_close_feed(&training.feed);
  netc_close_feed(&training.validation_feed);
  free(training.course.history);
  free(training.course.epoch_totals);
  free(training.totals);
  free(training.table);
  return is_done;
}
