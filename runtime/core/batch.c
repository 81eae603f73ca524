// Runs a program on the caller's data. What a kernel cannot use in place goes through the arena's staging.
#include <inttypes.h>

#include "model_parts.h"
#include "tensor.h"

enum {
  VECTOR_BYTES = 16,
  // Loss scales, as powers of two.
  LOWEST_SCALE = -16,
  HIGHEST_SCALE = 32,
  SCALE_TO_SPARE = 6 // after its first step, Adam may meet gradients over 16 times as large
};

typedef struct {
  netc_model *model;
  const netc_program *program;
  int64_t rows;
  const void *const *inputs;
  void *const *results; // may be NULL
} Batch;

static void *result_of(const Batch *batch, int slot) {
  return batch->results ? batch->results[slot] : NULL;
}

// How much of a tensor the caller has, in a batch of this many rows.
static size_t given_bytes(const netc_tensor *tensor, int64_t rows) {
  const size_t whole = netc_tensor_bytes(tensor);
  return tensor->batched && rows < netc_description.batch
             ? whole / (size_t)netc_description.batch * (size_t)rows
             : whole;
}

static bool serves_in_place(const Batch *batch, const netc_tensor *tensor, const void *data) {
  const size_t alignment = batch->model->on_host ? netc_type_bytes(tensor->type) : VECTOR_BYTES;
  const bool is_short = tensor->batched && batch->rows < netc_description.batch;
  return data && !is_short && (uintptr_t)data % alignment == 0 &&
         netc_device_reaches(&batch->model->run, data);
}

// Whether a result lands on this input, as it does when a recurrent state is passed out and in.
static bool is_overwritten(const Batch *batch, const netc_tensor *tensor, const void *input) {
  const uintptr_t begin = (uintptr_t)input, end = begin + netc_tensor_bytes(tensor);
  for (int slot = 0; slot < batch->program->result_count; slot++) {
    const uintptr_t result = (uintptr_t)result_of(batch, slot);
    if (result && result < end && begin < result + netc_tensor_bytes(batch->program->results[slot].tensor))
      return true;
  }
  return false;
}

// Copies an input to its staging, and fills a short batch with repeats of its rows.
static int stage_input(const Batch *batch, const netc_port *port, const void *input) {
  netc_run *run = &batch->model->run;
  char *staging = run->arena + port->staging;
  const size_t whole = netc_tensor_bytes(port->tensor);
  size_t filled = given_bytes(port->tensor, batch->rows);
  NETC_TRY(netc_device_copy(run, staging, input, filled));
  for (; filled < whole; filled *= 2)
    NETC_TRY(
        netc_device_copy(run, staging + filled, staging, filled < whole - filled ? filled : whole - filled));
  return NETC_OK;
}

static int bind_data(const Batch *batch) {
  netc_model *model = batch->model;
  netc_run *run = &model->run;
  for (int slot = 0; slot < netc_description.input_count; slot++) {
    const netc_port *port = &batch->program->inputs[slot];
    run->inputs[slot] = port->used && batch->inputs ? batch->inputs[slot] : NULL;
    if (!port->used || (serves_in_place(batch, port->tensor, run->inputs[slot]) &&
                        !is_overwritten(batch, port->tensor, run->inputs[slot])))
      continue;
    NETC_TRY(stage_input(batch, port, run->inputs[slot]));
    run->inputs[slot] = run->arena + port->staging;
  }
  for (int slot = 0; slot < batch->program->result_count; slot++) {
    const netc_port *port = &batch->program->results[slot];
    void *result = result_of(batch, slot);
    run->results[slot] = serves_in_place(batch, port->tensor, result) ? result : run->arena + port->staging;
  }
  if (model->rows != batch->rows)
    NETC_TRY(netc_write_word(model, NETC_ROWS, (int32_t)batch->rows));
  model->rows = (int32_t)batch->rows;
  return NETC_OK;
}

// Hands over the staged results. A call that has had to wait anyway also looks for a fault.
static int deliver(const Batch *batch) {
  netc_run *run = &batch->model->run;
  bool has_waited = batch->model->on_host;
  for (int slot = 0; slot < batch->program->result_count; slot++) {
    void *result = result_of(batch, slot);
    if (!result || result == run->results[slot])
      continue;
    has_waited = has_waited || !netc_device_reaches(run, result);
    const size_t bytes = given_bytes(batch->program->results[slot].tensor, batch->rows);
    NETC_TRY(netc_device_copy(run, result, run->results[slot], bytes));
  }
  return has_waited ? netc_sync(batch->model) : NETC_OK;
}

static int execute(netc_model *model, netc_program_kind kind) {
  const bool prepare = model->prepared_for != kind && netc_description.programs[kind].prepare;
  const int status = netc_device_execute(&model->run, kind, prepare);
  if (!model->frozen)
    model->prepared_for = status == NETC_OK ? kind : NETC_PROGRAM_COUNT;
  return status;
}

// Bisects for the highest scale at which no gradient overflows. Where there is none, the scale is not the
// cause, and is left at 1.
static int probe_loss_scale(netc_model *model, netc_program_kind kind) {
  int32_t fits = LOWEST_SCALE - 1, overflows = HIGHEST_SCALE + 1;
  while (overflows - fits > 1) {
    int32_t scale = fits + (overflows - fits) / 2, overflowed = 0;
    NETC_TRY(netc_write_word(model, NETC_LOSS_SCALE, scale));
    NETC_TRY(execute(model, kind));
    NETC_TRY(netc_read_word(model, NETC_OVERFLOWED, &overflowed));
    *(overflowed ? &overflows : &fits) = scale;
  }
  return netc_write_word(model, NETC_LOSS_SCALE, fits < LOWEST_SCALE ? 0 : fits - SCALE_TO_SPARE);
}

static int find_loss_scale(netc_model *model, netc_program_kind kind) {
  NETC_TRY(netc_write_word(model, NETC_PROBING, 1));
  const int status = probe_loss_scale(model, kind);
  NETC_TRY(netc_write_word(model, NETC_PROBING, 0));
  model->has_loss_scale = model->has_loss_scale || (status == NETC_OK && kind == NETC_TRAIN);
  return status;
}

static int run(const Batch *batch, netc_program_kind kind) {
  netc_model *model = batch->model;
  NETC_TRY(bind_data(batch));
  if (batch->program->scales_loss && (kind != NETC_TRAIN || !model->has_loss_scale))
    NETC_TRY(find_loss_scale(model, kind));
  NETC_TRY(execute(model, kind));
  return deliver(batch);
}

// Refuses a call on `rows` rows in all before any of it runs.
static int check_call(netc_model *model, netc_program_kind kind, int64_t rows, const void *const *inputs) {
  const netc_program *program = &netc_description.programs[kind];
  const int64_t batch = netc_description.batch;
  if (!model)
    return NETC_ERROR_ARGUMENT;
  if (!program->execute)
    return netc_fail(model, NETC_ERROR_ARGUMENT, "the net was built without what this call needs: %s",
                     kind == NETC_TRAIN ? "a loss, an optimizer and weights to train" : "a loss or outputs");
  if (model->frozen && kind != NETC_PREDICT)
    return netc_fail(model, NETC_ERROR_ARGUMENT, "the model is frozen, so it can only predict");
  if (rows < 0)
    return netc_fail(model, NETC_ERROR_ARGUMENT, "the number of rows is negative: %" PRId64, rows);
  if (batch && rows % batch && program->mixes_rows)
    return netc_fail(model, NETC_ERROR_ARGUMENT,
                     "a short batch (%" PRId64 " of %" PRId64 " rows) cannot be run: %s", rows % batch, batch,
                     program->mixes_rows);
  for (int slot = 0; slot < netc_description.input_count && (rows || !batch); slot++)
    if (program->inputs[slot].used && !(inputs && inputs[slot]))
      return netc_fail(model, NETC_ERROR_ARGUMENT, "the input '%s' is missing",
                       netc_description.inputs[slot].name);
  return NETC_OK;
}

int netc_run_batch(netc_model *model, netc_program_kind kind, int64_t rows, const void *const *inputs,
                   void *const *results) {
  const int64_t most = netc_description.batch;
  NETC_TRY(check_call(model, kind, rows, inputs));
  if (most && (rows == 0 || rows > most))
    return netc_fail(model, NETC_ERROR_ARGUMENT, "a batch has 1 to %" PRId64 " rows, not %" PRId64, most,
                     rows);
  return run(&(Batch){model, &netc_description.programs[kind], most ? rows : 0, inputs, results}, kind);
}

int netc_run_rows(netc_model *model, netc_program_kind kind, int64_t rows, const void *const *inputs,
                  void *const *results) {
  const netc_program *program = &netc_description.programs[kind];
  const int64_t most = netc_description.batch;
  if (!most)
    return netc_run_batch(model, kind, 0, inputs, results);
  NETC_TRY(check_call(model, kind, rows, inputs));
  Batch batch = {model, program, 0, model->next_inputs, model->next_results};
  for (size_t done = 0; rows > 0; done++, rows -= batch.rows) {
    batch.rows = rows < most ? rows : most;
    for (int slot = 0; slot < netc_description.input_count; slot++) {
      const netc_tensor *tensor = &netc_description.inputs[slot];
      const size_t offset = tensor->batched ? done * netc_tensor_bytes(tensor) : 0;
      model->next_inputs[slot] = program->inputs[slot].used ? (const char *)inputs[slot] + offset : NULL;
    }
    for (int slot = 0; slot < program->result_count; slot++) {
      const size_t offset = done * netc_tensor_bytes(program->results[slot].tensor);
      model->next_results[slot] = results && results[slot] ? (char *)results[slot] + offset : NULL;
    }
    NETC_TRY(run(&batch, kind));
  }
  return NETC_OK;
}

int netc_profile(netc_model *model, netc_program_kind kind, const void *const *inputs, double *milliseconds) {
  NETC_TRY(netc_run_batch(model, kind, netc_description.batch, inputs, NULL)); // binds, prepares and warms up
  return netc_device_profile(&model->run, kind, milliseconds);
}
