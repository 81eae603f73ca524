// A model's life: its memory, its first weights, and its failures.
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model_parts.h"

int netc_fail(netc_model *model, int status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(model->message, sizeof model->message, format, arguments);
  va_end(arguments);
  return status;
}

const char *netc_error(const netc_model *model) {
  if (model)
    return model->message;
  const char *obstacle = netc_device_obstacle(0);
  return obstacle ? obstacle
                  : "there is no model: too little memory, or a wrong option (see options.message)";
}

const char *netc_choices(netc_model *model) {
  return model ? netc_device_choices(&model->run) : "";
}

netc_run *netc_run_of(netc_model *model) {
  return &model->run;
}

const char *netc_metadata_of(const netc_model *model) {
  return model->shared->metadata ? model->shared->metadata : netc_baked.metadata;
}

void netc_keep_metadata(netc_model *model, char *metadata) {
  free(model->shared->metadata);
  model->shared->metadata = metadata;
}

size_t netc_memory_bytes(const netc_model *model) {
  return model->allocated_bytes + netc_device_own_bytes(&model->run);
}

static size_t aligned(size_t bytes) {
  return (bytes + NETC_ALIGNMENT - 1) / NETC_ALIGNMENT * NETC_ALIGNMENT;
}

static size_t shared_bytes(void) {
  return aligned(netc_description.weights_bytes) + aligned(netc_description.prepared_bytes);
}

// Allocates a model together with its four lists of pointers.
static netc_model *allocate_with_lists(void) {
  size_t inputs = (size_t)netc_description.input_count, results = 0;
  for (int kind = 0; kind < NETC_PROGRAM_COUNT; kind++)
    if ((size_t)netc_description.programs[kind].result_count > results)
      results = (size_t)netc_description.programs[kind].result_count;
  netc_model *model = calloc(1, sizeof *model + 2 * (inputs + results) * sizeof(void *));
  if (model) {
    model->run.results = (void **)(model + 1);
    model->next_results = model->run.results + results;
    model->run.inputs = (const void **)(model->next_results + results);
    model->next_inputs = model->run.inputs + inputs;
  }
  return model;
}

static int vet_settings(netc_model *model, const netc_options *options) {
  if (options->threads < 0)
    return netc_fail(model, NETC_ERROR_ARGUMENT, "options.threads is negative");
  if (options->steps < 0 || options->steps > INT32_MAX)
    return netc_fail(model, NETC_ERROR_ARGUMENT, "a run has at most %d steps, and never under 0", INT32_MAX);
  if (options->share && !options->share->frozen)
    return netc_fail(model, NETC_ERROR_ARGUMENT, "options.share is not frozen: call netc_freeze on it first");
  if (options->share && options->share->device != options->device)
    return netc_fail(model, NETC_ERROR_ARGUMENT, "options.share is on another device");
  return NETC_OK;
}

// Finds `bytes` at the cursor in the caller's arena, or without one allocates them as *owned.
static int take_memory(netc_model *model, char **cursor, size_t bytes, void **owned, char **region) {
  if (*cursor) {
    *region = *cursor;
    *cursor += bytes;
    return NETC_OK;
  }
  NETC_TRY(netc_device_allocate(&model->run, bytes ? bytes : NETC_ALIGNMENT, owned));
  model->allocated_bytes += bytes;
  *region = *owned;
  return NETC_OK;
}

static int check_arena(netc_model *model, const netc_options *options, size_t padding) {
  size_t needed = padding + (options->share ? 0 : shared_bytes()) + netc_description.arena_bytes;
  if (options->arena_bytes < needed)
    return netc_fail(model, NETC_ERROR_MEMORY, "options.arena has %zu bytes, and the model needs %zu",
                     options->arena_bytes, needed);
  if (!netc_device_reaches(&model->run, options->arena))
    return netc_fail(model, NETC_ERROR_ARGUMENT, "options.arena is not in the device's memory");
  return NETC_OK;
}

static int place_regions(netc_model *model, const netc_options *options) {
  netc_run *run = &model->run;
  char *cursor = options->arena;
  if (cursor) {
    size_t padding = aligned((uintptr_t)cursor) - (uintptr_t)cursor;
    NETC_TRY(check_arena(model, options, padding));
    cursor += padding;
  }
  model->shared = options->share ? options->share->shared : calloc(1, sizeof *model->shared);
  if (!model->shared)
    return netc_fail(model, NETC_ERROR_MEMORY, "out of memory");
  atomic_fetch_add(&model->shared->users, 1);
  if (options->share)
    run->weights = options->share->run.weights;
  else
    NETC_TRY(take_memory(model, &cursor, shared_bytes(), &model->shared->memory, &run->weights));
  run->prepared = run->weights + aligned(netc_description.weights_bytes);
  return take_memory(model, &cursor, netc_description.arena_bytes, &model->own_arena, &run->arena);
}

static int start_state(netc_model *model, const netc_options *options) {
  const int32_t words[NETC_CONTROL_COUNT] = {
      [NETC_ROWS] = (int32_t)netc_description.batch,
      [NETC_SEED_LOW] = (int32_t)(uint32_t)options->seed,
      [NETC_SEED_HIGH] = (int32_t)(uint32_t)(options->seed >> 32),
      [NETC_STEPS] = options->steps ? (int32_t)options->steps : INT32_MAX,
  };
  NETC_TRY(netc_device_zero(&model->run, model->run.arena, netc_description.state_bytes));
  NETC_TRY(netc_write_control(model, words));
  model->frozen = options->share != NULL;
  model->prepared_for = model->frozen ? NETC_PREDICT : NETC_PROGRAM_COUNT;
  if (options->share)
    return NETC_OK;
  if (netc_has_baked_weights())
    return netc_device_copy(&model->run, model->run.weights, netc_baked.weights,
                            netc_description.weights_bytes);
  if (netc_description.programs[NETC_INIT].execute)
    NETC_TRY(netc_run_batch(model, NETC_INIT, netc_description.batch, NULL, NULL));
  return NETC_OK;
}

static int start(netc_model *model, const netc_options *options) {
  const char *obstacle = netc_device_obstacle(options->device);
  if (obstacle)
    return netc_fail(model, NETC_ERROR_DEVICE, "%s", obstacle);
  model->device = options->device;
  model->on_host = strcmp(netc_description.target, "cpu") == 0;
  NETC_TRY(vet_settings(model, options));
  NETC_TRY(netc_device_open(&model->run, options, model->message));
  NETC_TRY(place_regions(model, options));
  NETC_TRY(start_state(model, options));
  if (!options->is_lazy)
    NETC_TRY(netc_device_rehearse(&model->run, NETC_PREDICT, !model->frozen));
  if (!options->is_lazy && !model->frozen)
    NETC_TRY(netc_device_rehearse(&model->run, NETC_TRAIN, true));
  return netc_sync(model);
}

int netc_create(netc_model **model, const netc_options *options) {
  const netc_options defaults = {0};
  if (!model)
    return NETC_ERROR_ARGUMENT;
  options = options ? options : &defaults;
  *model = allocate_with_lists();
  int status = *model ? start(*model, options) : NETC_ERROR_MEMORY;
  if (status != NETC_OK) {
    if (options->message)
      snprintf(options->message, NETC_MESSAGE_BYTES, "%s", *model ? (*model)->message : "out of memory");
    netc_destroy(*model);
    *model = NULL;
  }
  return status;
}

void netc_destroy(netc_model *model) {
  if (!model)
    return;
  if (model->run.arena)
    netc_device_wait(&model->run);
  if (model->own_arena)
    netc_device_free(&model->run, model->own_arena);
  if (model->shared && atomic_fetch_sub(&model->shared->users, 1) == 1) {
    if (model->shared->memory)
      netc_device_free(&model->run, model->shared->memory);
    free(model->shared->metadata);
    free(model->shared);
  }
  if (model->run.device)
    netc_device_close(&model->run);
  if (model->run.team) // NCCL waits until the graphs that use it are gone
    model->leave(model->run.team);
  free(model);
}

int netc_freeze(netc_model *model) {
  if (!model)
    return NETC_ERROR_ARGUMENT;
  if (model->prepared_for != NETC_PREDICT)
    NETC_TRY(netc_device_prepare(&model->run, NETC_PREDICT));
  model->prepared_for = NETC_PREDICT;
  NETC_TRY(netc_sync(model));
  model->frozen = true;
  return NETC_OK;
}

int netc_sync(netc_model *model) {
  int32_t fault = 0;
  if (!model)
    return NETC_ERROR_ARGUMENT;
  NETC_TRY(netc_device_wait(&model->run));
  if (netc_description.faults)
    NETC_TRY(netc_read_word(model, NETC_FAULT, &fault));
  if (!fault)
    return NETC_OK;
  NETC_TRY(netc_write_word(model, NETC_FAULT, 0));
  return netc_fail(model, NETC_ERROR_FAULT, "%s", netc_description.faults[fault - 1]);
}
