// Library ops as calls into the runtime: what each needs of its tensors, and how it is described.
#ifndef PLAN_CALLS_H
#define PLAN_CALLS_H

#include "core/library.h"
#include "plan/buffer.h"

typedef enum {
  ARRANGE_ANYHOW,
  ARRANGE_ROW_MAJOR,
  ARRANGE_CHANNELS_LAST, // row-major once axis 1 has moved to the end
  ARRANGE_MATRICES,      // one of the last two axes has stride 1
  ARRANGE_ROWS           // the last axis has stride 1
} Arrangement;

// On cuda a tensor starts on a multiple of 16 bytes. Where the strides of ARRANGE_MATRICES and ARRANGE_ROWS
// are not such multiples, the tensor is dense. Results are dense, and the last two mean row-major for them.
typedef struct {
  bool narrow; // a float is a netc_narrow, not a netc_real
  Arrangement arrangement;
} Need;

// It is spelled function(run, &descriptor, operands..., results..., workspace).
typedef struct {
  Arena *arena;
  const Target *target;
  const Node *node;
  // `describe` may reorder these. An absent operand, or a result that nothing reads, has no buffer: it is
  // NULL.
  Access *operands, *results;
  int operand_count, result_count;

  // `describe` sets the rest.
  const char *function;        // "netc_conv", or an instance of a CUDA template
  const char *header;          // under runtime/, such as "core/library.h"; a .cuh is compiled by nvcc
  const char *descriptor_type; // "netc_convolution"
  const char *descriptor;      // its designated initialisers, except .workspace_bytes
  const char *tensors_type;    // where set, the operands and results are passed as one such struct
  int64_t workspace_bytes;
  double flops;
  int64_t columns; // of the result, where a form in cpu/fused.h would cut them into whole vectors
  int64_t blocks, threads, shared_bytes; // instead, where its row is a kernel
  bool syncs_grid; // whether its blocks wait for each other, so that no two such calls may run at once
} Call;

typedef struct {
  Need (*operand)(const Node *node, int at);
  Need (*result)(const Node *node, int slot);
  void (*describe)(Call *call);
  bool is_kernel; // whether it is one generated kernel, which unlike a function may read the caller's memory
} CallRow;

typedef const CallRow CallTable[OP_COUNT];

const CallRow *call_row(Op op);

// How a call gives the result that a library node, or an OP_RESULT of one, stands for.
Need result_need(const Node *node);

// The size of a netc_narrow.
size_t call_narrow_bytes(const Call *call);

// The sizes of a matmul. It is `swapped` where it takes the operands in the other order.
netc_product product_of(const Node *node, const Access operands[2], const Access *result, bool *swapped);
void swap_operands(Call *call);

netc_convolution convolution_of(const Node *node);

// A product's designated initialisers, except .workspace_bytes.
const char *product_text(Arena *arena, const netc_product *product);

#endif
