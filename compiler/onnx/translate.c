#include "onnx/translate.h"

#include <ctype.h>
#include <string.h>

#include "onnx/layers.h"
#include "onnx/patterns.h"

// What is known under one of the model's names.
typedef struct {
  Tensor *tensor; // NULL where it is spoilt by a fault
  bool is_defined, is_stored;
  int uses;
} Named;

typedef struct {
  Importer in;
  Interface interface;
  Translation result;
  Map names;
  LIST(Onnx__ValueInfoProto *) inputs;
  TextList input_names, output_names;
} Walk;

static Named *named(Walk *walk, const char *name) {
  void **slot = map_text_slot(walk->in.arena, &walk->names, name ? name : "");
  return *slot = *slot ? *slot : NEW(walk->in.arena, Named);
}

static void define(Walk *walk, const char *name, Tensor *x) {
  Named *entry = named(walk, name);
  if (entry->is_defined)
    add_fault(&walk->result.faults, NULL, "two values are named '%.200s', so the file is corrupt",
              name ? name : "");
  entry->is_defined = true;
  entry->tensor = x;
}

// Returns NULL, or why the step was refused.
static const char *try_step(Walk *walk, void (*step)(Walk *, int), int index) {
  jmp_buf on_refusal;
  walk->in.on_refusal = &on_refusal;
  walk->in.refusal = NULL;
  if (!setjmp(on_refusal))
    step(walk, index);
  walk->in.on_refusal = NULL;
  return walk->in.refusal;
}

// A lone number is a constant of the formulas, unless it is named as a module's parameter is.
static bool looks_like_weight(const Tensor *x) {
  const char *dot = x->name ? strrchr(x->name, '.') : NULL;
  return is_float_type(x->type) && !is_made_up(x->name) &&
         (element_count(x) > 1 || (dot && isalpha((unsigned char)dot[1])));
}

static void name_stored(Walk *walk, Tensor *x, const char *name) {
  x->name = name;
  x->term = NULL;
  x->is_weight = x->has_weights = looks_like_weight(x);
  x->uses = named(walk, name)->uses;
}

static void read_initializer(Walk *walk, int index) {
  const Onnx__TensorProto *proto = walk->in.model->graph->initializer[index];
  define(walk, proto->name, NULL);
  Tensor *x = stored_tensor(&walk->in, proto);
  name_stored(walk, x, proto->name);
  named(walk, proto->name)->tensor = x;
}

static void read_input(Walk *walk, int index) {
  const Onnx__ValueInfoProto *input = walk->inputs.items[index];
  define(walk, input->name, NULL);
  named(walk, input->name)->tensor = declare_input(&walk->interface, input, walk->input_names.items[index]);
}

static void read_defines(Walk *walk, int index) {
  (void)index;
  check_defines(&walk->interface);
}

static const char *hint_for(Arena *arena, const Onnx__NodeProto *node) {
  if (!is_made_up(node->output[0]) && strlen(node->output[0]) <= 30)
    return node->output[0];
  char *op = arena_printf(arena, "%s", node->op_type);
  for (char *at = op; *at; at++)
    *at = (char)tolower((unsigned char)*at);
  return op;
}

// Returns false where an input is spoilt.
static bool start_node(Walk *walk, const Onnx__NodeProto *node) {
  Importer *in = &walk->in;
  if (in->model->opset < 1)
    refuse(in, "the model names no opset for it, so the file is corrupt");
  if (node->n_input > (size_t)in->row->inputs || node->n_output == 0)
    refuse(in, "it has %zu inputs and %zu outputs, which is not supported", node->n_input, node->n_output);
  in->inputs = NEW_ARRAY(in->arena, Tensor *, node->n_input);
  in->is_attribute_read = NEW_ARRAY(in->arena, bool, node->n_attribute);
  in->hint = hint_for(in->arena, node);
  for (size_t at = 0; at < node->n_input; at++) {
    const Named *entry = named(walk, node->input[at]);
    if (*node->input[at] && !entry->is_defined)
      refuse(in, "its input '%.200s' comes from no earlier node, so the file is corrupt", node->input[at]);
    if (*node->input[at] && !(in->inputs[at] = entry->tensor))
      return false;
  }
  if (!in->row->takes_ints && in->row->inputs > 0 && !is_float_type(input(in, 0)->type))
    refuse(in, "it is supported on floats, not on %s", data_type_name(input(in, 0)->type));
  return true;
}

// Each output becomes a tensor of its own, which remembers where it comes from.
static Tensor *finish_output(Walk *walk, const Tensor *given, const char *name) {
  Importer *in = &walk->in;
  Tensor *y = retyped(in, given, given->type);
  if (element_count(y) == 0 && !elements_of(in, y, 0))
    refuse(in, "it gives an empty tensor, which is not supported");
  if (strcmp(in->row->name, "Identity") == 0 && y->stored.bytes)
    name_stored(walk, y, name);
  if (y->stored.bytes)
    return y;
  bool is_marked = y->op && !y->from[0];
  y->op = is_marked ? y->op : in->row->name;
  for (int at = 0; at < COUNT_OF(y->from); at++)
    y->from[at] = optional_input(in, at);
  y->layer_name = name_from_node(in->arena, in->node, NULL);
  y->uses = named(walk, name)->uses;
  return recognized(in, y);
}

static void translate_node(Walk *walk, int index) {
  Importer *in = &walk->in;
  const Onnx__NodeProto *node = in->model->graph->node[index];
  if (!start_node(walk, node))
    return;
  give_output(in, 0, in->row->translate(in));
  for (size_t at = 0; at < node->n_attribute; at++)
    if (!in->is_attribute_read[at])
      refuse(in, "attribute `%s` is not supported in this use", node->attribute[at]->name);
  for (size_t at = 0; at < node->n_output; at++) {
    if (!in->outputs[at] && *node->output[at] && named(walk, node->output[at])->uses > 0)
      refuse(in, "output %zu is not supported", at);
    in->outputs[at] = in->outputs[at] ? finish_output(walk, in->outputs[at], node->output[at]) : NULL;
  }
}

static void visit_node(Walk *walk, int index) {
  Importer *in = &walk->in;
  const Onnx__NodeProto *node = in->node = in->model->graph->node[index];
  in->outputs = NEW_ARRAY(in->arena, Tensor *, node->n_output);
  in->row = find_operator(&walk->result.faults, node);
  const char *refusal = in->row ? try_step(walk, translate_node, index) : NULL;
  if (refusal)
    add_fault(&walk->result.faults, node, "%s", refusal);
  for (size_t at = 0; at < node->n_output; at++)
    if (*node->output[at])
      define(walk, node->output[at], refusal ? NULL : in->outputs[at]);
}

static void write_output(Walk *walk, int index) {
  Importer *in = &walk->in;
  const Named *entry = named(walk, in->model->graph->output[index]->name);
  if (!entry->is_defined)
    refuse(in, "no node gives it, so the file is corrupt");
  if (!entry->tensor)
    return;
  if (element_count(entry->tensor) == 0)
    refuse(in, "empty tensors are not supported");
  add_term(&in->script,
           (Term){TERM_OUTPUT, walk->output_names.items[index], .text = refer(in, entry->tensor)});
  PUSH(in->arena, walk->result.outputs, entry->tensor);
}

// PyTorch's exporter stores equal weights once, and names the others through an Identity, which ties nothing.
static void count_uses(Walk *walk, const Onnx__GraphProto *graph) {
  for (size_t at = 0; at < graph->n_node; at++) {
    const Onnx__NodeProto *node = graph->node[at];
    bool copies = node->op_type && strcmp(node->op_type, "Identity") == 0;
    for (size_t position = 0; position < node->n_input; position++)
      named(walk, node->input[position])->uses += !copies || !named(walk, node->input[position])->is_stored;
  }
  for (size_t at = 0; at < graph->n_output; at++)
    named(walk, graph->output[at]->name)->uses++;
}

static void try_part(Walk *walk, void (*step)(Walk *, int), int index, const char *kind, const char *name) {
  const char *refusal = try_step(walk, step, index);
  if (refusal)
    add_fault(&walk->result.faults, NULL, "%s '%.200s': %s", kind, name ? name : "", refusal);
}

// The inputs and outputs choose their names first. Old models list their initializers as inputs too.
static void read_interface(Walk *walk, const Onnx__GraphProto *graph, const Guesses *guesses) {
  Importer *in = &walk->in;
  for (size_t at = 0; at < graph->n_input; at++)
    if (!named(walk, graph->input[at]->name)->is_stored)
      PUSH(in->arena, walk->inputs, graph->input[at]);
  walk->interface = start_interface(in, guesses, walk->inputs.items, walk->inputs.count);
  EACH (input, walk->inputs)
    PUSH(in->arena, walk->input_names, claim_identifier(&in->script, input->name ? input->name : ""));
  for (size_t at = 0; at < graph->n_output; at++)
    PUSH(in->arena, walk->output_names,
         claim_identifier(&in->script, graph->output[at]->name ? graph->output[at]->name : ""));
  EACH (input, walk->inputs)
    try_part(walk, read_input, input_at, "input", input->name);
  const char *refusal = walk->result.faults.list.count ? NULL : try_step(walk, read_defines, 0);
  if (refusal)
    add_fault(&walk->result.faults, NULL, "%s", refusal);
}

Translation translate_model(Arena *arena, Model *model, const Guesses *guesses) {
  const Onnx__GraphProto *graph = model->graph;
  Walk walk = {.in = {.arena = arena, .model = model, .script = {.arena = arena}},
               .result.faults.arena = arena};
  for (size_t at = 0; at < graph->n_initializer; at++)
    named(&walk, graph->initializer[at]->name)->is_stored = true;
  count_uses(&walk, graph);
  if (graph->n_sparse_initializer > 0 || graph->n_output == 0)
    add_fault(&walk.result.faults, NULL,
              graph->n_output ? "sparse initializers are not supported" : "the graph has no outputs");
  read_interface(&walk, graph, guesses);
  for (size_t at = 0; at < graph->n_initializer; at++)
    try_part(&walk, read_initializer, (int)at, "initializer", graph->initializer[at]->name);
  for (size_t at = 0; at < graph->n_node; at++)
    visit_node(&walk, (int)at);
  for (size_t at = 0; at < graph->n_output; at++)
    try_part(&walk, write_output, (int)at, "output", graph->output[at]->name);

  EACH (definition, walk.in.script.constants)
    PUSH(arena, walk.result.constants, definition);
  walk.result.guessed_rows = walk.interface.guessed_rows;
  const char *slash = strrchr(model->path, '/');
  if (walk.result.faults.list.count == 0)
    walk.result.text = print_script(&walk.in.script, slash ? slash + 1 : model->path, &walk.result.weights);
  return walk.result;
}
