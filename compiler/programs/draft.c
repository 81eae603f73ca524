#include "programs/draft.h"

#include "graph/build.h"

Draft start_draft(Net *net, Graph *graph, netc_program_kind kind) {
  return (Draft){net, graph, &net->programs[kind], graph->nodes.count};
}

void finish_draft(const Draft *draft) {
  draft->program->graph = graph_rewrite(draft->graph, graph_create(draft->net->arena), NULL, NULL);
  draft->graph->nodes.count = draft->first_node;
}

void draft_at(const Draft *draft, Span span, const char *name, Phase phase) {
  draft->graph->origin = (Origin){span, name, phase};
}

void draft_result(const Draft *draft, Output output, bool batched) {
  build_output(draft->graph, draft->program->results.count, output.value);
  PUSH(draft->net->arena, draft->program->results,
       (Port){output.name, output.value->type, output.value->shape, batched, output.span});
}

void draft_assign(const Draft *draft, const State *state, Node *commit, Node *value) {
  Graph *graph = draft->graph;
  build_assign(graph, state, build_where(graph, commit, value, build_state(graph, state)));
}

void draft_count(const Draft *draft, netc_control word, Node *commit) {
  Node *next = build_with_number(draft->graph, OP_ADD, build_control(draft->graph, draft->net, word), 1);
  draft_assign(draft, draft->net->states.items[word], commit, next);
}

// The nodes of one op that the graph's results and assignments so far need, or that `others` do.
static NodeList needed_nodes(Graph *graph, NodeList others, Op op) {
  int count = graph->nodes.count;
  EACH (other, others)
    build_output(graph, 0, other);
  const bool *live = graph_live_nodes(graph);
  graph->nodes.count = count;
  NodeList found = {0};
  EACH (node, graph->nodes)
    if (live[node->id] && node->op == op)
      PUSH(graph->arena, found, node);
  return found;
}

Node *build_faulted(Graph *graph, NodeList others) {
  NodeList checks = needed_nodes(graph, others, OP_CHECK);
  return build_node(graph, OP_FAULTED, TYPE_BOOL, SCALAR_SHAPE, (Attributes){0}, checks.count, checks.items);
}

Node *draft_sound(const Draft *draft) {
  return build_unary(draft->graph, OP_NOT, build_faulted(draft->graph, (NodeList){0}));
}

bool draft_draws(const Draft *draft) {
  return needed_nodes(draft->graph, (NodeList){0}, OP_UNIFORM).count > 0;
}
