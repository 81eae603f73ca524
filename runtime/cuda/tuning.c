#include "tuning.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../core/tensor.h"
#include "contest.h"
#include "records.h"
#include "workspace.h"

// A distinct problem, and the engine chosen for it.
typedef struct Choice {
  struct Choice *next;
  netc_call call; // the first one met
  int alignment;
  netc_engine engine;
} Choice;

typedef struct netc_tuner {
  Choice *choices;
  char *records; // those given in the options, then those of this model
  char card[NETC_KEY_BYTES / 4];
} Tuner;

int netc_call_alignment(const netc_call *call) {
  uintptr_t bits = 16;
  for (int i = 0; i < NETC_MAX_TENSORS; i++)
    bits |= (uintptr_t)call->tensors[i];
  return (int)(bits & -bits);
}

static bool serves(const Choice *choice, const netc_call *call, int alignment) {
  const netc_call *known = &choice->call;
  return known->terms == call->terms && choice->alignment == alignment && known->families == call->families &&
         known->workspace_bytes == call->workspace_bytes && strcmp(known->operation, call->operation) == 0 &&
         memcmp(known->problem, call->problem, (size_t)call->size_count * sizeof(int64_t)) == 0;
}

void netc_cuda_call(netc_run *run, const netc_call *call) {
  netc_device *device = run->device;
  if (device->status)
    return;
  int alignment = netc_call_alignment(call);
  Choice **link = &device->tuner->choices;
  while (*link && !serves(*link, call, alignment))
    link = &(*link)->next;
  if (device->planning) {
    if (!*link && (*link = netc_cuda_resize(run, NULL, sizeof(Choice))))
      **link = (Choice){.call = *call, .alignment = alignment};
  } else if (*link && (*link)->engine.family) {
    const netc_engine *engine = &(*link)->engine;
    engine->family->launch(run, call, &engine->recipe, engine->built);
  } else {
    netc_cuda_fail(run, NETC_ERROR_DEVICE, "no engine serves a %s", call->operation);
  }
}

#define APPEND(key, ...) snprintf((key) + strlen(key), NETC_KEY_BYTES - strlen(key), __VA_ARGS__)

// All that a choice depends on.
static void describe(netc_run *run, const Choice *choice, char key[NETC_KEY_BYTES]) {
  Tuner *tuner = run->device->tuner;
  struct cudaDeviceProp card;
  if (!tuner->card[0] &&
      netc_cuda_check(run, cudaGetDeviceProperties(&card, run->device->ordinal), "query the GPU"))
    snprintf(tuner->card, sizeof tuner->card, "%.200s (%d)", card.name, card.multiProcessorCount);
  const netc_call *call = &choice->call;
  snprintf(key, NETC_KEY_BYTES, "%s %s", call->operation, netc_description.precision);
  for (int i = 0; i < call->size_count; i++)
    APPEND(key, " %" PRId64, ((const int64_t *)call->problem)[i]);
  APPEND(key, ", aligned %d, workspace %zu, %s, %s", choice->alignment, call->workspace_bytes, tuner->card,
         netc_description.arch);
  for (const netc_family *const *family = call->families; *family; family++)
    APPEND(key, ", %s %zu", (*family)->name, (*family)->version ? (*family)->version() : 0);
}

static void remember(netc_run *run, const char *lines) {
  Tuner *tuner = run->device->tuner;
  size_t length = tuner->records ? strlen(tuner->records) : 0, added = strlen(lines) + 1;
  char *records = netc_cuda_resize(run, tuner->records, length + added);
  if (records)
    tuner->records = (char *)memcpy(records + length, lines, added) - length;
}

static void remember_record(netc_run *run, const char *key, const netc_record *record) {
  char line[NETC_RECORD_BYTES];
  netc_record_print(line, key, record);
  remember(run, line);
}

static bool follow(netc_run *run, Choice *choice, const netc_record *record) {
  for (const netc_family *const *family = choice->call.families; *family; family++)
    if (strcmp((*family)->name, record->family) == 0) {
      choice->engine = (netc_engine){.family = *family, .recipe = record->recipe};
      return netc_engine_try(run, &choice->call, &choice->engine);
    }
  return false;
}

static bool recall(netc_run *run, Choice *choice, const char *key) {
  netc_record record;
  if (netc_record_find(run->device->tuner->records, key, &record) && follow(run, choice, &record))
    return true;
  if (!netc_record_load(key, &record) || !follow(run, choice, &record))
    return false;
  remember_record(run, key, &record);
  return true;
}

static void choose_without_timing(netc_run *run, Choice *choice) {
  const char *wish = getenv("NETC_ENGINES");
  if (wish && *wish)
    choice->engine = netc_first_engine(run, &choice->call, wish);
  if (!choice->engine.family && (choice->call.terms < NETC_TINY_TERMS || (wish && *wish)))
    choice->engine = netc_first_engine(run, &choice->call, NULL);
  if (choice->engine.family)
    return;
  char key[NETC_KEY_BYTES];
  describe(run, choice, key);
  recall(run, choice, key);
}

static void choose_by_timing(netc_run *run, Choice *choice) {
  char key[NETC_KEY_BYTES];
  describe(run, choice, key);
  netc_engine fastest = netc_fastest_engine(run, &choice->call);
  // Processes that tune side by side all keep the choice of the first to finish.
  if (!fastest.family || run->device->status || recall(run, choice, key)) {
    netc_engine_destroy(&fastest);
    return;
  }
  choice->engine = fastest;
  netc_record record = {.recipe = fastest.recipe};
  snprintf(record.family, sizeof record.family, "%s", fastest.family->name);
  netc_record_store(key, &record);
  remember_record(run, key, &record);
}

static void choose_engines(netc_run *run) {
  netc_device *device = run->device;
  int done = 0, total = 0;
  for (Choice *choice = device->tuner->choices; choice && !device->status; choice = choice->next)
    if (!choice->engine.family) {
      choose_without_timing(run, choice);
      total += !choice->engine.family;
    }
  for (Choice *choice = device->tuner->choices; choice && !device->status; choice = choice->next)
    if (!choice->engine.family) {
      if (device->options.on_tuning)
        device->options.on_tuning(device->options.context, done++, total);
      choose_by_timing(run, choice);
    }
  if (done)
    device->options.on_tuning(device->options.context, total, total);
}

// The bytes of an input that the model has put in the arena, or 0.
static size_t staged_bytes(const netc_run *run, const netc_program *program, int slot) {
  const netc_port *port = &program->inputs[slot];
  if (!port->used || (uintptr_t)run->inputs[slot] - (uintptr_t)run->arena >= netc_description.arena_bytes)
    return 0;
  return netc_tensor_bytes(port->tensor);
}

static void move_staged_inputs(netc_run *run, const netc_program *program, char *host, bool back) {
  for (int slot = 0; slot < netc_description.input_count; slot++) {
    size_t bytes = staged_bytes(run, program, slot);
    void *staged = (void *)run->inputs[slot];
    if (bytes)
      netc_cuda_copy(run, back ? staged : host, back ? host : staged, bytes);
    host += bytes;
  }
}

static bool lacks_engines(const Tuner *tuner) {
  const Choice *choice = tuner->choices;
  while (choice && choice->engine.family)
    choice = choice->next;
  return choice;
}

void netc_cuda_plan(netc_run *run, const netc_program *program, void (*body)(netc_run *run)) {
  netc_device *device = run->device;
  device->planning = true;
  body(run);
  device->planning = false;
  if (!lacks_engines(device->tuner) ||
      !netc_cuda_check(run, cudaStreamSynchronize(device->stream), "finish the GPU's work"))
    return;
  size_t bytes = 1;
  for (int slot = 0; slot < netc_description.input_count; slot++)
    bytes += staged_bytes(run, program, slot);
  char *saved = netc_cuda_resize(run, NULL, bytes);
  if (!saved)
    return;
  move_staged_inputs(run, program, saved, false);
  choose_engines(run);
  move_staged_inputs(run, program, saved, true);
  free(saved);
}

const char *netc_device_choices(netc_run *run) {
  return run->device->tuner->records;
}

void netc_tuner_open(netc_run *run) {
  netc_device *device = run->device;
  for (int i = 0; i < NETC_STOPWATCH_EVENTS; i++)
    netc_cuda_check(run, cudaEventCreate(&device->stopwatch[i]), "make an event");
  device->tuner = netc_cuda_resize(run, NULL, sizeof(Tuner));
  if (device->tuner)
    remember(run, device->options.choices ? device->options.choices : "");
}

void netc_tuner_close(netc_run *run) {
  netc_device *device = run->device;
  for (int i = 0; i < NETC_STOPWATCH_EVENTS; i++)
    if (device->stopwatch[i])
      cudaEventDestroy(device->stopwatch[i]);
  if (!device->tuner)
    return;
  for (Choice *choice = device->tuner->choices, *next; choice; choice = next) {
    next = choice->next;
    netc_engine_destroy(&choice->engine);
    free(choice);
  }
  free(device->tuner->records);
  free(device->tuner);
}
