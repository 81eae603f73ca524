#include "weights.h"

#include <stdlib.h>

typedef struct {
  netc_model *model;
  void *buffer;
} Reading;

void *netc_allocate_state_buffer(void) {
  size_t largest = 1;
  for (int at = 0; at < netc_description.state_count; at++) {
    size_t bytes = netc_tensor_bytes(&netc_description.states[at].tensor);
    largest = bytes > largest ? bytes : largest;
  }
  return malloc(largest);
}

// With a NULL model, only finds out whether the weights can be read.
static bool copy_weights(netc_model *model, const netc_safetensors *file, const bool *wanted, void *buffer,
                         netc_problem *problem) {
  for (int at = 0; at < netc_description.state_count; at++) {
    const netc_state *state = &netc_description.states[at];
    if (!(wanted ? wanted[at] : state->is_weight))
      continue;
    if (!netc_read_weight(file, &state->tensor, buffer, problem))
      return false;
    if (model && netc_write_state(model, state, buffer) != NETC_OK)
      return NETC_REFUSE(problem, "%s", netc_error(model));
  }
  return true;
}

bool netc_load_weights(netc_model *model, const netc_safetensors *file, const bool *wanted,
                       netc_problem *problem) {
  void *buffer = netc_allocate_state_buffer();
  if (!buffer)
    return NETC_REFUSE(problem, "out of memory reading %s", file->path);
  bool loaded =
      copy_weights(NULL, file, wanted, buffer, problem) && copy_weights(model, file, wanted, buffer, problem);
  free(buffer);
  return loaded;
}

static const void *supply_weight(void *context, int index, netc_problem *problem) {
  Reading *reading = context;
  if (netc_read_state(reading->model, &netc_description.states[index], reading->buffer) == NETC_OK)
    return reading->buffer;
  netc_describe(problem, "%s", netc_error(reading->model));
  return NULL;
}

bool netc_save_weights(netc_model *model, const char *path, json_t *metadata, netc_problem *problem) {
  netc_tensor *tensors = calloc((size_t)netc_description.state_count + 1, sizeof *tensors);
  Reading reading = {model, netc_allocate_state_buffer()};
  int count = 0;
  for (; tensors && count < netc_description.state_count && netc_description.states[count].is_weight; count++)
    tensors[count] = netc_description.states[count].tensor;
  bool saved = metadata && tensors && reading.buffer
                   ? netc_write_safetensors(path, tensors, count, metadata, supply_weight, &reading, problem)
                   : NETC_REFUSE(problem, "out of memory writing %s", path);
  free(tensors);
  free(reading.buffer);
  return saved;
}

static bool load_with_metadata(netc_model *model, const netc_safetensors *file, netc_problem *problem) {
  const size_t bytes = json_dumpb(file->metadata, NULL, 0, JSON_COMPACT);
  char *text = calloc(bytes + 1, 1);
  const bool loaded = text && bytes && json_dumpb(file->metadata, text, bytes, JSON_COMPACT) == bytes
                          ? netc_load_weights(model, file, NULL, problem)
                          : NETC_REFUSE(problem, "out of memory reading %s", file->path);
  if (loaded)
    netc_keep_metadata(model, text);
  else
    free(text);
  return loaded;
}

// New metadata, with the class names that came with the weights. NULL when out of memory.
static json_t *inherited_metadata(const netc_model *model) {
  const char *text = netc_metadata_of(model);
  json_t *metadata = netc_new_metadata(), *earlier = json_loads(text ? text : "{}", 0, NULL);
  json_t *classes = json_object_get(earlier, NETC_CLASSES_KEY);
  const bool is_whole = earlier && (!classes || json_object_set(metadata, NETC_CLASSES_KEY, classes) == 0);
  json_decref(earlier);
  if (!is_whole)
    json_decref(metadata);
  return is_whole ? metadata : NULL;
}

int netc_load(netc_model *model, const char *path) {
  if (!model || !path)
    return model ? netc_fail(model, NETC_ERROR_ARGUMENT, "the path is NULL") : NETC_ERROR_ARGUMENT;
  netc_safetensors file;
  netc_problem problem;
  bool loaded = netc_open_safetensors(&file, path, &problem) && netc_check_format(&file, &problem) &&
                load_with_metadata(model, &file, &problem);
  netc_close_safetensors(&file);
  return loaded ? NETC_OK : netc_fail(model, NETC_ERROR_FILE, "%s", problem.text);
}

int netc_save(netc_model *model, const char *path) {
  if (!model || !path)
    return model ? netc_fail(model, NETC_ERROR_ARGUMENT, "the path is NULL") : NETC_ERROR_ARGUMENT;
  int status = netc_sync(model);
  if (status != NETC_OK)
    return status;
  netc_problem problem;
  json_t *metadata = inherited_metadata(model);
  bool saved = netc_save_weights(model, path, metadata, &problem);
  json_decref(metadata);
  return saved ? NETC_OK : netc_fail(model, NETC_ERROR_FILE, "%s", problem.text);
}
