// ONNX's own test cases, from where Debian's libonnx-testdata has them. A case is either refused, which
// counts as skipped, or it builds and gives the expected outputs.
#include <glob.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "driver/files.h"
#include "driver/machine.h"
#include "e2e/harness.h"
#include "io/safetensors.h"
#include "onnx/import.h"
#include "onnx/model.h"

#define CASES "/usr/share/libonnx-testdata/data"

// What `make test` runs: a case from each family of operators.
static const char *const sample[] = {
    "node/test_averagepool_2d_same_lower",
    "node/test_convtranspose_output_shape",
    "node/test_gru_seq_length",
    "node/test_layer_normalization_3d_axis1_epsilon_expanded",
    "node/test_lstm_with_initial_bias",
    "node/test_argmin_keepdims_random_select_last_index",
    "pytorch-converted/test_BatchNorm2d_eval",
    "pytorch-converted/test_Embedding",
    "pytorch-converted/test_Linear_no_bias",
    "pytorch-converted/test_PixelShuffle",
    "pytorch-converted/test_Conv2d_groups",
};

static void *allocate_in_test(void *context, size_t bytes) {
  (void)context;
  return arena_allocate(test_arena, bytes);
}

static void keep_until_test_ends(void *context, void *memory) {
  (void)context;
  (void)memory;
}

static Values values_of(const netc_array *array) {
  int64_t count = netc_count(array->rank, array->shape);
  Values values = {NEW_ARRAY(test_arena, double, count), count};
  netc_problem problem;
  netc_convert(array, 0, count, NETC_TYPE_F64, values.values, &problem);
  return values;
}

// Reads test_data_set_0/KIND_NUMBER.pb, which must have the tensor's shape.
static Values read_data(const char *folder, const char *kind, int number, const netc_tensor *tensor) {
  const char *path = arena_printf(test_arena, "%s/test_data_set_0/%s_%d.pb", folder, kind, number);
  size_t size;
  const char *bytes = read_file(test_arena, path, &size);
  ProtobufCAllocator allocator = {allocate_in_test, keep_until_test_ends, NULL};
  const Onnx__TensorProto *proto =
      bytes ? onnx__tensor_proto__unpack(&allocator, size, (const uint8_t *)bytes) : NULL;
  netc_array array;
  if (!proto || read_stored(&(Model){.arena = test_arena}, proto, &array))
    abandon_test("cannot read %s", path);
  if (array.rank != tensor->rank ||
      memcmp(array.shape, tensor->shape, (size_t)array.rank * sizeof *array.shape) != 0)
    abandon_test("%s has the shape %s, not %s", tensor->name,
                 netc_format_shape(tensor->rank, tensor->shape).text,
                 netc_format_shape(array.rank, array.shape).text);
  return values_of(&array);
}

static void load_weights(LoadedNet *net, const char *path) {
  netc_safetensors file;
  netc_problem problem;
  CU_ASSERT_FATAL(netc_open_safetensors(&file, path, &problem));
  for (int slot = 0; slot < net_description(net)->state_count; slot++) {
    const netc_state *state = &net_description(net)->states[slot];
    netc_array array;
    if (!state->is_weight)
      continue;
    CU_ASSERT_FATAL(netc_read_weight(&file, &state->tensor, NULL, &problem) &&
                    netc_find_array(&file, state->tensor.name, &array, &problem));
    write_state(net, state->tensor.name, values_of(&array).values);
  }
  netc_close_safetensors(&file);
}

// The suite's own relative tolerance is 1e-3.
static void expect_near(const char *name, Values actual, Values expected) {
  for (int64_t at = 0; at < expected.count; at++) {
    double a = actual.values[at], b = expected.values[at];
    if (a != b && !(isnan(a) && isnan(b)) && !(isfinite(b) && fabs(a - b) <= 1e-6 + 1e-3 * fabs(b)))
      abandon_test("%s[%d] is %.9g, not %.9g", name, (int)at, a, b);
  }
}

static void remove_imported(void *folder) {
  remove_folder(folder);
}

// Returns the folder that it is imported to, or NULL with the reasons in `diagnostics`.
static const char *import_case(const char *folder, Diagnostics *diagnostics) {
  const char *imported = make_private_folder(test_arena, temporary_folder());
  CU_ASSERT_PTR_NOT_NULL_FATAL(imported);
  at_test_end(remove_imported, (void *)imported);
  FrontOptions options = {.path = join_path(test_arena, folder, "model.onnx")};
  return import_onnx(test_arena, diagnostics, &options, imported, &(Writer){.arena = test_arena}) ? imported
                                                                                                  : NULL;
}

// Some cases have doubles beyond the range of floats.
static Precision precision_for(const char *folder) {
  Model model;
  CU_ASSERT_FATAL(open_model(&model, test_arena, diagnostics_create(test_arena),
                             join_path(test_arena, folder, "model.onnx")));
  bool has_doubles = model.graph->output[0]->type->tensor_type->elem_type == DATA(DOUBLE);
  close_model(&model);
  return has_doubles ? PRECISION_F64 : PRECISION_F32;
}

static void run_case(void) {
  const char *folder = join_path(test_arena, CASES, CU_get_current_test()->pName);
  Diagnostics *diagnostics = diagnostics_create(test_arena);
  const char *imported = import_case(folder, diagnostics), *refusal = diagnostics_text(diagnostics);
  if (!imported) {
    CU_ASSERT(getenv("NETC_ALL_ONNX_CASES") && strstr(refusal, "error: "));
    skip_test(arena_printf(test_arena, "%.*s", (int)strcspn(refusal, "\n"), refusal));
    return;
  }
  Target target = {.device = test_device(), .precision = precision_for(folder)};
  LoadedNet *net = load_net(
      &(Recipe){.path = join_path(test_arena, imported, "model.net"), .target = target, .inference = true});
  if (!net)
    return;
  load_weights(net, join_path(test_arena, imported, "model.safetensors"));
  const netc_net *description = net_description(net);
  for (int slot = 0; slot < description->input_count; slot++) {
    Values given = read_data(folder, "input", slot, &description->inputs[slot]);
    memcpy(net_input(net, description->inputs[slot].name).values, given.values,
           (size_t)given.count * sizeof(double));
  }
  run_net(net, NETC_PREDICT);
  const netc_program *program = &description->programs[NETC_PREDICT];
  for (int slot = 0; slot < program->result_count; slot++) {
    const netc_tensor *result = program->results[slot].tensor;
    expect_near(result->name, net_result(net, result->name), read_data(folder, "output", slot, result));
  }
}

static void note_absence(void) {
  skip_test("libonnx-testdata is not installed");
}

static glob_t cases; // it holds the tests' names

__attribute__((constructor)) static void register_cases(void) {
  if (glob(CASES "/*/*/model.onnx", 0, NULL, &cases) != 0)
    register_test("conformance", "cases", note_absence);
  else if (!getenv("NETC_ALL_ONNX_CASES"))
    for (int at = 0; at < COUNT_OF(sample); at++)
      register_test("conformance", sample[at], run_case);
  else
    for (size_t at = 0; at < cases.gl_pathc; at++) {
      *strrchr(cases.gl_pathv[at], '/') = '\0';
      register_test("conformance", cases.gl_pathv[at] + strlen(CASES "/"), run_case);
    }
}
