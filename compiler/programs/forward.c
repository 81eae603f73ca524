#include "programs/forward.h"

#include "graph/build.h"
#include "programs/draft.h"

Node *build_team_sum(Graph *graph, const Target *target, Node *x, SumKind kind) {
  if (!target->mpi)
    return x;
  return build_node(graph, OP_ALL_REDUCE, TYPE_FLOAT, x->shape, (Attributes){.slot = (int)kind}, 1, &x);
}

static Node *build_step_totals(Graph *graph, const Trace *trace, Total loss) {
  TotalList totals = {0};
  PUSH(graph->arena, totals, loss);
  EACH (metric, trace->metrics)
    PUSH(graph->arena, totals, build_total(graph, metric, NULL));
  return build_totals_table(graph, totals);
}

// What a step computes besides gradients, which meet no checks of their own.
static NodeList step_values(const Forward *forward, const Trace *trace) {
  Arena *arena = trace->graph->arena;
  NodeList values = {0};
  PUSH(arena, values, forward->totals);
  if (trace->optimizer.rate)
    PUSH(arena, values, trace->optimizer.rate);
  EACH (statistic, forward->statistics)
    PUSH(arena, values, statistic.value);
  return values;
}

// Sums the totals and averages the statistics. Returns a check that fails where only another process's has.
static Node *share_records(Forward *forward, Net *net, Graph *graph, const Target *target, Node *faulted) {
  Node *own_faults = build_cast(graph, faulted, TYPE_FLOAT), *one = build_like(graph, own_faults, 1);
  Node *processes = build_team_sum(graph, target, one, SUM_RECORDS);
  Node *faults = build_team_sum(graph, target, own_faults, SUM_RECORDS);
  forward->total.sum = build_team_sum(graph, target, forward->total.sum, SUM_RECORDS);
  forward->totals = build_team_sum(graph, target, forward->totals, SUM_RECORDS);
  EACH (statistic, forward->statistics) {
    Node *sum = build_team_sum(graph, target, statistic.value, SUM_RECORDS);
    forward->statistics.items[statistic_at].value = build_div(graph, sum, processes);
  }
  Node *explained = build_binary(graph, OP_OR, faulted, build_with_number(graph, OP_EQ, faults, 0));
  return build_check(graph, explained, faults, 0, net_add_fault(net, NETC_FAULT_ELSEWHERE));
}

Forward build_forward(Net *net, const Trace *trace, const Target *target) {
  Graph *graph = trace->graph;
  Forward forward = {.total = build_total(graph, trace->loss, NULL)};
  forward.totals = build_step_totals(graph, trace, forward.total);
  EACH (statistic, trace->statistics)
    PUSH(net->arena, forward.statistics, statistic);
  NodeList checked = step_values(&forward, trace);

  graph->origin = (Origin){trace->loss.span, trace->loss.name, PHASE_FORWARD};
  forward.total.weight = build_team_sum(graph, target, forward.total.weight, SUM_DIVISOR);
  if (target->mpi)
    PUSH(net->arena, checked, share_records(&forward, net, graph, target, build_faulted(graph, checked)));
  forward.loss = build_per_weight(graph, forward.total.sum, forward.total);

  Node *finite = build_unary(graph, OP_IS_FINITE, forward.loss);
  int fault = net_add_fault(net, "the loss is not finite");
  PUSH(net->arena, checked, build_check(graph, finite, forward.loss, 0, fault));
  forward.sound = build_unary(graph, OP_NOT, build_faulted(graph, checked));
  return forward;
}
