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

typedef struct {
  Routine *routine;
  const Node **sources; // by node: the latest call or reduction that it is computed from, with none between
  Product **products;   // by node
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
static int64_t epilogue_parts(const Product *product, const Domain *domain) {
  const Gemm *gemm = &product->gemm;
  const Segment *segments = domain->segments;
  if (gemm->parts > 1 || domain_count(domain) != gemm->rows * gemm->columns ||
      domain_innermost(domain).reduced)
    return 0;
  if (domain->segment_count == 2 && gemm->columns % domain->kept == 0)
    return product->sum_rows * (gemm->columns / domain->kept);
  bool is_by_batch = product->problem.conv.groups > 1
                         ? domain->segment_count == 2 && domain->kept == gemm->sum_batches * gemm->columns
                         : domain->segment_count == 3 && segments[0].size == gemm->sum_batches &&
                               segments[2].size == gemm->columns;
  return is_by_batch ? product->sum_rows / gemm->sum_batches : 0;
}

// ---- Choices

static const Node *source_of(const Chooser *chooser, const Node *node) {
  if (node_kind(node) == KIND_LIBRARY || node_kind(node) == KIND_REDUCTION)
    return node;
  const Node *latest = NULL;
  for (int at = 0; at < node->operand_count; at++) {
    const Node *source = chooser->sources[node->operands[at]->id];
    latest = source && (!latest || source->id > latest->id) ? source : latest;
  }
  return latest;
}

// The product whose epilogue is likely to make a sum.
static Product *summing_product(const Chooser *chooser, const Node *node) {
  if (node->op != OP_SUM || node->type != TYPE_FLOAT || node->shape.rank == MAX_RANK)
    return NULL;
  const Node *latest = chooser->sources[node->operands[0]->id];
  Product *product = latest ? chooser->products[latest->id] : NULL;
  Domain domain = domain_of_reduction(chooser->routine, node);
  return product && domain.reduced > 1 && epilogue_parts(product, &domain) ? product : NULL;
}

// Whether the product could run as `other` says without a change to the graph.
static bool is_alternative(const Product *product, const Product *other) {
  return other->gemm.parts == product->gemm.parts && other->gemm.sum_batches == product->gemm.sum_batches;
}

// The epilogue is not yet known, so its sums get rows enough for any that it may turn out to be.
static Product *choose_product(const Routine *routine, const Node *node) {
  Product product = describe_product(routine, node), other = product;
  if (!choose_for(routine, &product))
    return NULL;
  product.sum_rows = product.gemm.sum_parts;
  for (other.problem.tensors = 1; other.problem.tensors <= MAX_TENSORS; other.problem.tensors++)
    if (choose_for(routine, &other) && is_alternative(&product, &other))
      product.sum_rows = max64(product.sum_rows, other.gemm.sum_parts);
  return arena_copy(routine->arena, &product, sizeof product);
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
    int64_t parts = epilogue_parts(product, &domain);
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
  Chooser chooser = {routine, NEW_ARRAY(routine->graph->node_arena, const Node *, count),
                     NEW_ARRAY(routine->graph->node_arena, Product *, count)};
  place_operands(routine);
  EACH (node, routine->graph->nodes) {
    chooser.sources[node->id] = source_of(&chooser, node);
    if (node->op == OP_MATMUL || node_is_conv(node))
      chooser.products[node->id] = choose_product(routine, node);
  }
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
         domain.parts == epilogue_parts(step_product(step), &domain);
}

// Sizes the kernel for what its epilogue has turned out to be.
static void reconsider(const Routine *routine, const Step *step, Product *product) {
  Product better = *product;
  NodeList tensors = {0};
  EACH (member, step->kernel->members)
    list_tensors(routine, step, member, &tensors);
  better.problem.tensors = tensors.count;
  better.problem.settled_b = step->call->operands[1].buffer->state != NULL;
  if (choose_for(routine, &better) && is_alternative(product, &better))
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
