#include "driver/bake.h"

#include <stdlib.h>

#include "core/tensor.h"
#include "io/safetensors.h"

static netc_state describe_weight(const Plan *plan, const State *weight) {
  const netc_type real = plan->target->precision == PRECISION_F64 ? NETC_TYPE_F64 : NETC_TYPE_F32;
  netc_state state = {.tensor = {.name = weight->name,
                                 .type = weight->type == TYPE_FLOAT ? real : NETC_TYPE_I32,
                                 .rank = weight->shape.rank}};
  for (int axis = 0; axis < weight->shape.rank; axis++) {
    state.tensor.shape[axis] = weight->shape.dims[axis];
    state.strides[axis] = plan->state_strides[weight->slot][axis];
  }
  return state;
}

// With a NULL image it only checks, so that no memory is taken for a file that does not fit.
static bool copy_weights(const Plan *plan, const netc_safetensors *file, char *image, netc_problem *problem) {
  bool is_read = true;
  for (int slot = 0; is_read && slot < plan->net->states.count; slot++) {
    const State *weight = plan->net->states.items[slot];
    if (weight->role != ROLE_WEIGHT)
      continue;
    const netc_state state = describe_weight(plan, weight);
    Arena *scratch = arena_create();
    void *elements = image ? arena_allocate(scratch, netc_tensor_bytes(&state.tensor)) : NULL;
    is_read = netc_read_weight(file, &state.tensor, elements, problem);
    if (is_read && image)
      netc_reorder(&state, NETC_TO_STRIDES, image + plan->state_offsets[slot], elements);
    arena_destroy(scratch);
  }
  return is_read;
}

static void list_unused(Diagnostics *diagnostics, const Net *net, const netc_safetensors *file) {
  Map weights = {0};
  EACH (state, net->states)
    if (state->role == ROLE_WEIGHT)
      *map_text_slot(net->arena, &weights, state->name) = state;
  Writer unused = {.arena = net->arena};
  for (void *at = json_object_iter(file->tensors); at; at = json_object_iter_next(file->tensors, at)) {
    const char *name = json_object_iter_key(at);
    if (!map_find_text(&weights, name) && !ends_with(name, "num_batches_tracked"))
      write_text(&unused, "%s%s", unused.length ? ", " : "", quote_for_c(net->arena, name));
  }
  if (unused.length)
    write_line(&diagnostics->text, "netc: %s has weights that the net does not use: %s", file->path,
               written(&unused));
}

static const char *metadata_text(Arena *arena, const netc_safetensors *file) {
  const size_t flags = JSON_COMPACT | JSON_SORT_KEYS, bytes = json_dumpb(file->metadata, NULL, 0, flags);
  char *text = arena_allocate(arena, bytes + 1);
  json_dumpb(file->metadata, text, bytes, flags);
  return json_object_size(file->metadata) ? text : NULL;
}

bool read_baking(Diagnostics *diagnostics, const Plan *plan, const char *path, Baking *baking) {
  Arena *arena = plan->net->arena;
  netc_safetensors file;
  netc_problem problem;
  bool is_read = netc_open_safetensors(&file, path, &problem) && netc_check_format(&file, &problem) &&
                 copy_weights(plan, &file, NULL, &problem);
  if (is_read) {
    char *image = arena_allocate(arena, (size_t)plan->weights_bytes + 1);
    is_read = copy_weights(plan, &file, image, &problem);
    *baking = (Baking){image, metadata_text(arena, &file)};
    list_unused(diagnostics, plan->net, &file);
  }
  netc_close_safetensors(&file);
  return is_read || REFUSE(diagnostics, "%s", problem.text);
}

void add_baking(Project *project, const Plan *plan, Baking baking) {
  const Prefix *prefix = &project->prefix;
  Writer out = {.arena = project->arena};
  write_comment(&out, "%s", baking.image ? "The weights that are baked in." : "No weights are baked in.");
  write_line(&out, "#include \"runtime/core/model.h\"\n");
  if (baking.image) {
    add_project_file(project, with_prefix(prefix, "netc_weights.bin"), baking.image,
                     (size_t)plan->weights_bytes);
    write_line(&out, "%s", find_project_file(project, "runtime/templates/weights.c.in")->data);
  }
  write_statement(&out, "%s = {.weights = %s, .metadata = %s};",
                  with_prefix(prefix, "const netc_baking netc_baked"),
                  baking.image ? with_prefix(prefix, "netc_weight_image") : "NULL",
                  baking.metadata ? quote_for_c(project->arena, baking.metadata) : "NULL");
  add_project_text(project, with_prefix(prefix, "netc_weights.c"), written(&out))->has_binary_data =
      baking.image != NULL;
}
