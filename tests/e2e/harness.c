#include "e2e/harness.h"

#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/tensor.h"
#include "driver/machine.h"
#include "driver/process.h"
#include "driver/stages.h"
#include "driver/toolchain.h"
#include "graph/verify.h"
#include "io/array.h"
#include "plan/verify.h"
#include "programs/programs.h"

struct LoadedNet {
  void *library; // never closed: OpenMP's threads and the CUDA runtime outlive a test
  const netc_net *description;
  netc_model *model;
  Values *inputs;
  const netc_program *last_program;
  void **last_results;
};

Device test_device(void) {
  const char *name = getenv("NETC_TEST_TARGET");
  return name && strcmp(name, "cuda") == 0 ? DEVICE_CUDA : DEVICE_CPU;
}

static void check_net(const Net *net, const char *stage) {
  const char *fault = verify_net(net);
  if (fault)
    abandon_test("after %s: %s", stage, fault);
}

static void remove_test_folder(void *folder) {
  remove_folder(folder);
}

// Returns the path of a shared object. A warning in the generated code is an error.
static const char *build_net(const Recipe *recipe, Target target) {
  Arena *arena = test_arena;
  Diagnostics *diagnostics = diagnostics_create(arena);
  FrontOptions options = {.path = recipe->path ? recipe->path : "test.net",
                          .text = recipe->text,
                          .with_training = !recipe->inference};
  for (int at = 0; at < COUNT_OF(recipe->defines) && recipe->defines[at]; at++)
    PUSH(arena, options.defines, recipe->defines[at]);
  complete_target(arena, &target);
  Net *net = build_programs(arena, diagnostics, &options, &target);
  if (!net)
    abandon_test("%s", diagnostics_text(diagnostics));
  check_net(net, "reversal");
  const Plan *plan = optimize_and_plan(net, &target);
  check_net(net, "the passes");
  const char *fault = verify_plan(plan);
  if (fault)
    abandon_test("after planning: %s", fault);

  Project *project = generate_project(diagnostics, plan, "netc", (Baking){0});
  const char *folder = make_private_folder(arena, temporary_folder());
  if (!project || !folder)
    abandon_test("%s", project ? "cannot make a temporary folder" : diagnostics_text(diagnostics));
  at_test_end(remove_test_folder, (void *)folder);
  take_needed_files(project);
  Linkage linkage = {.output = join_path(arena, folder, "net.so"), .is_shared_object = true};
  ADD_WORDS(arena, &linkage.generated_c_flags, "-Wall", "-Wextra", "-Werror");
  if (!build_project(project, diagnostics, &linkage))
    abandon_test("%s", diagnostics_text(diagnostics));
  return linkage.output;
}

static void build_without_gpu(const Recipe *recipe) {
  const char *const cards[] = {"sm_80", "sm_90a"};
  const bool has_nvcc = find_nvcc(test_arena) != NULL;
  for (int at = 0; has_nvcc && at < COUNT_OF(cards); at++) {
    Target target = recipe->target;
    target.arch = target.arch ? target.arch : cards[at];
    build_net(recipe, target);
  }
  skip_test(has_nvcc ? "no GPU; compiled and linked only" : "no GPU and no nvcc");
}

static void destroy_model(void *context) {
  LoadedNet *net = context;
  NET_FUNCTION(net, netc_destroy)(net->model);
}

static Values new_values(const netc_tensor *tensor) {
  const size_t count = netc_tensor_count(tensor);
  return (Values){NEW_ARRAY(test_arena, double, count), (int64_t)count};
}

LoadedNet *load_net(const Recipe *recipe) {
  if (recipe->target.device == DEVICE_CUDA && !find_compute_capability() && !getenv("NETC_TEST_EMULATED")) {
    build_without_gpu(recipe);
    return NULL;
  }
  LoadedNet *net = NEW(test_arena, LoadedNet);
  net->library = dlopen(build_net(recipe, recipe->target), RTLD_NOW | RTLD_LOCAL);
  if (!net->library)
    abandon_test("%s", dlerror());
  net->description = net_symbol(net, "netc_description");
  char message[NETC_MESSAGE_BYTES];
  netc_options options = recipe->options;
  options.message = message;
  if (NET_FUNCTION(net, netc_create)(&net->model, &options) != NETC_OK)
    abandon_test("cannot create a model: %s", message);
  at_test_end(destroy_model, net);
  net->inputs = NEW_ARRAY(test_arena, Values, net->description->input_count);
  for (int slot = 0; slot < net->description->input_count; slot++)
    net->inputs[slot] = new_values(&net->description->inputs[slot]);
  return net;
}

const netc_net *net_description(const LoadedNet *net) {
  return net->description;
}

netc_model *net_model(const LoadedNet *net) {
  return net->model;
}

void *net_symbol(const LoadedNet *net, const char *name) {
  void *symbol = dlsym(net->library, name);
  if (!symbol)
    abandon_test("%s", dlerror());
  return symbol;
}

const char *net_error(const LoadedNet *net) {
  return NET_FUNCTION(net, netc_error)(net->model);
}

Values net_input(LoadedNet *net, const char *name) {
  for (int slot = 0; slot < net->description->input_count; slot++)
    if (strcmp(net->description->inputs[slot].name, name) == 0)
      return net->inputs[slot];
  abandon_test("the net has no input '%s'", name);
}

// Elements get an allocation of their exact size, so that a sanitizer sees a step past either end. With NULL
// values, they are marked as not written.
static void *to_elements(const netc_tensor *tensor, const double *values) {
  void *elements = malloc(netc_tensor_bytes(tensor));
  if (!elements)
    abandon_test("out of memory for %s", tensor->name);
  at_test_end(free, elements);
  const double unwritten = netc_is_float(netc_element_of(tensor->type)) ? NAN : -1;
  for (int64_t at = 0; at < (int64_t)netc_tensor_count(tensor); at++)
    netc_store_number(elements, tensor->type, at, values ? values[at] : unwritten);
  return elements;
}

static Values to_values(const netc_tensor *tensor, const void *elements) {
  const Values values = new_values(tensor);
  for (int64_t at = 0; at < values.count; at++)
    values.values[at] = netc_load_number(elements, tensor->type, at);
  return values;
}

int try_net(LoadedNet *net, netc_program_kind kind, int64_t rows) {
  const netc_net *description = net->description;
  const netc_program *program = net->last_program = &description->programs[kind];
  const void **inputs = NEW_ARRAY(test_arena, const void *, description->input_count);
  for (int slot = 0; slot < description->input_count; slot++)
    inputs[slot] = to_elements(&description->inputs[slot], net->inputs[slot].values);
  net->last_results = NEW_ARRAY(test_arena, void *, program->result_count);
  for (int slot = 0; slot < program->result_count; slot++)
    net->last_results[slot] = to_elements(program->results[slot].tensor, NULL);
  const int status = NET_FUNCTION(net, netc_run_batch)(net->model, kind, rows, inputs, net->last_results);
  return status != NETC_OK ? status : NET_FUNCTION(net, netc_sync)(net->model);
}

static void expect_success(const LoadedNet *net, int status) {
  if (status != NETC_OK)
    abandon_test("%s", net_error(net));
}

void run_net(LoadedNet *net, netc_program_kind kind) {
  expect_success(net, try_net(net, kind, net->description->batch));
}

Values net_result(LoadedNet *net, const char *name) {
  for (int slot = 0; net->last_program && slot < net->last_program->result_count; slot++)
    if (strcmp(net->last_program->results[slot].tensor->name, name) == 0)
      return to_values(net->last_program->results[slot].tensor, net->last_results[slot]);
  abandon_test("the last run has no result '%s'", name);
}

static const netc_state *find_state(const LoadedNet *net, const char *name) {
  for (int slot = 0; slot < net->description->state_count; slot++)
    if (strcmp(net->description->states[slot].tensor.name, name) == 0)
      return &net->description->states[slot];
  abandon_test("the net has no state '%s'", name);
}

Values read_state(LoadedNet *net, const char *name) {
  const netc_state *state = find_state(net, name);
  void *elements = to_elements(&state->tensor, NULL);
  expect_success(net, NET_FUNCTION(net, netc_read_state)(net->model, state, elements));
  return to_values(&state->tensor, elements);
}

void write_state(LoadedNet *net, const char *name, const double *values) {
  const netc_state *state = find_state(net, name);
  expect_success(net,
                 NET_FUNCTION(net, netc_write_state)(net->model, state, to_elements(&state->tensor, values)));
}
