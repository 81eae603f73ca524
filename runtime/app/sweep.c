#include "sweep.h"

#include <inttypes.h>
#include <stdlib.h>

#include "console.h"

enum { HARVEST_BYTES = 4 << 20 };

static const double seconds_between_harvests = 0.2;

typedef struct {
  netc_feed *feed;
  netc_program_kind kind;
  const netc_program *program;
  int64_t first_row;
  int64_t most_rows; // that the results have room for
  void **on_device, **on_host;
  netc_problem *problem;
} Sweep;

static int64_t batches_of(int64_t rows) {
  return (rows + netc_batch_rows() - 1) / netc_batch_rows();
}

netc_tensor netc_joined_result(const netc_tensor *result, int64_t rows) {
  netc_tensor joined = *result;
  if (!netc_description.batch)
    return joined;
  const int64_t length = result->rank ? result->shape[0] : 1;
  joined.rank = result->rank ? result->rank : 1;
  joined.shape[0] = result->batched ? length / netc_description.batch * rows : length * batches_of(rows);
  return joined;
}

static size_t joined_bytes(const Sweep *sweep, int slot, int64_t rows) {
  const netc_tensor joined = netc_joined_result(sweep->program->results[slot].tensor, rows);
  return netc_tensor_bytes(&joined);
}

bool netc_check_rows(netc_program_kind kind, int64_t rows, netc_problem *problem) {
  const int64_t batch = netc_batch_rows();
  const char *reason = netc_description.programs[kind].mixes_rows;
  if (rows < batch && (kind == NETC_TRAIN || kind == NETC_GRADIENTS))
    return NETC_REFUSE(problem,
                       "the data has fewer rows (%" PRId64 ") than one batch (%" PRId64
                       "): build the net with -D batch=%" PRId64 " or less",
                       rows, batch, rows);
  return !reason || rows % batch == 0 || kind == NETC_TRAIN || kind == NETC_GRADIENTS ||
         NETC_REFUSE(problem,
                     "%" PRId64 " rows end in a short batch (%" PRId64 " of %" PRId64
                     "), which cannot be run: %s",
                     rows, rows % batch, batch, reason);
}

static bool allocate_results(Sweep *sweep, int64_t rows) {
  netc_model *model = sweep->feed->model;
  const int count = sweep->program->result_count;
  size_t batch_bytes = 1;
  for (int slot = 0; slot < count; slot++)
    batch_bytes += netc_tensor_bytes(sweep->program->results[slot].tensor);
  const int64_t batches = 1 + (int64_t)(HARVEST_BYTES / batch_bytes);
  sweep->most_rows = (batches < batches_of(rows) ? batches : batches_of(rows)) * netc_batch_rows();
  sweep->on_device = calloc((size_t)count + 1, sizeof *sweep->on_device);
  sweep->on_host = calloc((size_t)count + 1, sizeof *sweep->on_host);
  if (!sweep->on_device || !sweep->on_host)
    return NETC_REFUSE(sweep->problem, "out of memory");
  for (int slot = 0; slot < count; slot++) {
    const size_t bytes = joined_bytes(sweep, slot, sweep->most_rows);
    if (!(sweep->on_host[slot] = malloc(bytes)))
      return NETC_REFUSE(sweep->problem, "out of memory");
    if (!netc_succeeded(model, netc_device_allocate(netc_run_of(model), bytes, &sweep->on_device[slot]),
                        sweep->problem))
      return false;
  }
  return true;
}

static void free_results(const Sweep *sweep) {
  for (int slot = 0; sweep->on_device && sweep->on_host && slot < sweep->program->result_count; slot++) {
    netc_device_free(netc_run_of(sweep->feed->model), sweep->on_device[slot]);
    free(sweep->on_host[slot]);
  }
  free(sweep->on_device);
  free(sweep->on_host);
}

static bool run_rows(const Sweep *sweep, const netc_harvest *harvest) {
  netc_model *model = sweep->feed->model;
  int status = netc_run_rows(model, sweep->kind, harvest->rows, sweep->feed->inputs, sweep->on_device);
  if (status == NETC_OK)
    status = netc_sync(model);
  for (int slot = 0; status == NETC_OK && slot < sweep->program->result_count; slot++)
    status = netc_device_copy(netc_run_of(model), sweep->on_host[slot], sweep->on_device[slot],
                              joined_bytes(sweep, slot, harvest->rows));
  if (status == NETC_ERROR_FAULT && sweep->feed->dataset->rows)
    return NETC_REFUSE(sweep->problem, "in rows %" PRId64 " to %" PRId64 ": %s", harvest->first_row,
                       harvest->first_row + harvest->rows - 1, netc_error(model));
  return netc_succeeded(model, status, sweep->problem);
}

// Harvests start at one batch and grow while they are quick, so that results and progress show soon.
static bool run_all(const Sweep *sweep, int64_t rows, netc_reaper *reap, void *context) {
  const int64_t all = netc_dataset_rows(sweep->feed->dataset);
  netc_harvest harvest = {.first_row = sweep->first_row, .results = sweep->on_host};
  netc_start_feed(sweep->feed, (netc_order){.rows = all, .epoch_rows = all}, sweep->first_row, rows);
  const double began = netc_now();
  for (int64_t most = netc_batch_rows(); harvest.first_row < rows; harvest.first_row += harvest.rows) {
    const double before = netc_now();
    if (before - began > seconds_between_harvests)
      netc_show_status("row %" PRId64 " of %" PRId64, harvest.first_row, rows);
    harvest.rows = netc_take_rows(sweep->feed, most, sweep->problem);
    if (!harvest.rows || !run_rows(sweep, &harvest))
      return false;
    if (4 * (netc_now() - before) < seconds_between_harvests)
      most = 4 * most < sweep->most_rows ? 4 * most : sweep->most_rows;
    if (!reap(context, &harvest, sweep->problem))
      return false;
  }
  netc_clear_status();
  return true;
}

static bool sweep_part(netc_feed *feed, netc_program_kind kind, int64_t first_row, int64_t end,
                       netc_reaper *reap, void *context, netc_problem *problem) {
  Sweep sweep = {.feed = feed,
                 .kind = kind,
                 .program = &netc_description.programs[kind],
                 .first_row = first_row,
                 .problem = problem};
  const bool is_done = allocate_results(&sweep, end - first_row) && run_all(&sweep, end, reap, context);
  free_results(&sweep);
  return is_done;
}

bool netc_sweep(netc_feed *feed, netc_program_kind kind, int64_t rows, netc_reaper *reap, void *context,
                netc_problem *problem) {
  return netc_check_rows(kind, rows, problem) && sweep_part(feed, kind, 0, rows, reap, context, problem);
}

void netc_add_totals(netc_total *totals, const void *table, netc_type type) {
  for (int measure = 0; measure < netc_measure_count(); measure++) {
    totals[measure].sum += netc_load_number(table, type, 2 * measure);
    totals[measure].weight += netc_load_number(table, type, 2 * measure + 1);
  }
}

static bool reap_totals(void *totals, const netc_harvest *harvest, netc_problem *problem) {
  (void)problem;
  const netc_tensor *table = netc_description.programs[NETC_EVALUATE].results[0].tensor;
  for (int64_t batch = 0; batch < batches_of(harvest->rows); batch++)
    netc_add_totals(totals, (const char *)harvest->results[0] + (size_t)batch * netc_tensor_bytes(table),
                    table->type);
  return true;
}

// Each process takes a run of whole batches.
static int64_t first_row_of(int rank, int64_t rows) {
  return rank == netc_self.count ? rows : batches_of(rows) * rank / netc_self.count * netc_batch_rows();
}

static bool add_up(netc_feed *feed, netc_total *totals, netc_problem *problem) {
  const int64_t rows = netc_dataset_rows(feed->dataset);
  const int64_t first = first_row_of(netc_self.rank, rows), end = first_row_of(netc_self.rank + 1, rows);
  if (!netc_check_rows(NETC_EVALUATE, rows, problem) ||
      (first < end && !sweep_part(feed, NETC_EVALUATE, first, end, reap_totals, totals, problem)))
    return false;
  netc_sum_over_processes((double *)totals, 2 * netc_measure_count());
  return true;
}

bool netc_measure(netc_feed *feed, double *means, netc_problem *problem) {
  netc_total *totals = calloc((size_t)netc_measure_count(), sizeof *totals);
  const bool is_done = totals ? add_up(feed, totals, problem) : NETC_REFUSE(problem, "out of memory");
  for (int measure = 0; is_done && measure < netc_measure_count(); measure++)
    means[measure] = netc_mean(totals[measure]);
  free(totals);
  return is_done;
}
