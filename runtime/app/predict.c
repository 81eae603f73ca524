// The commands `predict` and `grad`, whose results go to their file as they come.
#include <stdlib.h>

#include "console.h"
#include "predictions.h"
#include "sweep.h"

typedef struct {
  const netc_program *program;
  netc_draft draft;
  size_t *offsets; // by slot: where the next results go
} Writing;

static bool write_harvest(void *context, const netc_harvest *harvest, netc_problem *problem) {
  Writing *writing = context;
  if (!netc_may_go_on(writing->draft.path, problem))
    return false;
  for (int slot = 0; slot < writing->program->result_count; slot++) {
    const netc_tensor joined = netc_joined_result(writing->program->results[slot].tensor, harvest->rows);
    const size_t bytes = netc_tensor_bytes(&joined);
    if (!netc_write_draft(&writing->draft, writing->offsets[slot], harvest->results[slot], bytes, problem))
      return false;
    writing->offsets[slot] += bytes;
  }
  return true;
}

// The results of `grad` are those of one batch, and keep their shapes.
static bool write_header(const netc_session *session, Writing *writing, int64_t rows) {
  const int count = writing->program->result_count;
  netc_tensor *tensors = calloc((size_t)count, sizeof *tensors);
  writing->offsets = calloc((size_t)count, sizeof *writing->offsets);
  for (int slot = 0; tensors && slot < count; slot++) {
    const netc_tensor *result = writing->program->results[slot].tensor;
    tensors[slot] = session->arguments->kind == NETC_PREDICT ? netc_joined_result(result, rows) : *result;
  }
  const bool is_written =
      tensors && writing->offsets
          ? netc_write_header(&writing->draft, tensors, count, NULL, writing->offsets, session->problem)
          : NETC_REFUSE(session->problem, "out of memory");
  free(tensors);
  return is_written;
}

static bool write_results(const netc_session *session, netc_feed *feed, int64_t rows) {
  const netc_arguments *arguments = session->arguments;
  Writing writing = {.program = &netc_description.programs[arguments->kind]};
  netc_defer_interrupts();
  if (!netc_begin_draft(&writing.draft, arguments->output, session->problem))
    return false;
  const bool is_written = write_header(session, &writing, rows) &&
                          netc_sweep(feed, arguments->kind, rows, write_harvest, &writing, session->problem);
  free(writing.offsets);
  return netc_end_draft(&writing.draft, is_written, session->problem);
}

static bool give_results(const netc_session *session, int64_t rows) {
  const char *path = session->arguments->output;
  netc_feed feed;
  const bool is_done = netc_open_feed(&feed, session->model, &session->data, rows, session->problem) &&
                       (!path                              ? netc_print_predictions
                        : netc_has_extension(path, ".csv") ? netc_tabulate_predictions
                                                           : write_results)(session, &feed, rows);
  netc_close_feed(&feed);
  return is_done;
}

bool netc_command_predict(netc_session *session) {
  return (!session->arguments->classes || netc_check_given_classes(session)) &&
         give_results(session, netc_dataset_rows(&session->data));
}

bool netc_command_grad(netc_session *session) {
  return netc_check_rows(NETC_GRADIENTS, netc_dataset_rows(&session->data), session->problem) &&
         give_results(session, netc_batch_rows());
}
