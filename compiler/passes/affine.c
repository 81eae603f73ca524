// A batchnorm is (x - mean) * scale * weight + bias, and its gradient has five such vectors. Here they become
// x * a + b and g * a + x * b + c, with vectors that are computed once. Moving an offset across a product
// costs digits where the mean is far from 0, so it is done only for 16-bit products, which have none to lose.
#include "graph/build.h"
#include "passes/passes.h"

enum { MAX_TERMS = 2, LEAST_REPEATS = 16 };

// tensors[0] * factors[0] + ... + offset. The factors and the offset are vectors that have not been
// broadcast; NULL stands for 1 and for 0.
typedef struct {
  int count;
  Node *tensors[MAX_TERMS], *factors[MAX_TERMS], *offset;
  Shape shape; // that of the vectors, broadcast against each other
  int spelled; // how many vectors the node reads, as it stands
} Affine;

typedef struct {
  Graph *graph;
  Map known; // by the id of a node of the new graph
} Folder;

static Shape all_ones(const Node *x) {
  return shape_reduced(x->shape, ALL_AXES(x->shape.rank));
}

static Affine as_tensor(Node *x) {
  return (Affine){.count = 1, .tensors = {x}, .shape = all_ones(x)};
}

static Affine affine_of(const Folder *folder, Node *x) {
  if (x->op == OP_CONSTANT)
    return (Affine){.offset = build_constant(folder->graph, TYPE_FLOAT, all_ones(x), x->attr.value),
                    .shape = all_ones(x)};
  if (x->op == OP_BROADCAST && node_count(x->operands[0]) * LEAST_REPEATS <= node_count(x))
    return (Affine){.offset = x->operands[0], .shape = x->operands[0]->shape, .spelled = 1};
  const Affine *known = map_find(&folder->known, &x->id, sizeof x->id);
  return known ? *known : as_tensor(x);
}

// Vectors along different axes would make a matrix.
static bool join_shapes(Shape a, Shape b, Shape *joint) {
  shape_broadcast(a, b, joint);
  return shape_equal(*joint, a) || shape_equal(*joint, b);
}

static bool has_product(const Affine *form) {
  for (int at = 0; at < form->count; at++)
    if (comes_from_product(form->tensors[at]))
      return true;
  return false;
}

static Node *times(Graph *graph, Node *a, Node *b) {
  return a ? build_mul(graph, a, b) : b;
}

static bool scale(Graph *graph, Affine *form, const Affine *vector) {
  if (vector->count > 0 || !join_shapes(form->shape, vector->shape, &form->shape) ||
      (form->offset && form->count && !has_product(form)))
    return false;
  for (int at = 0; at < form->count; at++)
    form->factors[at] = times(graph, form->factors[at], vector->offset);
  form->offset = form->offset ? build_mul(graph, form->offset, vector->offset) : NULL;
  form->spelled += vector->spelled;
  return true;
}

static Node *negated(Graph *graph, Node *vector, Shape shape) {
  return vector ? build_unary(graph, OP_NEG, vector) : build_constant(graph, TYPE_FLOAT, shape, -1);
}

static bool add(Graph *graph, Affine *form, Affine other, bool subtracts) {
  if (form->count + other.count > MAX_TERMS || !join_shapes(form->shape, other.shape, &form->shape))
    return false;
  for (int at = 0; at < other.count; at++) {
    form->tensors[form->count] = other.tensors[at];
    form->factors[form->count++] =
        subtracts ? negated(graph, other.factors[at], all_ones(other.tensors[at])) : other.factors[at];
  }
  if (other.offset && form->offset)
    form->offset = build_binary(graph, subtracts ? OP_SUB : OP_ADD, form->offset, other.offset);
  else if (other.offset)
    form->offset = subtracts ? build_unary(graph, OP_NEG, other.offset) : other.offset;
  form->spelled += other.spelled;
  return true;
}

static int count_vectors(const Affine *form) {
  int count = form->offset && form->offset->op != OP_CONSTANT;
  for (int at = 0; at < form->count; at++)
    count += form->factors[at] && form->factors[at]->op != OP_CONSTANT;
  return count;
}

static Node *spell(Graph *graph, const Affine *form) {
  Node *sum = form->offset;
  for (int at = 0; at < form->count; at++) {
    Node *term = times(graph, form->factors[at], form->tensors[at]);
    sum = sum ? build_add(graph, term, sum) : term;
  }
  return sum;
}

static bool combine(const Folder *folder, Op op, Node *const *operands, Affine *form) {
  Affine a = affine_of(folder, operands[0]), b = affine_of(folder, operands[1]);
  if (op != OP_MUL)
    return *form = a, add(folder->graph, form, b, op == OP_SUB);
  *form = a.count > 0 ? a : b;
  return scale(folder->graph, form, a.count > 0 ? &b : &a);
}

static Node *fold_arithmetic(Folder *folder, const Node *original, Node *const *operands) {
  Affine form;
  if (!combine(folder, original->op, operands, &form) || form.count == 0 || form.spelled == 0)
    return NULL;
  bool is_shorter = count_vectors(&form) < form.spelled && has_product(&form) && form.factors[0];
  Node *node = is_shorter ? spell(folder->graph, &form) : graph_add_like(folder->graph, original, operands);
  form.spelled = is_shorter ? count_vectors(&form) : form.spelled;
  *map_slot(folder->graph->arena, &folder->known, &node->id, sizeof node->id) =
      arena_copy(folder->graph->arena, &form, sizeof form);
  return node;
}

// sum(g * (x * a + b)) = a * sum(g * x) + b * sum(g), and the last sum is the bias's gradient.
static Node *fold_sum(const Folder *folder, Node *product, Axes axes) {
  Graph *graph = folder->graph;
  for (int side = 0; product->op == OP_MUL && side < 2; side++) {
    Affine form = affine_of(folder, product->operands[side]);
    Node *g = product->operands[1 - side];
    if (form.count != 1 || !form.offset || !has_product(&form) || shape_count_of(form.shape, axes) > 1)
      continue;
    Node *weighted = build_reduce(graph, OP_SUM, build_mul(graph, g, form.tensors[0]), axes);
    return build_add(graph, times(graph, form.factors[0], weighted),
                     build_mul(graph, form.offset, build_reduce(graph, OP_SUM, g, axes)));
  }
  return NULL;
}

static Node *fold(Graph *graph, const Node *original, Node *const *operands, void *context) {
  (void)graph;
  Op op = original->op;
  if (original->type != TYPE_FLOAT || original->origin.phase == PHASE_UPDATE)
    return NULL;
  if (op == OP_SUM && original->origin.phase == PHASE_BACKWARD)
    return fold_sum(context, operands[0], original->attr.axes);
  return op == OP_ADD || op == OP_SUB || op == OP_MUL ? fold_arithmetic(context, original, operands) : NULL;
}

Graph *fold_affine(const Graph *graph, const Target *target) {
  Folder folder = {.graph = simplifying_graph(graph->arena, target)};
  return graph_rewrite(graph, folder.graph, fold, &folder);
}
