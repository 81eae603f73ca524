#include "plan/calls.h"

#include <assert.h>
#include <inttypes.h>

#include "cpu/workspace.h"
#include "cuda/scatter/sizes.h"
#include "cuda/workspace.h"
#include "plan/chain_calls.h"
#include "plan/depthwise_calls.h"
#include "plan/sequence_calls.h"

size_t call_narrow_bytes(const Call *call) {
  return (size_t)storage_bytes(storage_of(TYPE_FLOAT, true, call->target), call->target);
}

#define WORKSPACE(call, name, descriptor)                                                                    \
  ((int64_t)((call)->target->device == DEVICE_CUDA                                                           \
                 ? netc_cuda_##name##_workspace                                                              \
                 : netc_##name##_workspace)(descriptor, call_narrow_bytes(call)))

static Need matrices(const Node *node, int at) {
  (void)node, (void)at;
  return (Need){true, ARRANGE_MATRICES};
}

// An axis of size 1 is given the stride that a dense matrix would have.
static netc_strides matrix_strides(const Access *access, int rank, int64_t rows, int64_t columns) {
  netc_strides strides = {rank == 3 ? access->strides[0] : 0, access->strides[rank - 2],
                          access->strides[rank - 1]};
  if (columns == 1)
    strides.column = rows > 1 && strides.row == 1 ? rows : 1;
  if (rows == 1)
    strides.row = strides.column == 1 ? columns : 1;
  return strides;
}

static netc_strides transposed(netc_strides strides) {
  return (netc_strides){strides.batch, strides.column, strides.row};
}

static const char *strides_text(Arena *arena, netc_strides strides) {
  return arena_printf(arena, "{%" PRId64 ", %" PRId64 ", %" PRId64 "}", strides.batch, strides.row,
                      strides.column);
}

const char *product_text(Arena *arena, const netc_product *product) {
  return arena_printf(
      arena, ".batches = %" PRId64 ", .m = %" PRId64 ", .n = %" PRId64 ", .k = %" PRId64 ", .a = %s, .b = %s",
      product->batches, product->m, product->n, product->k, strides_text(arena, product->a),
      strides_text(arena, product->b));
}

netc_product product_of(const Node *node, const Access operands[2], const Access *result, bool *swapped) {
  int rank = node->shape.rank;
  netc_product product = {.batches = rank == 3 ? node->shape.dims[0] : 1,
                          .m = node->shape.dims[rank - 2],
                          .n = node->shape.dims[rank - 1],
                          .k = node->operands[0]->shape.dims[rank - 1]};
  product.a = matrix_strides(&operands[0], rank, product.m, product.k);
  product.b = matrix_strides(&operands[1], rank, product.k, product.n);
  *swapped = result->strides[rank - 1] > 1; // a column-major c is the row-major b' a'
  if (!*swapped)
    return product;
  return (netc_product){product.batches,       product.n, product.m, product.k, transposed(product.b),
                        transposed(product.a), 0};
}

void swap_operands(Call *call) {
  Access first = call->operands[0];
  call->operands[0] = call->operands[1];
  call->operands[1] = first;
}

static void describe_matmul(Call *call) {
  bool swapped;
  netc_product product = product_of(call->node, call->operands, call->results, &swapped);
  if (swapped)
    swap_operands(call);
  call->function = "netc_matmul";
  call->header = "core/library.h";
  call->descriptor_type = "netc_product";
  call->descriptor = product_text(call->arena, &product);
  call->workspace_bytes = WORKSPACE(call, matmul, &product);
  call->flops = 2 * netc_product_terms(&product);
  call->columns = product.n;
}

static Need channels_last(const Node *node, int at) {
  (void)node, (void)at;
  return (Need){true, ARRANGE_CHANNELS_LAST};
}

netc_convolution convolution_of(const Node *node) {
  ConvShapes shapes = conv_shapes(node);
  const ConvGeometry *geometry = &node->attr.conv;
  netc_convolution conv = {.rows = shapes.x.dims[0],
                           .channels = shapes.x.dims[1],
                           .filters = shapes.y.dims[1],
                           .groups = geometry->groups,
                           .per_row = geometry->per_row};
  for (int at = 0; at < MAX_SPATIAL; at++) {
    int axis = at + shapes.x.rank - MAX_SPATIAL;
    bool exists = axis >= 2;
    conv.in[at] = exists ? shapes.x.dims[axis] : 1;
    conv.out[at] = exists ? shapes.y.dims[axis] : 1;
    conv.kernel[at] = exists ? shapes.filters.dims[axis] : 1;
    conv.stride[at] = exists ? geometry->stride[axis - 2] : 1;
    conv.pad[at] = exists ? geometry->pad[axis - 2] : 0;
    conv.dilation[at] = exists ? geometry->dilation[axis - 2] : 1;
  }
  return conv;
}

static const char *triple(Arena *arena, const int64_t sizes[MAX_SPATIAL]) {
  return arena_printf(arena, "{%" PRId64 ", %" PRId64 ", %" PRId64 "}", sizes[0], sizes[1], sizes[2]);
}

static const char *convolution_text(Arena *arena, netc_convolution conv) {
  return arena_printf(
      arena,
      ".rows = %" PRId64 ", .channels = %" PRId64 ", .filters = %" PRId64 ", .groups = %" PRId64
      ", .in = %s, .out = %s, .kernel = %s, .stride = %s, .pad = %s, .dilation = %s%s",
      conv.rows, conv.channels, conv.filters, conv.groups, triple(arena, conv.in), triple(arena, conv.out),
      triple(arena, conv.kernel), triple(arena, conv.stride), triple(arena, conv.pad),
      triple(arena, conv.dilation), conv.per_row ? ", .per_row = true" : "");
}

static void describe_conv(Call *call) {
  Arena *arena = call->arena;
  Op op = call->node->op;
  netc_convolution conv = convolution_of(call->node);
  call->function = arena_printf(arena, "netc_%s", op_table[op].name);
  call->header = "core/library.h";
  call->descriptor_type = "netc_convolution";
  call->descriptor = convolution_text(arena, conv);
  call->workspace_bytes = op == OP_CONV             ? WORKSPACE(call, conv, &conv)
                          : op == OP_CONV_GRAD_DATA ? WORKSPACE(call, conv_grad_data, &conv)
                                                    : WORKSPACE(call, conv_grad_filter, &conv);
  call->flops = 2 * netc_conv_terms(&conv);
  int64_t columns = call->node->shape.dims[1], groups = netc_product_groups(&conv);
  if (op != OP_CONV_GRAD_FILTER && (groups == 1 || columns / groups % NETC_WIDEST_VECTOR == 0))
    call->columns = columns;
  prefer_depthwise(call, &conv);
}

// A packed matrix must stay as it lies, whichever way round a product could read it.
static Need product_operand(const Node *node, int at) {
  return (Need){true, node->attr.packed && at == 1 ? ARRANGE_ROW_MAJOR : ARRANGE_MATRICES};
}

static Need narrow_rows(const Node *node, int at) {
  (void)node, (void)at;
  return (Need){true, ARRANGE_ROW_MAJOR};
}

static bool packs_for_scan(const Node *node) {
  return node->shape.rank == 3 && !node->attr.conv.groups;
}

static Need weights_to_pack(const Node *node, int at) {
  return (packs_for_scan(node) ? narrow_rows : node->shape.rank == 2 ? matrices : channels_last)(node, at);
}

static void describe_pack(Call *call) {
  call->header = "cpu/fused.h";
  if (packs_for_scan(call->node)) {
    describe_scan_pack(call);
    return;
  }
  Shape weights = call->node->operands[0]->shape;
  bool is_matrix = weights.rank == 2;
  call->function = is_matrix ? "netc_pack_matmul" : "netc_pack_conv";
  call->descriptor_type = is_matrix ? "netc_product" : "netc_convolution";
  if (is_matrix) {
    netc_product product = {.batches = 1, .m = 1, .n = weights.dims[1], .k = weights.dims[0]};
    product.b = matrix_strides(&call->operands[0], 2, product.k, product.n);
    call->descriptor = product_text(call->arena, &product);
    return;
  }
  int64_t groups = call->node->attr.conv.groups;
  netc_convolution conv = {
      .rows = 1, .channels = weights.dims[1] * groups, .filters = weights.dims[0], .groups = groups};
  for (int at = 0, axis = weights.rank - MAX_SPATIAL; at < MAX_SPATIAL; at++, axis++)
    conv.kernel[at] = axis >= 2 ? weights.dims[axis] : 1;
  call->descriptor = convolution_text(call->arena, conv);
}

static Need real_rows(const Node *node, int at) {
  (void)node, (void)at;
  return (Need){false, ARRANGE_ROW_MAJOR};
}

static void describe_scatter(Call *call) {
  const Node *values = call->node->operands[0];
  int axis = call->node->attr.axis;
  netc_scattering scattering = {.outer = shape_count_of(values->shape, ALL_AXES(axis)),
                                .count = values->shape.dims[axis],
                                .size = call->node->shape.dims[axis],
                                .inner = shape_count_of(values->shape, ~ALL_AXES(axis + 1)),
                                .shared_index = node_count(call->node->operands[1]) < node_count(values)};
  call->function = "netc_scatter";
  call->header = "core/library.h";
  call->descriptor_type = "netc_scattering";
  call->descriptor = arena_printf(
      call->arena, ".outer = %" PRId64 ", .count = %" PRId64 ", .size = %" PRId64 ", .inner = %" PRId64 "%s",
      scattering.outer, scattering.count, scattering.size, scattering.inner,
      scattering.shared_index ? ", .shared_index = true" : "");
  if (call->target->device == DEVICE_CUDA)
    call->workspace_bytes = (int64_t)netc_cuda_scatter_workspace(&scattering, call_narrow_bytes(call));
  call->flops = (double)node_count(values);
}

static void describe_all_reduce(Call *call) {
  call->function = "netc_all_reduce";
  call->header = "core/library.h";
  call->descriptor_type = "netc_bucket";
  call->descriptor = arena_printf(call->arena, ".count = %" PRId64, node_count(call->node));
}

static CallTable product_calls = {
    [OP_MATMUL] = {.operand = product_operand, .result = matrices, .describe = describe_matmul},
    [OP_CONV] = {.operand = channels_last, .result = channels_last, .describe = describe_conv},
    [OP_CONV_GRAD_DATA] = {.operand = channels_last, .result = channels_last, .describe = describe_conv},
    [OP_CONV_GRAD_FILTER] = {.operand = channels_last, .result = channels_last, .describe = describe_conv},
    [OP_PACK] = {.operand = weights_to_pack, .result = weights_to_pack, .describe = describe_pack},
    [OP_PRODUCT_PARTS] = {.result = real_rows}, // its operands are placed already, and a template takes it
    [OP_SCATTER] = {.operand = narrow_rows, .result = real_rows, .describe = describe_scatter},
    [OP_ALL_REDUCE] = {.operand = real_rows, .result = real_rows, .describe = describe_all_reduce},
};

const CallRow *call_row(Op op) {
  static const CallRow *const tables[] = {product_calls, sequence_calls, chain_calls};
  for (int at = 0; at < COUNT_OF(tables); at++)
    if (tables[at][op].result)
      return &tables[at][op];
  assert(!"every library op that outlasts the passes has a row");
  return NULL;
}

Need result_need(const Node *node) {
  const Node *call = node->op == OP_RESULT ? node->operands[0] : node;
  return call_row(call->op)->result(call, node->op == OP_RESULT ? node->attr.slot : 0);
}
