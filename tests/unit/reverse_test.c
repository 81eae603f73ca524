// The walk of reversal, by the nodes that it builds. The rules' values are tested in e2e/gradients_test.c.
#include <string.h>

#include "graph/build.h"
#include "graph/print.h"
#include "graph/verify.h"
#include "harness.h"
#include "reverse/reverse.h"

static Node *add_input(Graph *graph, Shape shape) {
  return build_node(graph, OP_INPUT, TYPE_FLOAT, shape, (Attributes){.slot = graph->nodes.count}, 0, NULL);
}

static Node *gradient_of(Graph *graph, Node *y, Node *x) {
  Node *gradient = NULL;
  CU_ASSERT_PTR_NULL(reverse_graph(graph, y, add_input(graph, y->shape), 1, &x, &gradient));
  CU_ASSERT_PTR_NULL(verify_graph(graph));
  return gradient;
}

static int count_op(const Graph *graph, Op op) {
  int count = 0;
  EACH (node, graph->nodes)
    count += node->op == op;
  return count;
}

TEST(reverse, sums_the_gradients_of_each_use_and_over_stretched_axes) {
  Graph *graph = graph_create(test_arena);
  Node *x = add_input(graph, SHAPE(2, 3)), *w = add_input(graph, SHAPE(1, 3));
  Node *wide = build_broadcast(graph, w, x->shape);
  gradient_of(graph, build_add(graph, build_mul(graph, x, wide), wide), w);
  CU_ASSERT_STRING_EQUAL(strstr(graph_text(graph), "%6"), "%6 = mul %5 %0: float[2, 3]\n"
                                                          "%7 = add %5 %6: float[2, 3]\n"
                                                          "%8 = sum %7 axes=[0]: float[1, 3]\n");
}

TEST(reverse, builds_only_the_gradients_that_are_asked_for) {
  Graph *graph = graph_create(test_arena);
  Node *x = add_input(graph, SHAPE(2, 3)), *w = add_input(graph, SHAPE(3, 4));
  gradient_of(graph, build_matmul(graph, x, w), w);
  CU_ASSERT_EQUAL(count_op(graph, OP_MATMUL), 2);
}

TEST(reverse, gives_nothing_through_stop_grad_or_an_int) {
  Graph *graph = graph_create(test_arena);
  Node *x = add_input(graph, SHAPE(3));
  Node *whole = build_cast(graph, build_cast(graph, x, TYPE_INT), TYPE_FLOAT);
  CU_ASSERT_PTR_NULL(gradient_of(graph, build_add(graph, whole, build_unary(graph, OP_STOP_GRAD, x)), x));
}

TEST(reverse, joins_neighbouring_slices_in_one_concat) {
  Graph *graph = graph_create(test_arena);
  Node *x = add_input(graph, SHAPE(2, 7));
  Node *right = build_slice(graph, x, 1, 4, 1, 3), *left = build_slice(graph, x, 1, 0, 1, 3);
  Node *gradient = gradient_of(graph, build_mul(graph, left, right), x);
  CU_ASSERT_FATAL(gradient->op == OP_CONCAT && gradient->operand_count == 3);
  CU_ASSERT(node_is_constant(gradient->operands[1], 0));
  CU_ASSERT_EQUAL(count_op(graph, OP_PAD), 0);
}

TEST(reverse, backward_nodes_keep_the_origin_of_what_they_reverse) {
  Graph *graph = graph_create(test_arena);
  Node *x = add_input(graph, SHAPE(3));
  graph->origin = (Origin){.span = {.begin = 12}, .name = "wave"};
  Node *y = build_unary(graph, OP_SIN, x);
  graph->origin = (Origin){.name = "later"};
  Origin origin = gradient_of(graph, y, x)->origin;
  CU_ASSERT_STRING_EQUAL(origin.name, "wave");
  CU_ASSERT(origin.span.begin == 12 && origin.phase == PHASE_BACKWARD);
  CU_ASSERT_STRING_EQUAL(graph->origin.name, "later");
}

// Those that are left out give no floats, or are made only by the passes.
TEST(reverse, every_elementwise_op_can_be_reversed_three_times) {
  for (Op op = OP_NEG; op <= OP_HARDSWISH; op++) {
    if (op_table[op].gives_bool || op == OP_WHERE)
      continue;
    Graph *graph = graph_create(test_arena);
    Node *x = add_input(graph, SHAPE(3));
    Node *y =
        build_node(graph, op, TYPE_FLOAT, x->shape, (Attributes){0}, op_table[op].arity, (Node *[]){x, x, x});
    for (int order = 0; order < 3 && y; order++)
      y = gradient_of(graph, y, x);
  }
}

TEST(verify, names_the_node_at_fault) {
  Graph *graph = graph_create(test_arena);
  Node *x = add_input(graph, SHAPE(2, 3)), *part = build_slice(graph, x, 1, 1, 1, 2);
  CU_ASSERT_PTR_NULL(verify_graph(graph));
  part->attr.start = 2;
  CU_ASSERT_STRING_EQUAL(verify_graph(graph), "%1 = slice %0 axis=1 start=2 step=1: float[2, 2]: "
                                              "its type, shape or attributes do not fit its operands");
  part->operands[0] = part;
  CU_ASSERT_PTR_NOT_NULL(strstr(verify_graph(graph), "an operand does not come before it"));
}
