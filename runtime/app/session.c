#include "session.h"

#include <stdlib.h>

#include "agreement.h"
#include "checkpoint.h"
#include "console.h"

enum { MOST_NAMES_LISTED = 8 };

static bool check_program(const netc_session *session) {
  static const char *const needs[NETC_PROGRAM_COUNT] = {
      [NETC_PREDICT] = "an output",
      [NETC_INIT] = "a build that does not have both --weights and --inference",
      [NETC_EVALUATE] = "a loss or a metric, and a build without --inference",
      [NETC_GRADIENTS] = "a loss, and a build without --inference",
      [NETC_TRAIN] = "a loss, an optimizer, and a build without --inference",
  };
  const netc_program_kind kind = session->arguments->kind;
  const netc_program *program = &netc_description.programs[kind];
  return (kind == NETC_INIT && (program->execute || !netc_has_baked_weights())) ||
         (program->execute && program->result_count) ||
         NETC_REFUSE(session->problem, "the net %s cannot do this: it needs %s", netc_description.name,
                     needs[kind]);
}

static bool open_weights(netc_session *session) {
  const netc_arguments *arguments = session->arguments;
  if (arguments->resume)
    return netc_open_checkpoint(session);
  return !arguments->weights ||
         (netc_open_safetensors(&session->weights, arguments->weights, session->problem) &&
          netc_check_format(&session->weights, session->problem));
}

static bool are_class_lists(json_t *classes) {
  const char *input;
  json_t *list;
  json_object_foreach(classes, input, list) {
    for (size_t at = 0; at == 0 || at < json_array_size(list); at++)
      if (!json_is_string(json_array_get(list, at)))
        return false;
  }
  return json_is_object(classes);
}

// The list of --classes is for the first input that has a class for each row, or else the last int input.
static bool read_given_classes(netc_session *session) {
  const char *name = "";
  for (int slot = 0; slot < netc_description.input_count; slot++) {
    const netc_tensor *input = &netc_description.inputs[slot];
    name = input->type == NETC_TYPE_I32 ? input->name : name;
    if (netc_takes_labels(input))
      break;
  }
  json_t *list = netc_read_class_names(session->arguments->classes, session->problem);
  return list && ((session->classes = json_pack("{s:o}", name, list)) ||
                  NETC_REFUSE(session->problem, "out of memory"));
}

// Fine-tuning numbers its classes anew.
static bool read_classes(netc_session *session) {
  const netc_arguments *arguments = session->arguments;
  if (arguments->classes)
    return read_given_classes(session);
  json_t *metadata = session->weights.path ? json_incref(session->weights.metadata)
                     : netc_baked.metadata ? json_loads(netc_baked.metadata, 0, NULL)
                                           : NULL;
  const char *text = json_string_value(json_object_get(metadata, NETC_CLASSES_KEY));
  const bool keeps = text && (arguments->resume || !arguments->fresh.count);
  session->classes = keeps ? json_loads(text, 0, NULL) : json_object();
  json_decref(metadata);
  return are_class_lists(session->classes) ||
         NETC_REFUSE(session->problem, "the class names in %s are damaged",
                     session->weights.path ? session->weights.path : "the baked weights");
}

typedef struct {
  netc_session *session;
  bool is_open;
  netc_problem problem;
} DataOpening;

static void *open_data(void *context) {
  DataOpening *opening = context;
  netc_session *session = opening->session;
  const netc_arguments *arguments = session->arguments;
  opening->is_open = netc_open_dataset(&session->data, arguments->data, arguments->kind, session->classes,
                                       arguments->hints, &opening->problem);
  if (opening->is_open && arguments->validation.count)
    opening->is_open = netc_open_dataset(&session->validation, arguments->validation, NETC_EVALUATE,
                                         session->classes, arguments->hints, &opening->problem) ||
                       NETC_REFUSE(&opening->problem, "in --val, %s", opening->problem.text);
  return NULL;
}

static int64_t given_or(int64_t value, int64_t otherwise) {
  return value == NETC_NOT_GIVEN ? otherwise : value;
}

static void show_tuning(void *context, int done, int total) {
  (void)context;
  if (done == total)
    netc_clear_status();
  else if (netc_has_status_line())
    netc_show_status("choosing kernels for this GPU, once: %d of %d", done, total);
  else if (done == 0)
    netc_tell("note", "choosing %d kernels for this GPU, once", total);
}

static bool create_model(netc_session *session) {
  const netc_arguments *arguments = session->arguments;
  netc_options options = {.device = (int)given_or(arguments->device, netc_self.device),
                          .seed = (uint64_t)given_or(arguments->seed, 0),
                          .threads = (int)given_or(arguments->threads, netc_self.threads),
                          .message = session->problem->text,
                          .is_lazy = true,
                          .on_tuning = show_tuning,
                          .choices = arguments->resume ? netc_saved_choices(session) : NULL};
  char *agreed = NULL;
  if (arguments->kind == NETC_TRAIN && !arguments->resume &&
      !netc_agree_on_choices(&options, &agreed, session->problem))
    return false;
  options.choices = agreed ? agreed : options.choices;
  const bool is_created = netc_create(&session->model, &options) == NETC_OK;
  free(agreed);
  return is_created;
}

// Starting a GPU and unpacking files each take a good part of a second, so they run side by side.
static bool create_model_and_open_data(netc_session *session) {
  DataOpening opening = {.session = session};
  pthread_t thread;
  const bool is_apart = pthread_create(&thread, NULL, open_data, &opening) == 0;
  const bool is_created = create_model(session);
  if (is_apart)
    pthread_join(thread, NULL);
  else
    open_data(&opening);
  return opening.is_open ? is_created : NETC_REFUSE(session->problem, "%s", opening.problem.text);
}

static bool has_prefix(const char *name, const char *prefix) {
  size_t length = strlen(prefix);
  length -= length && prefix[length - 1] == '.';
  return strncmp(name, prefix, length) == 0 && (!name[length] || name[length] == '.');
}

static bool is_fresh(const netc_session *session, const char *name) {
  for (int at = 0; at < session->arguments->fresh.count; at++)
    if (has_prefix(name, session->arguments->fresh.items[at]))
      return true;
  return false;
}

static bool check_prefixes(const netc_session *session) {
  const netc_net *net = &netc_description;
  for (int at = 0; at < session->arguments->fresh.count; at++) {
    const char *prefix = session->arguments->fresh.items[at], *last = "none";
    bool matches = false;
    for (int slot = 0; slot < net->state_count && net->states[slot].is_weight; slot++)
      matches |= has_prefix(last = net->states[slot].tensor.name, prefix);
    if (!matches)
      return NETC_REFUSE(session->problem, "--fresh %s matches no weight; the net's last is %s", prefix,
                         last);
  }
  return true;
}

// Takes the net's own weights out of the file's header, to be left with the others.
static void tell_unused(const netc_session *session) {
  json_t *tensors = session->weights.tensors, *member;
  for (int at = 0; at < netc_description.state_count && netc_description.states[at].is_weight; at++)
    json_object_del(tensors, netc_description.states[at].tensor.name);
  netc_problem list = {""};
  const char *name;
  int count = 0;
  json_object_foreach(tensors, name, member) {
    if (!netc_has_extension(name, "num_batches_tracked") && !is_fresh(session, name) &&
        count++ < MOST_NAMES_LISTED)
      netc_describe(&list, "%s%s%s", list.text, count > 1 ? ", " : "", name);
  }
  if (count > MOST_NAMES_LISTED)
    netc_describe(&list, "%s and %d more", list.text, count - MOST_NAMES_LISTED);
  if (count)
    netc_tell("note", "%s has weights that the net does not use: %s", session->weights.path, list.text);
}

static bool load_weights(const netc_session *session) {
  bool *wanted = calloc((size_t)netc_description.state_count + 1, sizeof *wanted);
  if (!wanted)
    return NETC_REFUSE(session->problem, "out of memory");
  for (int at = 0; at < netc_description.state_count; at++)
    wanted[at] =
        netc_description.states[at].is_weight && !is_fresh(session, netc_description.states[at].tensor.name);
  const bool loaded = netc_load_weights(session->model, &session->weights, wanted, session->problem);
  free(wanted);
  if (loaded)
    tell_unused(session);
  else if (session->arguments->command == NETC_COMMAND_TRAIN)
    netc_describe(session->problem, "%s; --fresh LAYER starts a layer anew", session->problem->text);
  return loaded;
}

// Replaces baked weights with fresh ones.
static bool draw_weights(const netc_session *session) {
  return !netc_has_baked_weights() || !netc_description.programs[NETC_INIT].execute ||
         netc_succeeded(session->model,
                        netc_run_batch(session->model, NETC_INIT, netc_description.batch, NULL, NULL),
                        session->problem);
}

static bool restore_baked_weights(const netc_session *session) {
  netc_run *run = netc_run_of(session->model);
  int status = NETC_OK;
  for (int at = 0; status == NETC_OK && at < netc_description.state_count; at++) {
    const netc_state *state = &netc_description.states[at];
    if (state->is_weight && !is_fresh(session, state->tensor.name))
      status = netc_device_copy(run, run->weights + state->offset, netc_baked.weights + state->offset,
                                netc_tensor_bytes(&state->tensor));
  }
  return netc_succeeded(session->model, status, session->problem);
}

static bool set_weights(const netc_session *session) {
  const netc_arguments *arguments = session->arguments;
  if (arguments->resume)
    return true;
  if (arguments->fresh.count && !(check_prefixes(session) && draw_weights(session)))
    return false;
  return arguments->weights ? load_weights(session)
                            : !arguments->fresh.count || restore_baked_weights(session);
}

bool netc_open_session(netc_session *session, const netc_arguments *arguments, netc_problem *problem) {
  const bool has_data = arguments->command != NETC_COMMAND_INIT && arguments->command != NETC_COMMAND_BENCH;
  *session = (netc_session){.arguments = arguments, .problem = problem};
  if (!check_program(session) || (netc_is_first() && !netc_check_outputs(session)) ||
      !open_weights(session) || !read_classes(session))
    return false;
  const size_t known_lists = json_object_size(session->classes);
  if (!(has_data ? create_model_and_open_data : create_model)(session))
    return false;
  if (arguments->command == NETC_COMMAND_EVAL && json_object_size(session->classes) > known_lists)
    netc_tell("note",
              "the weights name no classes, so this data's own are numbered in order; --classes gives all");
  netc_tell_omissions(&session->data);
  netc_tell_omissions(&session->validation);
  return set_weights(session) && (!netc_is_shared(arguments) || netc_agree_on_inputs(session));
}

void netc_close_session(netc_session *session) {
  netc_destroy(session->model);
  netc_close_dataset(&session->data);
  netc_close_dataset(&session->validation);
  netc_close_safetensors(&session->weights);
  json_decref(session->classes);
  free(session->checkpoint_path);
}

json_t *netc_make_metadata(const netc_session *session) {
  json_t *metadata = netc_new_metadata();
  if (!json_object_size(session->classes))
    return metadata;
  char *text = json_dumps(session->classes, JSON_COMPACT | JSON_SORT_KEYS);
  const bool is_whole = json_object_set_new(metadata, NETC_CLASSES_KEY, json_string(text)) == 0;
  free(text);
  if (!is_whole)
    json_decref(metadata);
  return is_whole ? metadata : NULL;
}

bool netc_save_session_weights(const netc_session *session, const char *path) {
  json_t *metadata = netc_make_metadata(session);
  const bool saved = netc_save_weights(session->model, path, metadata, session->problem);
  json_decref(metadata);
  return saved;
}

bool netc_command_init(netc_session *session) {
  json_object_clear(session->classes);
  return draw_weights(session) && netc_save_session_weights(session, session->arguments->output);
}
