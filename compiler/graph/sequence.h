// Builders of recurrent layers and attention, and the order of their ops' operands and results.
#ifndef GRAPH_SEQUENCE_H
#define GRAPH_SEQUENCE_H

#include "core/sequence.h"
#include "graph/graph.h"

// As in PyTorch, with G = NETC_GATES(cell): [G * H, F], [G * H, H], [G * H] and [G * H].
typedef struct {
  Node *weight_ih, *weight_hh, *bias_ih, *bias_hh;
} RecurrentWeights;

// One layer. Its second direction, if it has two, runs backwards.
typedef struct {
  netc_cell cell;
  int directions;
  RecurrentWeights weights[2];
  Node *x;       // [N, T, F]
  Node *lengths; // ints [N], known to be from 0 to T; or NULL
  Node *h0, *c0; // [N, directions, H], or NULL for zeros
} RecurrentLayer;

typedef struct {
  Node *y;     // [N, T, directions * H]
  Node *h, *c; // [N, directions, H]; c is NULL but for an LSTM
} RecurrentResults;

RecurrentResults build_recurrent(Graph *graph, const RecurrentLayer *layer);

// q is [N, T, heads * W], k is [N, S, heads * W] and v is [N, S, heads * V]; the result is [N, T, heads * V].
// `lengths` holds N ints, known to be from 1 to S, or is NULL.
Node *build_attention(Graph *graph, Node *q, Node *k, Node *v, int64_t heads, bool causal, Node *lengths);

// OP_RECURRENT's operands, with the directions' weights stacked along a new first axis. OP_RECURRENT_GRAD
// takes them too, then the rest; its result i is the gradient of operand i.
enum {
  RECURRENT_X,
  RECURRENT_H0,
  RECURRENT_C0,
  RECURRENT_WEIGHT_IH,
  RECURRENT_WEIGHT_HH,
  RECURRENT_BIAS_IH,
  RECURRENT_BIAS_HH,
  RECURRENT_LENGTHS,
  RECURRENT_OPERANDS,
  RECURRENT_GIVEN_Y = RECURRENT_OPERANDS,
  RECURRENT_DY,
  RECURRENT_DH,
  RECURRENT_DC,
  RECURRENT_GRAD_OPERANDS
};
enum { RECURRENT_Y, RECURRENT_H, RECURRENT_C, RECURRENT_RESULTS };

// The same for OP_ATTENTION, which has one result, and OP_ATTENTION_GRAD.
enum {
  ATTENTION_Q,
  ATTENTION_K,
  ATTENTION_V,
  ATTENTION_LENGTHS,
  ATTENTION_OPERANDS,
  ATTENTION_GIVEN_Y = ATTENTION_OPERANDS,
  ATTENTION_DY,
  ATTENTION_GRAD_OPERANDS
};

// The lowered ops follow the tensors of their functions in core/sequence.h. In OP_ATTEND and its gradient,
// attr.order has the columns at which q, k and v start in their operands, and attr.slot is `joint`.
enum { SCAN_INPUTS, SCAN_WEIGHTS, SCAN_BIAS_IH, SCAN_BIAS_HH, SCAN_LENGTHS, SCAN_H0, SCAN_C0 };
enum { SCAN_Y, SCAN_H, SCAN_C, SCAN_PREVIOUS, SCAN_SUMS, SCAN_MEMORY };
enum { SCAN_GRAD_DY, SCAN_GRAD_DH, SCAN_GRAD_DC, SCAN_GRAD_WEIGHTS, SCAN_GRAD_LENGTHS, SCAN_GRAD_SUMS };
enum { SCAN_DINPUTS, SCAN_DPRODUCTS, SCAN_DH0, SCAN_DC0 };
enum { ATTEND_Y, ATTEND_LOG_TOTALS };
enum { ATTEND_GRAD_Y = ATTENTION_OPERANDS, ATTEND_GRAD_LOG_TOTALS };

// An OP_SCAN's attr.slot. Two stacked layers overlap by going a part of the sequence at a time.
typedef enum { SCAN_ALONE, SCAN_LEADS, SCAN_FOLLOWS } ScanOverlap;

static inline bool node_is_given(const Node *node) {
  return node->op != OP_ABSENT;
}

Node *build_optional(Graph *graph, Node *node); // the node, or OP_ABSENT for NULL

#endif
