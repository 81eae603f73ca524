// The typed op graph: nodes in single-assignment form, each after its operands.
#ifndef GRAPH_GRAPH_H
#define GRAPH_GRAPH_H

#include "graph/ops.h"
#include "graph/shape.h"
#include "support/map.h"
#include "support/source.h"

// TYPE_FLOAT is the net's real type. A byte is only stored: it is cast before any arithmetic.
typedef enum { TYPE_FLOAT, TYPE_INT, TYPE_BOOL, TYPE_BYTE } Type;

typedef enum { PHASE_FORWARD, PHASE_BACKWARD, PHASE_UPDATE } Phase;

// Where a node comes from. A backward node has the span and the name of the node that it reverses.
typedef struct {
  Span span;
  const char *name; // the dotted name of the statement, such as "layer1.0.conv1"; never NULL
  Phase phase;
} Origin;

typedef enum {
  ROLE_WEIGHT,    // saved under its own name: parameters and running statistics
  ROLE_OPTIMIZER, // moments and the like, which start at zero and are kept for resuming
  ROLE_PREPARED,  // computed from the weights by a program's `prepare`
  ROLE_CONTROL    // one of the scalar ints of netc_control
} Role;

// A tensor that lasts from one run of a program to the next.
typedef struct State {
  const char *name;
  Role role;
  Type type;
  Shape shape;
  int slot;                 // its index in Net.states; the control words come first, in their order
  bool trained;             // whether the optimizer may change it
  bool narrow;              // whether it is kept in 16 bits, where the precision is mixed
  const struct State *like; // the weight that it belongs to and is laid out as, or NULL
  Span span;
} State;

typedef struct {
  // The padding before each spatial axis. That after it follows from the sizes, and may differ.
  int64_t stride[MAX_SPATIAL], pad[MAX_SPATIAL], dilation[MAX_SPATIAL];
  int64_t groups;
  int64_t per_row; // 1 where each row has its own filters: they are then [N * F, C, ...]
  int64_t joined;  // on cpu, where not 0, each group stands for this many, with zeros between their filters
} ConvGeometry;

// What an op needs besides its operands; ops.h says which. Unused fields are zero. Nodes are compared by
// these bytes, so the fields leave no padding.
typedef struct {
  double value;
  int64_t start, step;
  int32_t axis, slot;
  Axes axes;
  int32_t parts; // of a reduction, where over 1: it gives this many partial results, along a new first axis
  int32_t order[MAX_RANK];
  const State *state;
  const double *table;
  const struct Chain *chain;
  const struct Product *product; // once a template has been chosen: see plan/products.h
  ConvGeometry conv;
  int64_t packed; // of a product: whether its second operand is an OP_PACK's result
  int64_t heads;
  int32_t causal, cell; // a flag, and a netc_cell
} Attributes;

typedef struct Node {
  int id; // its index in Graph.nodes
  Op op;
  Type type;
  Shape shape;
  int operand_count;
  struct Node **operands;
  Attributes attr;
  Origin origin;
} Node;

typedef LIST(Node *) NodeList;

typedef struct Graph {
  Arena *arena;
  Arena *node_arena; // within `arena`
  NodeList nodes;
  Origin origin; // given to the nodes that are added next

  // Where set, every node that is asked for goes through this function, which may return an equal one.
  Node *(*simplify)(struct Graph *graph, const Node *wanted);
  Map known; // for graph_share
} Graph;

Graph *graph_create(Arena *arena);

// Adds a copy of `wanted`, with the graph's current origin. The builders in build.h are the usual way here.
Node *graph_add(Graph *graph, const Node *wanted);

// The same without simplification, except that a node which the graph already has is returned instead.
Node *graph_share(Graph *graph, const Node *wanted);

// Adds a node like `original`, which may be of another graph, on other operands.
Node *graph_add_like(Graph *graph, const Node *original, Node *const *operands);

// Returns a flag for each node: whether an OP_OUTPUT or OP_ASSIGN depends on it.
bool *graph_live_nodes(const Graph *graph);

// Returns what stands in the new graph for `original`, whose operands there are given, or NULL to copy it.
typedef Node *Rewrite(Graph *graph, const Node *original, Node *const *operands, void *context);

// Frees the nodes of a graph that nothing points into any more, and returns `successor`.
Graph *graph_supersede(Graph *graph, Graph *successor);

// Builds the live part of `from` in `into`, a node at a time. `rewrite` may be NULL. Returns `into`.
Graph *graph_rewrite(const Graph *from, Graph *into, Rewrite *rewrite, void *context);

static inline OpKind node_kind(const Node *node) {
  return op_table[node->op].kind;
}

static inline int64_t node_count(const Node *node) {
  return shape_count(node->shape);
}

static inline bool node_is_constant(const Node *node, double value) {
  return node->op == OP_CONSTANT && node->attr.value == value;
}

static inline bool node_is_conv(const Node *node) {
  return node->op == OP_CONV || node->op == OP_CONV_GRAD_DATA || node->op == OP_CONV_GRAD_FILTER;
}

// The three tensors of a convolution, whichever of them the node computes.
typedef struct {
  Shape x, filters, y;
} ConvShapes;

ConvShapes conv_shapes(const Node *node);

// What OP_SUM, OP_MIN or OP_MAX gives for no elements, and so the value that changes no result.
double reduction_identity(Op op, Type type);

const char *type_name(Type type);

#endif
