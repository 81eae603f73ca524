// The command `bench`. A sample is the mean time of steps enqueued one after another, by the host's clock.
#include <math.h>
#include <stdlib.h>

#include "console.h"
#include "mock_batch.h"
#include "session.h"

// Slow steps get the fewer samples.
enum { LEAST_SAMPLES = 3, MOST_SAMPLES = 11, PROFILE_RUNS = 5 };

static const double seconds_a_sample = 0.06, seconds_in_all = 3;

typedef struct {
  const netc_session *session;
  const netc_program *program;
  netc_mock_batch batch;
  bool has_met_fault;
  double samples[MOST_SAMPLES]; // in milliseconds
  int sample_count;
  double *profile; // for each of the program's steps, PROFILE_RUNS times
} Bench;

static int compare_times(const void *first, const void *second) {
  const double a = *(const double *)first, b = *(const double *)second;
  return (a > b) - (a < b);
}

// Sorts the times.
static double median(double *times, int count) {
  qsort(times, (size_t)count, sizeof *times, compare_times);
  return (times[(count - 1) / 2] + times[count / 2]) / 2;
}

// Training on one batch for long may diverge. A step that meets a fault still does all its work.
static bool tolerate(Bench *bench, int status) {
  if (status == NETC_ERROR_FAULT && !bench->has_met_fault)
    netc_tell("note", "on random data, %s", netc_error(bench->session->model));
  bench->has_met_fault |= status == NETC_ERROR_FAULT;
  return status == NETC_ERROR_FAULT || netc_succeeded(bench->session->model, status, bench->session->problem);
}

// Processes that train together must take the same number of steps.
static double most_of_processes(const Bench *bench, double seconds) {
  return netc_is_shared(bench->session->arguments) ? netc_most_of_processes(seconds) : seconds;
}

static bool time_steps(Bench *bench, int64_t steps, double *seconds) {
  const double began = netc_now();
  for (int64_t step = 0; step < steps; step++)
    if (!tolerate(bench, netc_run_mock_batch(&bench->batch)))
      return false;
  const bool has_waited = tolerate(bench, netc_device_wait(netc_run_of(bench->session->model)));
  *seconds = most_of_processes(bench, netc_now() - began);
  return has_waited && tolerate(bench, netc_sync(bench->session->model));
}

// Finding how many steps make a sample also warms the device up.
static bool take_samples(Bench *bench) {
  int64_t steps = 1;
  double seconds;
  for (;; steps *= 2) {
    if (!time_steps(bench, steps, &seconds))
      return false;
    if (seconds >= seconds_a_sample / 2)
      break;
  }
  steps = (int64_t)ceil((double)steps * seconds_a_sample / seconds);
  const double deadline = netc_now() + seconds_in_all;
  while (bench->sample_count <
         (most_of_processes(bench, netc_now() - deadline) < 0 ? MOST_SAMPLES : LEAST_SAMPLES)) {
    if (!time_steps(bench, steps, &seconds))
      return false;
    bench->samples[bench->sample_count++] = 1e3 * seconds / (double)steps;
  }
  return true;
}

static bool take_profile(Bench *bench) {
  const size_t count = (size_t)bench->program->step_count;
  bench->profile = calloc((count + 1) * (PROFILE_RUNS + 1), sizeof *bench->profile);
  if (!bench->profile)
    return NETC_REFUSE(bench->session->problem, "out of memory");
  double *times = bench->profile + count * PROFILE_RUNS;
  for (size_t run = 0; run < PROFILE_RUNS; run++) {
    if (!tolerate(bench, netc_profile(bench->session->model, bench->batch.kind,
                                      (const void *const *)bench->batch.inputs, times)))
      return false;
    for (size_t step = 0; step < count; step++)
      bench->profile[step * PROFILE_RUNS + run] = times[step];
  }
  return true;
}

static double time_of_step(const Bench *bench, int step) {
  return median(bench->profile + (size_t)step * PROFILE_RUNS, PROFILE_RUNS);
}

static size_t memory_bytes(const Bench *bench) {
  return netc_memory_bytes(bench->session->model) + bench->batch.bytes;
}

static bool print_json(Bench *bench) {
  json_t *result = json_pack("{s:f, s:I}", "ms", median(bench->samples, bench->sample_count), "memory_bytes",
                             (json_int_t)memory_bytes(bench));
  json_t *kernels = json_array();
  for (int at = 0; bench->profile && at < bench->program->step_count; at++) {
    const netc_step *step = &bench->program->steps[at];
    json_array_append_new(kernels,
                          json_pack("{s:s, s:o?, s:s, s:f, s:f, s:f}", "name", step->name, "source",
                                    json_string(step->source), "operations", step->operations, "ms",
                                    time_of_step(bench, at), "bytes", step->bytes, "flops", step->flops));
  }
  if (bench->profile)
    json_object_set(result, "kernels", kernels);
  char *text = json_dumps(result, JSON_REAL_PRECISION(6));
  const bool is_printed = text || NETC_REFUSE(bench->session->problem, "out of memory");
  if (text)
    puts(text);
  free(text);
  json_decref(kernels);
  json_decref(result);
  return is_printed;
}

// In milliseconds, or 0 where the device's peaks are not known.
static double floor_of_step(const netc_step *step, netc_peaks peaks) {
  return 1e3 * fmax(peaks.bytes_per_second > 0 ? step->bytes / peaks.bytes_per_second : 0,
                    peaks.flops_per_second > 0 ? step->flops / peaks.flops_per_second : 0);
}

static void print_profile(const Bench *bench) {
  const netc_program *program = bench->program;
  const netc_peaks peaks = netc_device_peaks(netc_run_of(bench->session->model));
  double total = 0, floors = 0;
  int name_width = (int)strlen("kernel");
  for (int at = 0; at < program->step_count; at++) {
    const int length = (int)strlen(program->steps[at].name);
    total += time_of_step(bench, at);
    floors += floor_of_step(&program->steps[at], peaks);
    name_width = length > name_width ? length : name_width;
  }
  printf("%9s%s %6s %7s %8s  %-*s  source: operations\n", "us", floors > 0 ? "    floor" : "", "share",
         "GB/s", "GFLOP/s", name_width, "kernel");
  for (int at = 0; at < program->step_count; at++) {
    const netc_step *step = &program->steps[at];
    const double ms = fmax(time_of_step(bench, at), 1e-6);
    printf("%9.1f", 1e3 * ms);
    if (floors > 0)
      printf(" %8.1f", 1e3 * floor_of_step(step, peaks));
    printf(" %5.1f%% %7.1f %8.1f  %-*s  ", 100 * ms / total, step->bytes / ms * 1e-6, step->flops / ms * 1e-6,
           name_width, step->name);
    netc_put_text(step->source, stdout);
    printf(": %s\n", step->operations);
  }
  printf("%9.1f", 1e3 * total);
  if (floors > 0)
    printf(" %8.1f", 1e3 * floors);
  printf(" in %d kernels, one after another\n", program->step_count);
}

static bool print_text(Bench *bench) {
  const double ms = median(bench->samples, bench->sample_count);
  const int64_t rows = netc_is_shared(bench->session->arguments) ? netc_step_rows() : netc_description.batch;
  if (bench->profile)
    print_profile(bench);
  printf("%.4g ms a step (%.4g to %.4g)", ms, bench->samples[0], bench->samples[bench->sample_count - 1]);
  if (netc_description.batch)
    printf(", %.0f rows/s", 1e3 * (double)rows / ms);
  printf(", %.1f MiB\n", (double)memory_bytes(bench) / (1 << 20));
  return true;
}

bool netc_command_bench(netc_session *session) {
  const netc_arguments *arguments = session->arguments;
  Bench bench = {.session = session, .program = &netc_description.programs[arguments->kind]};
  const bool is_done =
      (arguments->kind != NETC_TRAIN ||
       netc_succeeded(session->model, netc_share_training(session->model), session->problem)) &&
      netc_make_mock_batch(&bench.batch, session->model, arguments->kind, session->problem) &&
      take_samples(&bench) && (!arguments->profile || take_profile(&bench)) &&
      (arguments->json ? print_json : print_text)(&bench);
  netc_free_mock_batch(&bench.batch);
  free(bench.profile);
  return is_done;
}
