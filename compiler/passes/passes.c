#include "passes/passes.h"

#include "passes/sequence.h"
#include "support/card.h"

static Graph *run_pass(Graph *graph, Rewrite *pass, const Target *target) {
  return graph_supersede(graph,
                         graph_rewrite(graph, simplifying_graph(graph->arena, target), pass, (void *)target));
}

static Graph *optimize_graph(Graph *graph, const Target *target) {
  graph = run_pass(graph_supersede(graph, lower_sequences(graph, target)), NULL, target);
  if (!target->unoptimized && target->device == DEVICE_CUDA)
    graph = run_pass(graph, expand_depthwise, target);
  if (!target->unoptimized)
    graph = run_pass(graph, merge_narrow_groups, target);
  if (!target->unoptimized && target_is_narrow(target))
    graph = graph_supersede(graph, fold_affine(graph, target));
  if (!target->unoptimized)
    graph = run_pass(graph, shrink_pool_gradients, target);
  graph = run_pass(graph, expand_reductions, target);
  if (!target->unoptimized)
    graph = graph_supersede(graph, recompute_activations(graph, target));
  if (!target->unoptimized && target->device == DEVICE_CUDA && !card_runs_templates(target))
    graph = run_pass(graph, copy_uneven_padding, target);
  if (!target->unoptimized && target->device == DEVICE_CUDA)
    graph = run_pass(run_pass(graph, fit_tensor_cores, target), carry_padding, target);
  return target->mpi ? bucket_sums(graph, target) : graph;
}

void optimize_net(Net *net, const Target *target) {
  for (Program *program = net->programs; program < net->programs + NETC_PROGRAM_COUNT; program++)
    if (program->graph)
      program->graph = optimize_graph(program->graph, target);
}
