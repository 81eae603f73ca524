// The operations of the graph, and the one table that describes them.
#ifndef GRAPH_OPS_H
#define GRAPH_OPS_H

#include <stdbool.h>

typedef enum {
  // Sources have no operands.
  OP_INPUT,    // attr.slot: the index in Net.inputs
  OP_STATE,    // attr.state, as it is when the program starts
  OP_CONSTANT, // attr.value in every element
  OP_TABLE,    // attr.table: the elements, in row-major order
  OP_IOTA,     // each element's index along attr.axis
  OP_STREAM,   // attr.slot as a scalar int: tells random draws apart without specialising their kernels
  OP_ABSENT,   // an optional operand of a library op that is not given

  // Elementwise operands have the result's shape, and all but conditions have one type.
  OP_COPY, // the same value as a node of its own
  OP_STOP_GRAD,
  OP_STORED,  // the same value in memory: narrow if attr.slot is 1, for later kernels alone if attr.start is
  OP_OPERAND, // the same value as a library call needs it: see plan/operands.h
  OP_CAST,    // to the node's type: a float is truncated, and anything but 0 is true
  OP_NEG,
  OP_ADD,
  OP_SUB,
  OP_MUL,
  OP_DIV,       // floats only
  OP_FLOOR_DIV, // ints need a divisor other than 0: see OP_CHECK
  OP_MOD,
  OP_POW,
  OP_MINIMUM, // these three pass NaN on
  OP_MAXIMUM,
  OP_CLAMP, // (x, low, high)
  OP_ABS,
  OP_FLOOR,
  OP_EXP,
  OP_EXPM1,
  OP_LOG,
  OP_SQRT,
  OP_RSQRT,
  OP_SIN,
  OP_COS,
  OP_ERF,
  OP_NORMAL_CDF,
  OP_EQ,
  OP_NE,
  OP_LT,
  OP_LE,
  OP_GT,
  OP_GE,
  OP_IS_FINITE,
  OP_AND, // bools only
  OP_OR,
  OP_NOT,
  OP_WHERE, // (condition, yes, no)
  OP_RELU,  // (x, slope)
  OP_SIGMOID,
  OP_TANH,
  OP_MISH,       // (x, threshold)
  OP_MISH_SLOPE, // (x, threshold): the gradient of mish
  OP_SOFTPLUS,   // (x, threshold)
  OP_SILU,
  OP_GELU,
  OP_GELU_TANH,
  OP_ELU, // (x, alpha)
  OP_HARDSWISH,
  OP_HASH,    // (int, int): well-mixed bits, as an int
  OP_UNIFORM, // (key, key, element), all ints: a float strictly between 0 and 1
  OP_CHECK,   // (condition, x): x where it holds; elsewhere attr.value, and fault attr.slot is raised

  // Closed forms give their first operand, which is already spelled out, and exist for their short
  // gradients. These go to the second operand alone. attr.axes are the axes that the form works along.
  OP_NORMALIZED,    // (value, x, 1 / deviation): (x - mean) / deviation; the third has the reduced shape
  OP_SOFTMAX,       // (value, x)
  OP_LOG_SOFTMAX,   // (value, x)
  OP_CROSS_ENTROPY, // (value, logits, labels, softmax); attr.value: smoothing. Value and labels are reduced

  // Views rearrange elements.
  OP_RESHAPE,
  OP_TRANSPOSE, // axis i is the operand's attr.order[i]
  OP_BROADCAST, // of the same rank: stretches axes of size 1
  OP_SLICE,     // along attr.axis, element i is the operand's attr.start + i * attr.step (which may be < 0)
  OP_PAD,      // a slice's adjoint: the operand's i lands at attr.start + i * attr.step; attr.value elsewhere
  OP_WINDOW,   // adds a last axis: [i, k] along attr.axis is attr.start + i * attr.step + k, or attr.value
  OP_UNWINDOW, // a window's adjoint before summing: the last axis lists what came from each cell, or 0
  OP_CONCAT,   // along attr.axis
  OP_GATHER,   // (x, index) along attr.axis; the index has the result's shape and is in range

  // Reductions keep attr.axes, at size 1.
  OP_SUM,
  OP_MAX,
  OP_MAX_FIRST, // the same, but its gradient goes to the first greatest alone
  OP_MIN,
  OP_ARGMAX,   // the first greatest, NaN above all, counted in row-major order across the axes
  OP_MEAN,     // of a norm, which takes the variance too and wants both from one reading
  OP_VARIANCE, // biased

  // Library ops are calls into the runtime.
  OP_MATMUL,           // [M, K] by [K, N], or [B, M, K] by [B, K, N]
  OP_CONV,             // (x [N, C, ...], filters [F, C / groups, ...]); attr.conv
  OP_CONV_GRAD_DATA,   // (dy, filters) gives dx; also the transposed convolution
  OP_CONV_GRAD_FILTER, // (x, dy) gives the filters' gradient
  OP_SCATTER,          // (values, index): a gather's adjoint, which sums into zeros along attr.axis
  OP_ALL_REDUCE,       // the sum over all processes; only those of one attr.slot share a bucket
  OP_CHAIN,            // attr.chain: dense layers in a row; see graph/chain.h
  OP_CHAIN_GRAD,
  OP_PACK,          // a product's weights, as the CPU's kernels read them; attr as the product's
  OP_PRODUCT_PARTS, // attr.product, as [parts, elements] that are still to be added up
  OP_RESULT,        // result attr.slot of a library op that has several

  // Library ops on sequences; graph/sequence.h lists their operands. The first four last until they are
  // lowered.
  OP_RECURRENT, // one layer; attr.cell
  OP_RECURRENT_GRAD,
  OP_ATTENTION, // attr.heads, attr.causal
  OP_ATTENTION_GRAD,
  OP_SCAN, // a layer's recurrence alone
  OP_SCAN_GRAD,
  OP_ATTEND, // attention in one kernel
  OP_ATTEND_GRAD,

  // Effects.
  OP_FAULTED, // a scalar bool: whether a fault has been raised, once its operands have been computed
  OP_OUTPUT,  // writes result attr.slot of the program
  OP_ASSIGN,  // gives attr.state its value for the next run

  OP_COUNT
} Op;

typedef enum {
  KIND_SOURCE,
  KIND_ELEMENTWISE,
  KIND_CLOSED_FORM,
  KIND_VIEW,
  KIND_REDUCTION,
  KIND_LIBRARY,
  KIND_EFFECT
} OpKind;

typedef struct {
  const char *name;
  OpKind kind;
  int arity;           // 0 where it varies
  const char *formula; // its spelling in C and CUDA, with $0, $1 and $2 for the operands
  const char *integer; // the same for ints, where that differs
  int cost;            // roughly, in additions
  bool gives_bool;
  int results; // of a library op that has several, each read through OP_RESULT
} OpInfo;

extern const OpInfo op_table[OP_COUNT];

#endif
