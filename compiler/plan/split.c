// The parts depend on the shapes alone, so that a sum's bits do not depend on the machine that runs it.
#include "graph/build.h"
#include "plan/domain.h"
#include "plan/stages.h"

enum {
  GPU_BLOCKS = 264,          // enough to fill a large card
  GPU_ROW_TERMS = 16384,     // as many as one block takes along a row
  GPU_COLUMN_TERMS = 1024,   // and down its columns
  GPU_LEAST_ELEMENTS = 4096, // for a block
  GPU_WAVE_ELEMENTS = 49152, // with this many for each block, more blocks even out the load
  GPU_MOST_WAVES = 6,
  GPU_BLOCK_COLUMNS = 256,
  GPU_SHORT_RUN = 32,
  GPU_LEAST_RUNS = 64,
  GPU_LEAST_FOR_STAGES = 1 << 20, // elements that are worth another launch
  CPU_TASKS = 64,
  CPU_LEAST_ELEMENTS = 16384, // for a task
  CPU_TASK_COLUMNS = 256,
  CPU_MOST_TERMS = 8192 // longer sums would lose digits
};

static int64_t gpu_parts(const Domain *domain) {
  bool along_rows = domain_innermost(domain).reduced;
  if (domain->reduced <= (along_rows ? GPU_ROW_TERMS : GPU_COLUMN_TERMS))
    return 1;
  int64_t blocks = along_rows ? domain->kept : ceil_div(domain->kept, GPU_BLOCK_COLUMNS);
  int64_t waves = min64(max64(domain_count(domain) / (GPU_BLOCKS * GPU_WAVE_ELEMENTS), 1), GPU_MOST_WAVES);
  return min64(waves * GPU_BLOCKS / blocks,
               min64(domain_count(domain) / blocks / GPU_LEAST_ELEMENTS, domain->reduced / 32));
}

static int64_t cpu_parts(const Domain *domain) {
  int64_t tasks = domain_innermost(domain).reduced ? domain->kept : ceil_div(domain->kept, CPU_TASK_COLUMNS);
  int64_t for_threads = min64(CPU_TASKS / tasks, domain_count(domain) / tasks / CPU_LEAST_ELEMENTS);
  return min64(max64(for_threads, domain->reduced / CPU_MOST_TERMS),
               min64(domain->reduced / 32, CPU_MOST_TERMS));
}

Node *build_in_parts(Graph *graph, const Node *original, Node *const *operands, int64_t parts) {
  Attributes attr = {.axes = original->attr.axes, .parts = (int32_t)parts};
  Node *partial = build_node(graph, original->op, original->type, shape_insert(original->shape, 0, parts),
                             attr, 1, operands);
  return build_reshape(graph, build_reduce(graph, original->op, partial, AXIS(0)), original->shape);
}

// The axes of a reduction's innermost run, where that is too short to be read in whole lines, as are the
// channels of a group in channels-last memory; or else 0.
static Axes short_inner_axes(const Routine *routine, const Node *reduction, const Domain *domain) {
  const Node *x = reduction->operands[0];
  Segment inner = domain_innermost(domain);
  if (!inner.reduced || inner.size > GPU_SHORT_RUN || domain->reduced < GPU_LEAST_RUNS * inner.size ||
      domain_count(domain) < GPU_LEAST_FOR_STAGES)
    return 0;
  Axes axes = 0;
  for (int at = x->shape.rank - 1; shape_count_of(x->shape, axes) < inner.size; at--)
    axes |= AXIS(value_of(routine, x)->order.axes[at]);
  return axes & reduction->attr.axes;
}

// First down the columns, as if the innermost run were kept, and then along that.
static Node *build_in_stages(Graph *graph, const Node *original, Node *const *operands, Domain domain,
                             Axes inner) {
  int64_t run = domain.segments[--domain.segment_count].size;
  domain.segments[domain.segment_count - 1].size *= run;
  domain.kept *= run, domain.reduced /= run;
  Node first = *original;
  first.attr.axes &= ~inner;
  first.shape = shape_reduced(operands[0]->shape, first.attr.axes);
  int64_t parts = gpu_parts(&domain);
  Node *columns =
      parts > 1 ? build_in_parts(graph, &first, operands, parts) : graph_add_like(graph, &first, operands);
  return build_reduce(graph, original->op, columns, inner);
}

static Node *split(Graph *graph, const Node *original, Node *const *operands, void *context) {
  const Routine *routine = context;
  if (node_kind(original) != KIND_REDUCTION || original->shape.rank == MAX_RANK || original->attr.parts > 1)
    return NULL;
  Domain domain = domain_of_reduction(routine, original);
  Axes inner = routine_is_cuda(routine) ? short_inner_axes(routine, original, &domain) : 0;
  if (inner)
    return build_in_stages(graph, original, operands, domain, inner);
  int64_t parts = routine_is_cuda(routine) ? gpu_parts(&domain) : cpu_parts(&domain);
  return parts > 1 ? build_in_parts(graph, original, operands, parts) : NULL;
}

Graph *split_reductions(const Routine *routine) {
  return graph_rewrite(routine->graph, sharing_graph(routine->arena), split, (void *)routine);
}
