#include "plan/chain_calls.h"

#include "cuda/chain/sizes.h"
#include "graph/chain.h"
#include "graph/flops.h"
#include "plan/routine.h"
#include "support/card.h"

enum {
  FORWARD_WARPS = 16,
  WIDEST_REAL_RESULT = 16 // a result so narrow is most likely an output, and costs little in 32 bits
};

// The kernel rounds what it reads itself, so it takes the caller's input and the weights as they are.
static Need chain_operand(const Node *node, int at) {
  bool is_given = at == 0 && node_beneath_views(node->operands[0])->op == OP_INPUT;
  bool is_gradient = node->op == OP_CHAIN_GRAD && at == node->operand_count - 1;
  return (Need){(at == 0 && !is_given) || is_gradient, ARRANGE_ROW_MAJOR};
}

static Need chain_result(const Node *node, int slot) {
  bool narrow =
      node->op == OP_CHAIN ? node->shape.dims[node->shape.rank - 1] > WIDEST_REAL_RESULT : slot == CHAIN_DX;
  return (Need){narrow, ARRANGE_ROW_MAJOR};
}

static void describe_chain(Call *call) {
  const Chain *chain = call->node->attr.chain;
  bool backward = call->node->op == OP_CHAIN_GRAD;
  int warps = backward ? chain->gradient_warps : 0;
  call->flops = node_flops(call->node);
  call->threads = 32LL * (backward ? warps : FORWARD_WARPS);
  call->blocks = backward ? chain->parts
                          : min64(ceil_div(chain_rows(call->node), 64), card_multiprocessors(call->target));
  call->shared_bytes = backward ? NETC_ONES_BYTES : 0;
  for (const ChainLayer *layer = chain->layers; layer < chain->layers + chain->count; layer++)
    call->shared_bytes += netc_layer_bytes((int)layer->in, (int)layer->out) +
                          netc_layer_tile_bytes((int)layer->in, (int)layer->out, warps);
}

CallTable chain_calls = {[OP_CHAIN] = {chain_operand, chain_result, describe_chain, .is_kernel = true},
                         [OP_CHAIN_GRAD] = {chain_operand, chain_result, describe_chain, .is_kernel = true}};
