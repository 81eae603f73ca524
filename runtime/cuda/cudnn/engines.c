#include <stdlib.h>
#include <string.h>

#include "backend.h"

enum {
  LISTED = 48,     // configurations read from each of cuDNN's heuristics
  CANDIDATES = 10, // of those, how many are proposed
  MOST_KNOBS = NETC_RECIPE_WORDS / 2 - 1,
  MOST_NOTES = 32
};

typedef struct {
  netc_cudnn_builder builder;
  cudnnBackendDescriptor_t plan;
} Engine;

// Returns how many values it got.
static int get(netc_cudnn_builder *builder, cudnnBackendDescriptor_t descriptor,
               cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, int capacity,
               void *values) {
  int64_t count = 0;
  builder->is_refused =
      builder->is_refused || cudnnBackendGetAttribute(descriptor, name, type, capacity, &count, values);
  return builder->is_refused ? 0 : count < capacity ? (int)count : capacity;
}

static int get_descriptors(netc_cudnn_builder *builder, cudnnBackendDescriptor_t owner,
                           cudnnBackendAttributeName_t name, cudnnBackendDescriptorType_t type, int capacity,
                           cudnnBackendDescriptor_t *descriptors) {
  for (int i = 0; i < capacity; i++)
    descriptors[i] = netc_cudnn_blank(builder, type);
  return get(builder, owner, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, capacity, descriptors);
}

static cudnnBackendDescriptor_t make_graph(netc_cudnn_builder *builder, cudnnHandle_t handle,
                                           const netc_call *call, netc_cudnn_describer *describe) {
  cudnnBackendDescriptor_t operations[NETC_MAX_TENSORS];
  int count = describe(builder, call, operations);
  return NETC_CUDNN_MAKE(builder, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR,
                         {CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, 1, &handle},
                         {CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR, count, operations});
}

// Transforms, Winograd's of large tiles above all, lose digits and spread a NaN to its neighbours.
static bool is_allowed(cudnnBackendNumericalNote_t note) {
  switch (note) {
  case CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC:
  case CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION:
  case CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS:
  case CUDNN_NUMERICAL_NOTE_FFT:
  case CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_6x6:
  case CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_13x13: return false;
  case CUDNN_NUMERICAL_NOTE_WINOGRAD: return sizeof(netc_narrow) > 2;
#if !defined(NETC_MIXED) && !defined(NETC_TF32) && !defined(NETC_F64)
  case CUDNN_NUMERICAL_NOTE_TENSOR_CORE: return false; // they would round to TensorFloat-32
#endif
  default: return true;
  }
}

static bool has_right_numerics(netc_cudnn_builder *builder, cudnnBackendDescriptor_t engine) {
  cudnnBackendNumericalNote_t notes[MOST_NOTES];
  int count =
      get(builder, engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, MOST_NOTES, notes);
  for (int i = 0; i < count; i++)
    if (!is_allowed(notes[i]))
      return false;
  return true;
}

static bool is_compiled_at_run_time(netc_cudnn_builder *builder, cudnnBackendDescriptor_t engine) {
  cudnnBackendBehaviorNote_t notes[MOST_NOTES];
  int count =
      get(builder, engine, CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE, MOST_NOTES, notes);
  for (int i = 0; i < count; i++)
    if (notes[i] == CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION)
      return true;
  return false;
}

static netc_recipe read_recipe(netc_cudnn_builder *builder, cudnnBackendDescriptor_t config,
                               cudnnBackendDescriptor_t engine) {
  netc_recipe recipe = {0};
  cudnnBackendDescriptor_t knobs[MOST_KNOBS];
  get(builder, engine, CUDNN_ATTR_ENGINE_GLOBAL_INDEX, CUDNN_TYPE_INT64, 1, &recipe.words[0]);
  recipe.words[1] = get_descriptors(builder, config, CUDNN_ATTR_ENGINECFG_KNOB_CHOICES,
                                    CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR, MOST_KNOBS, knobs);
  for (int i = 0; i < recipe.words[1]; i++) {
    cudnnBackendKnobType_t type = CUDNN_KNOB_TYPE_COUNTS;
    get(builder, knobs[i], CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE, CUDNN_TYPE_KNOB_TYPE, 1, &type);
    get(builder, knobs[i], CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE, CUDNN_TYPE_INT64, 1, &recipe.words[3 + 2 * i]);
    recipe.words[2 + 2 * i] = type;
  }
  return recipe;
}

// With either of these knobs, an engine splits its sums and rounds their parts to 16 bits. No note says so.
static bool rounds_parts(const netc_recipe *recipe) {
  for (int i = 0; i < recipe->words[1]; i++) {
    int64_t knob = recipe->words[2 + 2 * i], value = recipe->words[3 + 2 * i];
    if ((knob == CUDNN_KNOB_TYPE_WORKSPACE && value) || (knob == CUDNN_KNOB_TYPE_SPLIT_K && value > 1))
      return sizeof(netc_narrow) == 2;
  }
  return false;
}

static cudnnBackendDescriptor_t make_plan(netc_cudnn_builder *builder, cudnnHandle_t handle,
                                          cudnnBackendDescriptor_t config, const netc_call *call) {
  cudnnBackendDescriptor_t plan =
      NETC_CUDNN_MAKE(builder, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR,
                      {CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, 1, &handle},
                      {CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &config});
  int64_t bytes = 0;
  get(builder, plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1, &bytes);
  builder->is_refused |= (size_t)bytes > call->workspace_bytes;
  return plan;
}

typedef struct {
  netc_cudnn_builder builder;
  cudnnHandle_t handle;
  const netc_call *call;
  netc_recipe *recipes;
  int count, compiled_left;
} Search;

static void consider(Search *search, cudnnBackendDescriptor_t config) {
  netc_cudnn_builder *builder = &search->builder;
  cudnnBackendDescriptor_t engine;
  get_descriptors(builder, config, CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1, &engine);
  bool is_compiled = is_compiled_at_run_time(builder, engine);
  if (!has_right_numerics(builder, engine) || (is_compiled && !search->compiled_left))
    return;
  netc_recipe recipe = read_recipe(builder, config, engine);
  if (rounds_parts(&recipe))
    return;
  for (int i = 0; i < search->count; i++)
    if (memcmp(&search->recipes[i], &recipe, sizeof recipe) == 0)
      return;
  if (!is_compiled) // its plan takes microseconds, and tells whether it fits
    make_plan(builder, search->handle, config, search->call);
  if (builder->is_refused)
    return;
  search->compiled_left -= is_compiled;
  search->recipes[search->count++] = recipe;
}

static void consult(Search *search, cudnnBackendDescriptor_t graph, cudnnBackendHeurMode_t mode, int wanted) {
  netc_cudnn_builder *builder = &search->builder;
  int start = builder->count;
  cudnnBackendDescriptor_t configs[LISTED];
  cudnnBackendDescriptor_t heuristic =
      NETC_CUDNN_MAKE(builder, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR,
                      {CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &graph},
                      {CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, 1, &mode});
  int count = get_descriptors(builder, heuristic, CUDNN_ATTR_ENGINEHEUR_RESULTS,
                              CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, LISTED, configs);
  for (int i = 0, listed = builder->count; i < count && search->count < wanted; i++) {
    consider(search, configs[i]);
    netc_cudnn_rewind(builder, listed);
  }
  netc_cudnn_rewind(builder, start);
}

int netc_cudnn_propose(netc_run *run, const netc_call *call, netc_cudnn_describer *describe, int compiled,
                       netc_recipe *recipes) {
  Search search = {
      .handle = netc_cudnn_handle(run), .call = call, .recipes = recipes, .compiled_left = compiled};
  if (!search.handle)
    return 0;
  cudnnBackendDescriptor_t graph = make_graph(&search.builder, search.handle, call, describe);
  if (!search.builder.is_refused) {
    consult(&search, graph, CUDNN_HEUR_MODE_A, CANDIDATES * 2 / 3);
    consult(&search, graph, CUDNN_HEUR_MODE_B, CANDIDATES);
    if (!search.count)
      consult(&search, graph, CUDNN_HEUR_MODE_FALLBACK, CANDIDATES / 3);
  }
  netc_cudnn_rewind(&search.builder, 0);
  return search.count;
}

static cudnnBackendDescriptor_t make_config(netc_cudnn_builder *builder, cudnnBackendDescriptor_t graph,
                                            const netc_recipe *recipe) {
  cudnnBackendDescriptor_t knobs[MOST_KNOBS];
  cudnnBackendDescriptor_t engine =
      NETC_CUDNN_MAKE(builder, CUDNN_BACKEND_ENGINE_DESCRIPTOR,
                      {CUDNN_ATTR_ENGINE_OPERATION_GRAPH, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &graph},
                      {CUDNN_ATTR_ENGINE_GLOBAL_INDEX, CUDNN_TYPE_INT64, 1, &recipe->words[0]});
  int count = 0;
  for (; count < recipe->words[1] && count < MOST_KNOBS; count++) {
    cudnnBackendKnobType_t type = (cudnnBackendKnobType_t)recipe->words[2 + 2 * count];
    knobs[count] = NETC_CUDNN_MAKE(
        builder, CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR,
        {CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE, CUDNN_TYPE_KNOB_TYPE, 1, &type},
        {CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE, CUDNN_TYPE_INT64, 1, &recipe->words[3 + 2 * count]});
  }
  return NETC_CUDNN_MAKE(builder, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
                         {CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &engine},
                         {CUDNN_ATTR_ENGINECFG_KNOB_CHOICES, CUDNN_TYPE_BACKEND_DESCRIPTOR, count, knobs});
}

bool netc_cudnn_build(netc_run *run, const netc_call *call, netc_cudnn_describer *describe,
                      const netc_recipe *recipe, void **built) {
  cudnnHandle_t handle = netc_cudnn_handle(run);
  Engine *engine = *built = handle ? netc_cuda_resize(run, NULL, sizeof *engine) : NULL;
  if (!engine)
    return false;
  netc_cudnn_builder *builder = &engine->builder;
  cudnnBackendDescriptor_t graph = make_graph(builder, handle, call, describe);
  engine->plan = make_plan(builder, handle, make_config(builder, graph, recipe), call);
  return !builder->is_refused;
}

void netc_cudnn_launch(netc_run *run, const netc_call *call, const netc_recipe *recipe, void *built) {
  (void)recipe;
  int64_t ids[NETC_MAX_TENSORS], count = 0;
  void *pointers[NETC_MAX_TENSORS];
  for (int i = 0; i < NETC_MAX_TENSORS; i++)
    if (call->tensors[i]) {
      ids[count] = i + 1;
      pointers[count++] = call->tensors[i];
    }
  netc_cudnn_builder builder = {0};
  cudnnBackendDescriptor_t pack =
      NETC_CUDNN_MAKE(&builder, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR,
                      {CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, count, ids},
                      {CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, count, pointers},
                      {CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, 1, &call->workspace});
  const Engine *engine = built;
  cudnnStatus_t status = builder.is_refused ? CUDNN_STATUS_BAD_PARAM
                                            : cudnnBackendExecute(netc_cudnn_handle(run), engine->plan, pack);
  netc_cudnn_check(run, status, "run an engine");
  netc_cudnn_rewind(&builder, 0);
}

void netc_cudnn_destroy(void *built) {
  Engine *engine = built;
  netc_cudnn_rewind(&engine->builder, 0);
  free(engine);
}
