#include "onnx/import.h"

#include <errno.h>
#include <string.h>

#include "front/limits.h"
#include "io/safetensors.h"
#include "onnx/translate.h"
#include "programs/programs.h"

// Compiles the text as far as its programs. `batch` is 0 for the text's own.
static const Net *compile_text(Arena *arena, Diagnostics *diagnostics, const char *text, int64_t batch) {
  FrontOptions options = {.path = "model.net", .text = text, .batch = batch};
  return build_programs(arena, diagnostics, &options, &(Target){0});
}

static bool weights_fit(Arena *arena, Diagnostics *diagnostics, const Net *net, const SavedWeights *weights) {
  Map arrays = {0};
  EACH (weight, *weights)
    *map_text_slot(arena, &arrays, weight.name) = &weights->items[weight_at].array;
  EACH (state, net->states) {
    const netc_array *array = map_find_text(&arrays, state->name);
    bool fits = array && array->rank == state->shape.rank &&
                memcmp(array->shape, state->shape.dims, (size_t)array->rank * sizeof *array->shape) == 0;
    if (state->role == ROLE_WEIGHT && !fits)
      return REFUSE(diagnostics, "the weight `%s` does not have the shape %s that its layer needs",
                    state->name, shape_text(arena, state->shape));
  }
  return true;
}

// The importer and the language each work out types and shapes, and so check one another.
static bool is_valid(Arena *arena, Diagnostics *diagnostics, const Translation *translation) {
  if (strlen(translation->text) > MAX_SOURCE_BYTES)
    return REFUSE(diagnostics, "the net's text would be over %d MiB", MAX_SOURCE_BYTES >> 20);
  const Net *net = compile_text(arena, diagnostics, translation->text, 0);
  if (!net || !weights_fit(arena, diagnostics, net, &translation->weights))
    return false;
  EACH (port, net->programs[NETC_PREDICT].results) {
    const Tensor *expected = translation->outputs.items[port_at];
    if (!shape_equal(port.shape, default_shape(expected->shape)) ||
        (port.type == TYPE_FLOAT) != is_float_type(expected->type))
      return REFUSE(diagnostics, "output `%s` would be %s%s, not %s%s", port.name, type_name(port.type),
                    shape_text(arena, port.shape), data_type_name(expected->type),
                    shape_text(arena, default_shape(expected->shape)));
  }
  return true;
}

// A first axis is a batch if the net works at another size of it, and no output mixes its rows.
static bool keeps_rows_apart(Arena *arena, const Translation *translation) {
  enum { OTHER_BATCH = 5 };
  const Net *net = compile_text(arena, diagnostics_create(arena), translation->text, OTHER_BATCH);
  if (!net || net->programs[NETC_PREDICT].mixes_rows)
    return false;
  EACH (port, net->programs[NETC_PREDICT].results)
    if (!port.batched)
      return false;
  return true;
}

static bool try_guesses(Arena *arena, Diagnostics *diagnostics, Model *model, const Guesses *guesses,
                        Translation *translation) {
  *translation = translate_model(arena, model, guesses);
  if (!translation->text) {
    report_faults(&translation->faults, diagnostics, model->path);
    return false;
  }
  Diagnostics *complaints = diagnostics_create(arena);
  if (is_valid(arena, complaints, translation))
    return !translation->guessed_rows || keeps_rows_apart(arena, translation);
  report_error(
      diagnostics, (Span){0},
      "%s is inconsistent, or needs what the language lacks; its translation is refused:", model->path);
  write_text(&diagnostics->text, "%s", diagnostics_text(complaints));
  return false;
}

typedef struct {
  Arena *arena;
  const SavedWeights *weights;
  const netc_tensor *tensors;
} Supply;

static const void *supply_weight(void *context, int index, netc_problem *problem) {
  Supply *supply = context;
  const netc_tensor *tensor = &supply->tensors[index];
  netc_array array = supply->weights->items[index].array;
  arena_destroy(supply->arena);
  supply->arena = arena_create();
  void *elements = arena_allocate(supply->arena, netc_tensor_bytes(tensor));
  int64_t count = netc_count(array.rank, array.shape);
  return netc_convert(&array, 0, count, tensor->type, elements, problem) == count ? elements : NULL;
}

static bool write_weights(Arena *arena, const char *path, const SavedWeights *weights,
                          netc_problem *problem) {
  netc_tensor *tensors = NEW_ARRAY(arena, netc_tensor, weights->count);
  EACH (weight, *weights) {
    netc_array array = weight.array;
    bool is_double = netc_is_float(array.element) && array.element.width == sizeof(double);
    tensors[weight_at] = (netc_tensor){
        .name = weight.name, .type = is_double ? NETC_TYPE_F64 : NETC_TYPE_F32, .rank = array.rank};
    memcpy(tensors[weight_at].shape, array.shape, sizeof array.shape);
  }
  Supply supply = {arena_create(), weights, tensors};
  bool succeeded =
      netc_write_safetensors(path, tensors, weights->count, NULL, supply_weight, &supply, problem);
  arena_destroy(supply.arena);
  return succeeded;
}

// People add a loss and an optimizer to an imported net, so one that differs is not just overwritten.
static bool keep_edited_text(Arena *arena, Diagnostics *diagnostics, const char *path, const char *text,
                             Writer *out) {
  size_t bytes = 0;
  const char *old = read_file(arena, path, &bytes), *copy = NULL;
  if (!old || strcmp(old, text) == 0)
    return true;
  for (int number = 1; !copy || absolute_path(arena, copy); number++)
    copy = arena_printf(arena, "%s.%d", path, number);
  if (!write_file(arena, copy, old, bytes))
    return REFUSE(diagnostics, "cannot keep the earlier model.net as %s: %s", copy, strerror(errno));
  write_line(out, "The earlier model.net is now %s.", copy);
  return true;
}

// The text is published last, so that a failure while the weights are written changes neither file.
static bool write_files(Arena *arena, Diagnostics *diagnostics, const Translation *translation,
                        const char *folder, Writer *out) {
  if (!make_folders(arena, folder))
    return REFUSE(diagnostics, "cannot make the folder %s: %s", folder, strerror(errno));
  const char *path = join_path(arena, folder, "model.net");
  if (!keep_edited_text(arena, diagnostics, path, translation->text, out))
    return false;
  netc_draft text;
  netc_problem problem;
  if (!netc_begin_draft(&text, path, &problem))
    return REFUSE(diagnostics, "%s", problem.text);
  if (!netc_write_draft(&text, 0, translation->text, strlen(translation->text), &problem) ||
      !write_weights(arena, join_path(arena, folder, "model.safetensors"), &translation->weights, &problem)) {
    netc_discard(&text);
    return REFUSE(diagnostics, "%s", problem.text);
  }
  return netc_publish(&text, &problem) || REFUSE(diagnostics, "%s", problem.text);
}

static const char *constants_text(Arena *arena, const Translation *translation) {
  Writer text = {.arena = arena};
  EACH (definition, translation->constants)
    write_text(&text, "%s%s", definition_at ? ", " : "", definition);
  return written(&text);
}

// A model may work only at some of the sizes that it leaves open, so several are tried.
static const Guesses attempts[] = {
    {.has_rows = true, .batch = 8, .image_size = 224, .other_size = 32},
    {.has_rows = true, .batch = 1, .image_size = 256, .other_size = 1},
    {.batch = 8, .image_size = 224, .other_size = 32},
    {.batch = 1, .image_size = 256, .other_size = 1},
};

static bool import_model(Diagnostics *diagnostics, Model *model, const FrontOptions *options,
                         const char *folder, Writer *out) {
  const char *failure = "";
  for (int at = 0; at < COUNT_OF(attempts); at++) {
    Arena *arena = arena_create();
    Guesses guesses = attempts[at];
    EACH (define, options->defines)
      PUSH(arena, guesses.defines, define);
    Diagnostics *faults = diagnostics_create(arena);
    Translation translation;
    bool is_translated = try_guesses(arena, faults, model, &guesses, &translation);
    bool is_written = is_translated && write_files(arena, diagnostics, &translation, folder, out);
    const char *constants = constants_text(arena, &translation);
    if (is_written)
      write_line(out, "Wrote model.net and model.safetensors in %s%s%s.", folder, *constants ? ", with " : "",
                 constants);
    if (!is_translated && !guesses.has_rows && !*failure) {
      if (*constants)
        report_note(faults, (Span){0}, "this is with %s; -D NAME=VALUE sets other sizes", constants);
      failure = arena_printf(model->arena, "%s", diagnostics_text(faults));
    }
    arena_destroy(arena);
    if (is_translated)
      return is_written;
  }
  write_text(&diagnostics->text, "%s", failure);
  diagnostics->error_count++;
  return false;
}

bool import_onnx(Arena *arena, Diagnostics *diagnostics, const FrontOptions *options, const char *folder,
                 Writer *out) {
  Model model;
  bool succeeded = open_model(&model, arena, diagnostics, options->path) &&
                   import_model(diagnostics, &model, options, folder, out);
  close_model(&model);
  return succeeded;
}
