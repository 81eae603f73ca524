#include "agreement.h"

#include <stdio.h>
#include <stdlib.h>

#include "../core/fingerprint.h"
#include "mock_batch.h"
#include "processes.h"

// A larger input is compared on evenly spaced rows.
enum { MOST_BYTES_COMPARED = 256 << 20 };

static uint64_t fingerprint_of_executable(void) {
  char block[4096];
  uint64_t print = 0;
  FILE *file = fopen("/proc/self/exe", "rb");
  for (size_t bytes; file && (bytes = fread(block, 1, sizeof block, file)) > 0;)
    print = netc_fingerprint(print, block, bytes);
  if (file)
    fclose(file);
  return print;
}

bool netc_agree_on_build(const netc_arguments *arguments, netc_problem *problem) {
  if (netc_self.count == 1)
    return true;
  if (!netc_processes_agree(fingerprint_of_executable()))
    return NETC_REFUSE(problem,
                       "the processes do not all run the same build: copy one executable to each host");
  const int64_t call[] = {arguments->command, arguments->kind,    arguments->epochs,
                          arguments->steps,   arguments->seed,    arguments->no_shuffle,
                          !arguments->resume, arguments->profile, !arguments->validation.count};
  return netc_processes_agree(netc_fingerprint(0, call, sizeof call)) ||
         NETC_REFUSE(problem, "the processes were not all given the same command and options");
}

// Decoding images is slow, so few of them are compared.
static bool add_source(const netc_source *source, uint64_t *print, netc_problem *problem) {
  const int64_t most_rows = source->album.count ? 8 : 1 + (int64_t)(MOST_BYTES_COMPARED / source->row_bytes);
  void *row = malloc(source->row_bytes);
  bool is_read = row || NETC_REFUSE(problem, "out of memory reading %s", source->path);
  *print = netc_fingerprint_word(*print, (uint64_t)source->rows);
  for (int64_t at = 0; is_read && at < source->rows; at += 1 + source->rows / most_rows) {
    is_read = netc_read_rows(source, at, 1, row, problem);
    *print = is_read ? netc_fingerprint(*print, row, source->row_bytes) : 0;
  }
  free(row);
  return is_read;
}

static bool agree_on_data(const netc_dataset *dataset, netc_problem *problem) {
  for (int slot = 0; dataset->sources && slot < netc_description.input_count; slot++) {
    uint64_t print = 0;
    if (dataset->sources[slot].input && !add_source(&dataset->sources[slot], &print, problem))
      return false;
    if (!netc_processes_agree(print))
      return NETC_REFUSE(problem,
                         "the processes do not all have the same data for '%s': give each all the rows",
                         netc_description.inputs[slot].name);
  }
  return true;
}

bool netc_agree_on_inputs(const netc_session *session) {
  if (netc_self.count == 1)
    return true;
  uint64_t print = 0;
  return agree_on_data(&session->data, session->problem) &&
         agree_on_data(&session->validation, session->problem) &&
         netc_succeeded(session->model, netc_fingerprint_states(session->model, &print), session->problem) &&
         (netc_processes_agree(print) ||
          NETC_REFUSE(session->problem, "the processes do not all have the same weights"));
}

// A fault on made-up data does no harm: the kernels have been chosen by then.
static bool take_trial_step(netc_model *model, netc_problem *problem) {
  netc_mock_batch batch;
  bool is_taken = netc_make_mock_batch(&batch, model, NETC_TRAIN, problem);
  const int status = is_taken ? netc_run_mock_batch(&batch) : NETC_OK;
  is_taken = is_taken && (status == NETC_ERROR_FAULT || netc_succeeded(model, status, problem));
  netc_free_mock_batch(&batch);
  return is_taken;
}

bool netc_agree_on_choices(const netc_options *options, char **choices, netc_problem *problem) {
  *choices = NULL;
  if (netc_self.count == 1 || strcmp(netc_description.target, "cpu") == 0)
    return true;
  netc_model *trial = NULL;
  const bool is_tried =
      !netc_is_first() || (netc_create(&trial, options) == NETC_OK && take_trial_step(trial, problem));
  if (is_tried)
    *choices = netc_text_of_first(trial ? netc_choices(trial) : NULL);
  netc_destroy(trial);
  return is_tried;
}
