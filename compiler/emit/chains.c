// A chain's kernel names its layers and spells their activations for runtime/cuda/chain/chain.cuh.
#include <inttypes.h>
#include <string.h>

#include "emit/templates.h"
#include "graph/chain.h"

static bool is_backward(const Call *call) {
  return call->node->op == OP_CHAIN_GRAD;
}

// Each layer's weight and bias, with `type` before each.
static const char *weight_list(Arena *arena, const Chain *chain, const char *type) {
  Writer list = {.arena = arena};
  for (int at = 0; at < chain->count; at++) {
    write_text(&list, "%s%sweight%d", at ? ", " : "", type, at);
    if (chain->layers[at].biased)
      write_text(&list, ", %sbias%d", type, at);
  }
  return written(&list);
}

static const char *chain_parameters(Arena *arena, const Step *step, Names *names) {
  (void)names;
  const Call *call = step->call;
  const char *results = !is_backward(call)
                            ? arena_printf(arena, "%s *y", storage_type(call->results[0].buffer->storage))
                            : arena_printf(arena, "const netc_narrow *dy%s%s",
                                           call->results[CHAIN_PARTS].buffer ? ", netc_real *parts" : "",
                                           call->results[CHAIN_DX].buffer ? ", netc_narrow *dx" : "");
  return arena_printf(arena, "const %s *x, %s, %s", storage_type(call->operands[0].buffer->storage),
                      weight_list(arena, call->node->attr.chain, "const netc_real *"), results);
}

// Defines a scalar node unless it is an atom, and returns its spelling.
static const char *define_node(Writer *out, const Target *target, const Node *node, const char **spelled) {
  if (spelled[node->id])
    return spelled[node->id];
  if (node->op == OP_INPUT)
    return "x";
  if (node->op == OP_CONSTANT) {
    const char *literal = number_literal(out->arena, node->type, node->attr.value, target);
    return *literal == '-' ? arena_printf(out->arena, "(%s)", literal) : literal;
  }
  const char *formula = node->op == OP_CAST ? "$0" : op_table[node->op].formula;
  Writer text = {.arena = out->arena};
  for (const char *mark; (mark = strchr(formula, '$')); formula = mark + 2)
    write_text(&text, "%.*s%s", (int)(mark - formula), formula,
               define_node(out, target, node->operands[mark[1] - '0'], spelled));
  spelled[node->id] = arena_printf(out->arena, "v%d", node->id);
  write_statement(out, "const %s %s = %s%s;", value_type(node->type), spelled[node->id], written(&text),
                  formula);
  return spelled[node->id];
}

static void write_function(Writer *out, const Target *target, const char *name, const Node *result) {
  write_open(out, "NETC_DEVICE float %s(float x)", name);
  write_line(out, "return %s;",
             define_node(out, target, result, NEW_ARRAY(out->arena, const char *, result->id + 1)));
  write_close(out, "");
}

// Writes a type for each different activation, and returns the list of layers.
static const char *write_activations(Writer *out, const Call *call, const char *name) {
  const Chain *chain = call->node->attr.chain;
  Writer layers = {.arena = out->arena};
  Map known = {0};
  for (int at = 0; at < chain->count; at++) {
    const ChainLayer *layer = &chain->layers[at];
    write_text(&layers, "%snetc_layer<%" PRId64 ", %" PRId64 ", %s", at ? ", " : "", layer->in, layer->out,
               layer->biased ? "true" : "false");
    if (layer->activation) {
      Writer body = {.arena = out->arena, .depth = 1};
      write_function(&body, call->target, "value", layer->activation);
      if (is_backward(call))
        write_function(&body, call->target, "slope", layer->slope);
      void **type = map_text_slot(out->arena, &known, written(&body));
      if (!*type) {
        *type = arena_printf(out->arena, "%s_activation%d", name, at);
        write_text(out, "struct %s {\n%s};\n", (char *)*type, written(&body));
      }
      write_text(&layers, ", %s", (char *)*type);
    }
    write_text(&layers, ">");
  }
  return written(&layers);
}

static void write_chain(Writer *out, const Step *step, const char *name, Names *names) {
  Arena *arena = out->arena;
  const Call *call = step->call;
  const Chain *chain = call->node->attr.chain;
  const char *weights = weight_list(arena, chain, "");
  write_statement(out, "using %s_layers = netc_layers<%s>;", name, write_activations(out, call, name));
  write_line(out, "NETC_CHAIN_KERNEL(%" PRId64 ")", call->threads);
  write_open(out, "%s(%s)", name, chain_parameters(arena, step, names));
  if (is_backward(call))
    write_statement(out, "netc_chain_grad<%s_layers, %" PRId64 ", %s>(x, {%s}, dy, %s, %s);", name,
                    chain_rows(call->node),
                    chain->in_groups ? "netc_group_teams"
                                     : arena_printf(arena, "netc_block_team<%d>", chain->gradient_warps),
                    weights, call->results[CHAIN_PARTS].buffer ? "parts" : "nullptr",
                    call->results[CHAIN_DX].buffer ? "dx" : "nullptr");
  else
    write_statement(out, "netc_chain<%s_layers, %" PRId64 ", %" PRId64 ">(x, {%s}, y);", name,
                    chain_rows(call->node), call->threads / 32, weights);
  write_close(out, "");
}

const Template chain_template = {"cuda/chain/chain.cuh", chain_parameters, write_chain};
