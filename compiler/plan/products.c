#include "plan/products.h"

#include "graph/build.h"
#include "graph/flops.h"
#include "plan/operands.h"
#include "plan/stages.h"

enum {
  LANES = 8,
  // All of these live in registers, beside the product's own sums.
  MAX_SUMS = 4,
  MAX_TENSORS = 3, // as large as the product
  MAX_LOADS = 12
};

// Where a node's elements come from, short of any call or reduction.
typedef struct {
  const Node *latest; // of those calls and reductions
  const Node *other;  // one more of them, or an input, that is as large as the node
} Lineage;

typedef struct {
  Routine *routine;
  Lineage *lineages;  // by node
  Product **products; // by node
} Chooser;

// ---- Problems

static Product describe_product(const Routine *routine, const Node *node) {
  Product product = {.problem.op = node->op, .flops = node_flops(node)};
  if (node->op == OP_MATMUL) {
    Access operands[] = {operand_access(routine, node->operands[0]),
                         operand_access(routine, node->operands[1])};
    Access result = operand_access(routine, node);
    product.problem.product = product_of(node, operands, &result, &product.swapped);
  } else {
    product.problem.conv = convolution_of(node);
  }

  return product;
}

static bool choose_for(const Routine *routine, Product *product) {
  return choose_gemm(routine->arena, &product->problem, routine->target, &product->gemm);
}

// The parts that a sum has if the epilogue makes it, or 0 where that cannot be. Several of the sum's rows may
// lie side by side in one of the product's.
static int64_t epilogue_parts(const Gemm *gemm, const Domain *domain) {
  const Segment *segments = domain->segments;
  if (gemm->parts > 1 || domain_count(domain) != gemm->rows * gemm->columns ||
      domain_innermost(domain).reduced)
    return 0;
  if (domain->segment_count == 2 && gemm->columns % domain->kept == 0)
    return gemm->sum_parts * (gemm->columns / domain->kept);
  bool is_by_batch = domain->segment_count == 3 && segments[0].size == gemm->sum_batches &&
                     segments[2].size == gemm->columns;
  return is_by_batch ? gemm->sum_parts / gemm->sum_batches : 0;
}

// ---- Choices

static void note_origin(Lineage *lineage, const Node *node, const Node *origin) {
  if (!origin || origin == lineage->latest)
    return;
  if (origin->op != OP_INPUT && (!lineage->latest || origin->id > lineage->latest->id)) {
    const Node *earlier = lineage->latest;
    lineage->latest = origin;
    origin = earlier;
  }
  if (origin && node_count(origin) >= node_count(node))
    lineage->other = origin;
}

static Lineage lineage_of(const Chooser *chooser, const Node *node) {
  if (node_kind(node) == KIND_LIBRARY || node_kind(node) == KIND_REDUCTION)
    return (Lineage){.latest = node};
  Lineage lineage = {.other = node->op == OP_INPUT ? node : NULL};
  for (int at = 0; at < node->operand_count; at++) {
    note_origin(&lineage, node, chooser->lineages[node->operands[at]->id].latest);
    note_origin(&lineage, node, chooser->lineages[node->operands[at]->id].other);
  }
  return lineage;
}

// The product whose epilogue is likely to make a sum.
static Product *summing_product(const Chooser *chooser, const Node *node) {
  if (node->op != OP_SUM || node->type != TYPE_FLOAT || node->shape.rank == MAX_RANK)
    return NULL;
  const Node *latest = chooser->lineages[node->operands[0]->id].latest;
  Product *product = latest ? chooser->products[latest->id] : NULL;
  Domain domain = domain_of_reduction(chooser->routine, node);
  return product && domain.reduced > 1 && epilogue_parts(&product->gemm, &domain) ? product : NULL;
}

static void consider(Chooser *chooser, const Node *node) {
  chooser->lineages[node->id] = lineage_of(chooser, node);
  Product *known = summing_product(chooser, node), product;
  if (known) {
    product = *known;
    product.problem.sums = true;
    product.problem.reads_tensors |= chooser->lineages[node->operands[0]->id].other != NULL;
    if (choose_for(chooser->routine, &product))
      *known = product;
  } else if (node->op == OP_MATMUL || node_is_conv(node)) {
    product = describe_product(chooser->routine, node);
    if (choose_for(chooser->routine, &product))
      chooser->products[node->id] = arena_copy(chooser->routine->arena, &product, sizeof product);
  }
}

// ---- Rewriting

static Node *sum_of_parts(Graph *graph, const Node *original, Node *const *operands, const Product *product,
                          Order order) {
  Shape as_stored = original->shape;
  int32_t back[MAX_RANK] = {0};
  for (int at = 0; at < as_stored.rank; at++) {
    as_stored.dims[at] = original->shape.dims[order.axes[at]];
    back[order.axes[at]] = at;
  }
  Node *parts =
      build_node(graph, OP_PRODUCT_PARTS, TYPE_FLOAT, SHAPE(product->gemm.parts, node_count(original)),
                 (Attributes){.product = product}, 2, operands);
  Node *sums = build_reduce(graph, OP_SUM, parts, AXIS(0));
  return build_transpose(graph, build_reshape(graph, sums, as_stored), back);
}

static Node *rewrite(Graph *graph, const Node *original, Node *const *operands, void *context) {
  const Chooser *chooser = context;
  const Product *product = summing_product(chooser, original);
  if (product) {
    Domain domain = domain_of_reduction(chooser->routine, original);
    int64_t parts = epilogue_parts(&product->gemm, &domain);
    return parts > 1 ? build_in_parts(graph, original, operands, parts) : NULL;
  }
  product = chooser->products[original->id];
  if (!product)
    return NULL;
  if (product->gemm.parts > 1)
    return sum_of_parts(graph, original, operands, product, value_of(chooser->routine, original)->order);
  Node marked = *original;
  marked.attr.product = product;
  return graph_add_like(graph, &marked, operands);
}

Graph *choose_products(Routine *routine) {
  int count = routine->graph->nodes.count;
  Chooser chooser = {routine, NEW_ARRAY(routine->graph->node_arena, Lineage, count),
                     NEW_ARRAY(routine->graph->node_arena, Product *, count)};
  place_operands(routine);
  EACH (node, routine->graph->nodes)
    consider(&chooser, node);
  return graph_rewrite(routine->graph, sharing_graph(routine->arena), rewrite, &chooser);
}

// ---- Epilogues

// Adds the tensors as large as the product that a member reads from other steps.
static void list_tensors(const Routine *routine, const Step *step, const Node *member, NodeList *tensors) {
  EACH (leaf, value_of(routine, member)->leaves) {
    bool is_new =
        value_of(routine, leaf)->step != step && 4 * node_count(leaf) >= node_count(step->call->node);
    EACH (tensor, *tensors)
      is_new &= tensor != leaf;
    if (is_new && member != step->call->node)
      PUSH(routine->arena, *tensors, leaf);
  }
}

bool epilogue_takes(const Routine *routine, const Step *step, const Node *node) {
  const Gemm *gemm = &step_product(step)->gemm;
  NodeList tensors = {0};
  int sums = 0;
  list_tensors(routine, step, node, &tensors);
  EACH (member, step->kernel->members) {
    list_tensors(routine, step, member, &tensors);
    sums += node_kind(member) == KIND_REDUCTION;
  }
  EACH (leaf, value_of(routine, node)->leaves)
    if (value_of(routine, leaf)->step == step && node_kind(leaf) == KIND_REDUCTION)
      return false;
  if (tensors.count > MAX_TENSORS || value_of(routine, node)->loads > MAX_LOADS)
    return false;
  if (node_kind(node) != KIND_REDUCTION)
    return node_count(node) == node_count(step->call->node);
  Domain domain = domain_of_reduction(routine, node);
  return node->op == OP_SUM && node->type == TYPE_FLOAT && sums < MAX_SUMS && domain.reduced > 1 &&
         domain.parts == epilogue_parts(gemm, &domain);
}

// Without sums, whose parts are settled, the sizes can still suit what the epilogue has turned out to be.
static void reconsider(const Routine *routine, const Step *step, Product *product) {
  Product better = *product;
  better.problem.settled_b = step->call->operands[1].buffer->state != NULL;
  if (!kernel_reduces(step->kernel)) {
    NodeList tensors = {0};
    EACH (member, step->kernel->members)
      list_tensors(routine, step, member, &tensors);
    better.problem.sums = false;
    better.problem.reads_tensors = tensors.count > 0;
  }
  if (choose_for(routine, &better))
    *product = better;
}

void build_product(const Routine *routine, Step *step) {
  Call *call = step->call;
  Product *product = (Product *)step_product(step);
  if (product->swapped)
    swap_operands(call);
  reconsider(routine, step, product);
  call->flops = product->flops;
  call->result_count = 0; // the kernel stores it, if anything does
  build_kernel_on(routine, step->kernel, sweep_of_map(node_count(call->node), product->gemm.columns, LANES));
}
