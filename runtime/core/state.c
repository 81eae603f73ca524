// The host's access to what a model keeps: weights, the optimizer's states and the control words.
#include <stdlib.h>

#include "fingerprint.h"
#include "model_parts.h"
#include "tensor.h"

static int32_t *control_words(const netc_model *model) {
  return (int32_t *)(void *)model->run.arena;
}

int netc_read_word(netc_model *model, netc_control word, int32_t *value) {
  return netc_device_copy(&model->run, value, control_words(model) + word, sizeof *value);
}

int netc_write_word(netc_model *model, netc_control word, int32_t value) {
  return netc_device_copy(&model->run, control_words(model) + word, &value, sizeof value);
}

int netc_read_control(netc_model *model, int32_t words[NETC_CONTROL_COUNT]) {
  return netc_device_copy(&model->run, words, control_words(model), NETC_CONTROL_COUNT * sizeof *words);
}

int netc_write_control(netc_model *model, const int32_t words[NETC_CONTROL_COUNT]) {
  model->rows = words[NETC_ROWS];
  model->has_loss_scale = words[NETC_STEP] > 0;
  return netc_device_copy(&model->run, control_words(model), words, NETC_CONTROL_COUNT * sizeof *words);
}

// Copies a state between the model and row-major elements on the host, in either direction.
static int copy_state(netc_model *model, const netc_state *state, netc_direction direction, void *to,
                      const void *from) {
  const size_t bytes = netc_tensor_bytes(&state->tensor);
  if (netc_is_row_major(state))
    return netc_device_copy(&model->run, to, from, bytes);
  if (model->on_host) {
    netc_reorder(state, direction, to, from);
    return NETC_OK;
  }
  void *strided = malloc(bytes);
  if (!strided)
    return netc_fail(model, NETC_ERROR_MEMORY, "out of memory for a copy of %s", state->tensor.name);
  int status;
  if (direction == NETC_TO_STRIDES) {
    netc_reorder(state, direction, strided, from);
    status = netc_device_copy(&model->run, to, strided, bytes);
  } else {
    status = netc_device_copy(&model->run, strided, from, bytes);
    if (status == NETC_OK)
      netc_reorder(state, direction, to, strided);
  }
  free(strided);
  return status;
}

static char *place_of(const netc_model *model, const netc_state *state) {
  return (state->is_weight ? model->run.weights : model->run.arena) + state->offset;
}

int netc_read_state(netc_model *model, const netc_state *state, void *elements) {
  return copy_state(model, state, NETC_TO_ROW_MAJOR, elements, place_of(model, state));
}

int netc_write_state(netc_model *model, const netc_state *state, const void *elements) {
  if (state->is_weight && model->frozen)
    return netc_fail(model, NETC_ERROR_ARGUMENT, "the model is frozen, so %s cannot change",
                     state->tensor.name);
  if (state->is_weight)
    model->prepared_for = NETC_PROGRAM_COUNT;
  return copy_state(model, state, NETC_TO_STRIDES, place_of(model, state), elements);
}

int netc_fingerprint_states(netc_model *model, uint64_t *so_far) {
  int status = NETC_OK;
  for (int slot = 0; slot < netc_description.state_count && status == NETC_OK; slot++) {
    const netc_state *state = &netc_description.states[slot];
    const size_t bytes = netc_tensor_bytes(&state->tensor);
    void *elements = malloc(bytes);
    if (!elements)
      return netc_fail(model, NETC_ERROR_MEMORY, "out of memory for a copy of %s", state->tensor.name);
    status = netc_device_copy(&model->run, elements, place_of(model, state), bytes);
    *so_far = status == NETC_OK ? netc_fingerprint(*so_far, elements, bytes) : 0;
    free(elements);
  }
  return status;
}

// Returns NULL, with a message, unless the arguments of netc_get_weight or netc_set_weight fit a weight.
static const netc_state *find_weight(netc_model *model, const char *name, const void *values, size_t count) {
  if (!model)
    return NULL;
  if (!name || !values) {
    netc_fail(model, NETC_ERROR_ARGUMENT, "a weight's name or values are NULL");
    return NULL;
  }
  for (int slot = 0; slot < netc_description.state_count; slot++) {
    const netc_state *state = &netc_description.states[slot];
    if (!state->is_weight || strcmp(state->tensor.name, name) != 0)
      continue;
    if (count == netc_tensor_count(&state->tensor))
      return state;
    netc_fail(model, NETC_ERROR_ARGUMENT, "%s has %zu elements, not %zu", name,
              netc_tensor_count(&state->tensor), count);
    return NULL;
  }
  netc_fail(model, NETC_ERROR_ARGUMENT, "the net has no weight named '%s'", name);
  return NULL;
}

int netc_get_weight(netc_model *model, const char *name, void *values, size_t count) {
  const netc_state *weight = find_weight(model, name, values, count);
  if (!weight)
    return NETC_ERROR_ARGUMENT;
  NETC_TRY(netc_sync(model));
  return netc_read_state(model, weight, values);
}

int netc_set_weight(netc_model *model, const char *name, const void *values, size_t count) {
  const netc_state *weight = find_weight(model, name, values, count);
  return weight ? netc_write_state(model, weight, values) : NETC_ERROR_ARGUMENT;
}
