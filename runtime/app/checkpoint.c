#include "checkpoint.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

// The tensors that follow the model's states.
enum { HISTORY, EPOCH_TOTALS, CHECKSUM, EXTRA_COUNT };

static const char *const extra_names[EXTRA_COUNT] = {"run:history", "run:epoch_totals", "run:checksum"};
static const char run_key[] = "netc.run", choices_key[] = "netc.choices", suffix[] = ".resume";

// The file names the control words that it keeps, so that their order may change.
static const char *const control_names[NETC_CONTROL_COUNT] = {
    [NETC_DRAW] = "draw", [NETC_UPDATES] = "updates", [NETC_LOSS_SCALE] = "loss_scale"};

#define RUN_FORMAT "{s:I, s:I, s:I, s:I, s:I, s:I, s:b, s:I, s:o}"

static char *join(const char *first, const char *second) {
  char *text;
  return asprintf(&text, "%s%s", first, second) < 0 ? NULL : text;
}

char *netc_checkpoint_path(const char *weights_path) {
  return join(weights_path, suffix);
}

// The checksum is the sum of these over all tensors and metadata, whatever their order.
static uint32_t checksum_of(const char *name, const void *bytes, size_t size) {
  return (uint32_t)crc32_z(crc32_z(0, (const Bytef *)name, strlen(name)), bytes, size);
}

static uint32_t checksum_of_metadata(json_t *metadata) {
  uint32_t sum = 0;
  const char *key;
  json_t *value;
  json_object_foreach(metadata, key, value) {
    sum += checksum_of(key, json_string_value(value), json_string_length(value));
  }
  return sum;
}

static void free_tensors(netc_tensor *tensors) {
  for (int at = 0; tensors && at < netc_description.state_count; at++)
    free((void *)tensors[at].name);
  free(tensors);
}

// Lists what the file holds, or returns NULL when out of memory.
static netc_tensor *list_tensors(int64_t point_count) {
  netc_tensor *tensors = calloc((size_t)netc_description.state_count + EXTRA_COUNT, sizeof *tensors);
  if (!tensors)
    return NULL;
  for (int at = 0; at < netc_description.state_count; at++) {
    const netc_state *state = &netc_description.states[at];
    tensors[at] = state->tensor;
    if (!(tensors[at].name = join(state->is_weight ? "" : "optimizer:", state->tensor.name))) {
      free_tensors(tensors);
      return NULL;
    }
  }
  netc_tensor *extras = tensors + netc_description.state_count;
  extras[HISTORY] =
      (netc_tensor){.type = NETC_TYPE_F64, .rank = 2, .shape = {point_count, netc_point_width()}};
  extras[EPOCH_TOTALS] = (netc_tensor){.type = NETC_TYPE_F64, .rank = 2, .shape = {netc_measure_count(), 2}};
  extras[CHECKSUM] = (netc_tensor){.type = NETC_TYPE_I32};
  for (int at = 0; at < EXTRA_COUNT; at++)
    extras[at].name = extra_names[at];
  return tensors;
}

// ---- Saving

typedef struct {
  const netc_session *session;
  const netc_course *course;
  netc_tensor *tensors;
  void *buffer;
  uint32_t checksum;
} Saving;

static bool is_finite(const netc_tensor *tensor, const void *elements) {
  const size_t count = netc_tensor_count(tensor);
  bool has_other = false;
  for (size_t at = 0; tensor->type == NETC_TYPE_F32 && at < count; at++)
    has_other |= !isfinite(((const float *)elements)[at]);
  for (size_t at = 0; tensor->type == NETC_TYPE_F64 && at < count; at++)
    has_other |= !isfinite(((const double *)elements)[at]);
  return !has_other;
}

static bool fetch_state(const Saving *saving, const netc_state *state, netc_problem *problem) {
  netc_model *model = saving->session->model;
  return netc_succeeded(model, netc_read_state(model, state, saving->buffer), problem) &&
         (!state->is_weight || is_finite(&state->tensor, saving->buffer) ||
          NETC_REFUSE(problem, "after step %" PRId64 ", the weight %s is not finite", saving->course->step,
                      state->tensor.name));
}

static const void *supply_tensor(void *context, int index, netc_problem *problem) {
  Saving *saving = context;
  const void *elements = saving->buffer;
  switch (index - netc_description.state_count) {
  case CHECKSUM: return &saving->checksum;
  case HISTORY: elements = saving->course->history; break;
  case EPOCH_TOTALS: elements = saving->course->epoch_totals; break;
  default:
    if (!fetch_state(saving, &netc_description.states[index], problem))
      return NULL;
  }
  const netc_tensor *tensor = &saving->tensors[index];
  saving->checksum += checksum_of(tensor->name, elements, netc_tensor_bytes(tensor));
  return elements;
}

// Returns NULL when out of memory.
static json_t *describe_run(const netc_session *session, const netc_course *course, const int32_t *words) {
  json_t *control = json_object(), *metadata = netc_make_metadata(session);
  for (int word = 0; word < NETC_CONTROL_COUNT; word++)
    if (control_names[word])
      json_object_set_new(control, control_names[word], json_integer(words[word]));
  json_t *run =
      json_pack(RUN_FORMAT, "step", (json_int_t)course->step, "steps", (json_int_t)course->steps, "rows",
                (json_int_t)course->order.rows, "epoch_rows", (json_int_t)course->order.epoch_rows, "batch",
                (json_int_t)netc_step_rows(), "seed", (json_int_t)course->order.seed, "shuffled",
                (int)course->order.shuffled, "data", (json_int_t)course->fingerprint, "control", control);
  char *text = json_dumps(run, JSON_COMPACT);
  const char *choices = netc_choices(session->model);
  const bool is_whole = json_object_set_new(metadata, run_key, json_string(text)) == 0 &&
                        (!choices || json_object_set_new(metadata, choices_key, json_string(choices)) == 0);
  free(text);
  json_decref(run);
  if (!is_whole)
    json_decref(metadata);
  return is_whole ? metadata : NULL;
}

bool netc_save_checkpoint(const netc_session *session, const netc_course *course) {
  int32_t words[NETC_CONTROL_COUNT];
  if (!netc_succeeded(session->model, netc_read_control(session->model, words), session->problem))
    return false;
  char *path = netc_checkpoint_path(session->arguments->save);
  json_t *metadata = describe_run(session, course, words);
  Saving saving = {session, course, list_tensors(course->point_count), netc_allocate_state_buffer(),
                   checksum_of_metadata(metadata)};
  const bool is_saved =
      path && metadata && saving.tensors && saving.buffer
          ? netc_write_safetensors(path, saving.tensors, netc_description.state_count + EXTRA_COUNT, metadata,
                                   supply_tensor, &saving, session->problem)
          : NETC_REFUSE(session->problem, "out of memory writing a checkpoint");
  free(saving.buffer);
  free_tensors(saving.tensors);
  json_decref(metadata);
  free(path);
  return is_saved && netc_save_session_weights(session, session->arguments->save);
}

// ---- Resuming

static bool check_sum(const netc_safetensors *file, netc_problem *problem) {
  uint32_t found = checksum_of_metadata(file->metadata), stated = 0;
  const char *name;
  json_t *member;
  json_object_foreach(file->tensors, name, member) {
    netc_array array;
    if (!netc_find_array(file, name, &array, problem))
      return false;
    const size_t bytes = (size_t)(netc_count(array.rank, array.shape) * array.element.width);
    if (strcmp(name, extra_names[CHECKSUM]) == 0 && bytes == sizeof stated)
      memcpy(&stated, array.bytes, bytes);
    else
      found += checksum_of(name, array.bytes, bytes);
  }
  return found == stated || NETC_REFUSE(problem, "%s is damaged: its checksum is wrong", file->path);
}

bool netc_open_checkpoint(netc_session *session) {
  const char *weights = session->arguments->resume;
  const char *path = session->checkpoint_path = netc_checkpoint_path(weights);
  if (!path)
    return NETC_REFUSE(session->problem, "out of memory");
  if (access(path, F_OK) != 0 && netc_has_extension(weights, suffix))
    return NETC_REFUSE(session->problem, "--resume takes the name that --save had, without %s", suffix);
  if (access(path, F_OK) != 0)
    return NETC_REFUSE(session->problem, "there is no checkpoint %s; %s", path,
                       access(weights, F_OK) == 0 ? "--weights starts a new run from the weights alone"
                                                  : "leave --resume out to start the run");
  return netc_open_safetensors(&session->weights, path, session->problem) &&
         netc_check_format(&session->weights, session->problem) &&
         check_sum(&session->weights, session->problem);
}

const char *netc_saved_choices(const netc_session *session) {
  return json_string_value(json_object_get(session->weights.metadata, choices_key));
}

static bool restore_control(const netc_session *session, json_t *control) {
  int32_t words[NETC_CONTROL_COUNT];
  if (!netc_succeeded(session->model, netc_read_control(session->model, words), session->problem))
    return false;
  for (int word = 0; word < NETC_CONTROL_COUNT; word++)
    if (control_names[word])
      words[word] = (int32_t)json_integer_value(json_object_get(control, control_names[word]));
  return netc_succeeded(session->model, netc_write_control(session->model, words), session->problem);
}

static bool restore_run(const netc_session *session, json_t *run, netc_course *course) {
  const char *path = session->weights.path;
  json_int_t step, steps, rows, epoch_rows, batch, seed, fingerprint;
  int shuffled;
  json_t *control;
  if (json_unpack(run, RUN_FORMAT, "step", &step, "steps", &steps, "rows", &rows, "epoch_rows", &epoch_rows,
                  "batch", &batch, "seed", &seed, "shuffled", &shuffled, "data", &fingerprint, "control",
                  &control) != 0 ||
      step < 1 || steps < step || steps > INT32_MAX)
    return NETC_REFUSE(session->problem, "%s is not a checkpoint", path);
  if (batch != netc_step_rows())
    return NETC_REFUSE(session->problem,
                       "%s is from a run with %lld rows a step, and this one has %" PRId64
                       "; --weights starts a new run from its weights",
                       path, batch, netc_step_rows());
  course->order.rows = rows;
  course->order.epoch_rows = epoch_rows;
  course->order.seed = (uint64_t)seed;
  course->order.shuffled = shuffled;
  course->fingerprint = fingerprint;
  course->step = step;
  course->steps = steps;
  return restore_control(session, control);
}

static bool restore_tensors(const netc_session *session, const netc_tensor *tensors, void *buffer,
                            netc_course *course) {
  const netc_safetensors *file = &session->weights;
  const netc_tensor *extras = tensors + netc_description.state_count;
  netc_problem *problem = session->problem;
  bool fits = json_object_size(file->tensors) == (size_t)netc_description.state_count + EXTRA_COUNT;
  for (int at = 0; fits && at < netc_description.state_count; at++) {
    fits = netc_read_weight(file, &tensors[at], buffer, problem);
    if (fits &&
        !netc_succeeded(session->model,
                        netc_write_state(session->model, &netc_description.states[at], buffer), problem))
      return false;
  }
  return (fits && netc_read_weight(file, &extras[HISTORY], course->history, problem) &&
          netc_read_weight(file, &extras[EPOCH_TOTALS], course->epoch_totals, problem)) ||
         NETC_REFUSE(problem, "%s is from a net with other weights, optimizer or metrics than %s has",
                     file->path, netc_description.name);
}

bool netc_restore_checkpoint(const netc_session *session, netc_course *course) {
  const netc_safetensors *file = &session->weights;
  json_t *run = json_loads(json_string_value(json_object_get(file->metadata, run_key)), 0, NULL);
  netc_array history;
  const bool has_run = restore_run(session, run, course) &&
                       netc_find_array(file, extra_names[HISTORY], &history, session->problem);
  json_decref(run);
  if (!has_run)
    return false;
  const int64_t points = netc_count(history.rank, history.shape) / netc_point_width();
  netc_tensor *tensors = list_tensors(points);
  void *buffer = netc_allocate_state_buffer();
  const bool is_restored = tensors && buffer && netc_add_points(course, points)
                               ? restore_tensors(session, tensors, buffer, course)
                               : NETC_REFUSE(session->problem, "out of memory reading %s", file->path);
  free(buffer);
  free_tensors(tensors);
  return is_restored;
}
