#include "plan/sequence_calls.h"

#include <inttypes.h>

#include "cpu/scan_sizes.h"
#include "cuda/scan/sizes.h"
#include "cuda/workspace.h"
#include "graph/sequence.h"
#include "support/card.h"

// With more waves of teams than this, a product of all the rows at each step is faster.
enum { MOST_CLUSTER_WAVES = 8, MOST_GLOBAL_WAVES = 2 };

// Likewise where a block would read more far fragments than this at each step, in 16 bits and in 32.
enum { MOST_FAR_READS = 32, MOST_FAR_READS_OF_FLOATS = 96 };

static const char *const cell_names[] = {"NETC_CELL_LSTM", "NETC_CELL_GRU", "NETC_CELL_TANH",
                                         "NETC_CELL_RELU"};

static Need dense(bool narrow) {
  return (Need){narrow, ARRANGE_ROW_MAJOR};
}

static Need scan_operand(const Node *node, int at) {
  if (node->op == OP_SCAN)
    return dense(at == SCAN_INPUTS || at == SCAN_WEIGHTS);
  return dense(at == SCAN_GRAD_DY || at == SCAN_GRAD_WEIGHTS || at == SCAN_GRAD_SUMS);
}

static Need scan_result(const Node *node, int slot) {
  if (node->op == OP_SCAN)
    return dense(slot == SCAN_Y || slot == SCAN_PREVIOUS || slot == SCAN_SUMS);
  return dense(slot == SCAN_DINPUTS || slot == SCAN_DPRODUCTS);
}

// Forward it is h by the transposed weights, and backward the gates' gradients by the weights.
static netc_product step_product(const netc_scanning *of, bool backward) {
  int64_t hidden = netc_step_units(of->hidden), gates = NETC_GATES(of->cell) * hidden;
  netc_product step = {.batches = of->directions, .m = of->rows};
  step.n = backward ? hidden : gates;
  step.k = backward ? gates : hidden;
  step.a = (netc_strides){step.m * step.k, step.k, 1};
  step.b = (netc_strides){gates * hidden, backward ? hidden : 1, backward ? 1 : hidden};
  return step;
}

static int most_shared_bytes(int compute_capability) {
  int kibibytes = compute_capability == 80                               ? 163
                  : compute_capability >= 90 && compute_capability < 120 ? 227
                                                                         : 99;
  return kibibytes * 1024;
}

// About how many teams a large card runs at once. The kernel's launch asks the card itself.
static int64_t likely_teams(netc_scan_team team) {
  int blocks = netc_team_blocks(team);
  return team.clustered ? 7 * (NETC_LARGEST_CLUSTER / blocks) : 128 / blocks;
}

// A second tile is multiplied while the first's messages travel, which pays in a cluster once these are long.
static bool wants_two_tiles(netc_scan_team team, int64_t rows) {
  bool long_messages = team.backward ? rows > 4 : rows * netc_team_blocks(team) > 64;
  return rows > NETC_TILE_ROWS || (team.clustered && team.narrow_bytes == 2 && long_messages);
}

// Returns false where the weights do not fit on chip, or are better not kept there.
static bool choose_team(const Call *call, const netc_scanning *of, bool backward, netc_scan_team *chosen) {
  enum { LARGEST_HIDDEN = 64 * NETC_BLOCK_UNITS };
  const Target *target = call->target;
  if (target->precision == PRECISION_F64 || target->unoptimized || of->hidden > LARGEST_HIDDEN)
    return false;
  netc_scan_team team = {of->cell, (int)of->hidden, (int)call_narrow_bytes(call), 1, .backward = backward};
  team.trades_registers = card_is_hopper(target);
  team.clustered = target->compute_capability >= 90 && netc_team_blocks(team) <= NETC_LARGEST_CLUSTER;
  int64_t tiles = of->directions * ceil_div(of->rows, NETC_TILE_ROWS);
  team.tiles = wants_two_tiles(team, ceil_div(of->directions * of->rows, likely_teams(team))) ? 2 : 1;
  int64_t excess = netc_team_shared_bytes(team) - most_shared_bytes(target->compute_capability);
  team.far = (int)ceil_div(max64(excess, 0), NETC_FRAGMENT_BYTES);
  *chosen = team;
  int64_t waves = ceil_div(tiles, team.tiles * likely_teams(team));
  if (team.far)
    return !team.clustered && waves == 1 &&
           team.far <= netc_team_fragments(team) - netc_held_fragments(team) &&
           team.far * team.tiles <= (target_is_narrow(target) ? MOST_FAR_READS : MOST_FAR_READS_OF_FLOATS);
  return waves <= (team.clustered ? MOST_CLUSTER_WAVES : MOST_GLOBAL_WAVES);
}

// The scan on chip goes step by step too on a card with no room for it, so both are described.
static void describe_cuda_scan(Call *call, const netc_scanning *of, bool backward) {
  size_t narrow_bytes = call_narrow_bytes(call);
  netc_product step = step_product(of, backward);
  size_t step_bytes = netc_cuda_matmul_workspace(&step, narrow_bytes);
  call->descriptor = arena_printf(call->arena, "%s, .overlaps = %s, .step = {%s, .workspace_bytes = %zu}",
                                  call->descriptor, call->node->attr.slot == SCAN_ALONE ? "false" : "true",
                                  product_text(call->arena, &step), step_bytes);
  call->workspace_bytes = (int64_t)(3 * netc_step_buffer_bytes(of, narrow_bytes) +
                                    netc_padded_weights_bytes(of, narrow_bytes) + step_bytes);

  netc_scan_team team;
  if (!choose_team(call, of, backward, &team))
    return;
  call->function =
      arena_printf(call->arena, "%s_on_chip<%s, %d, %d, %s, %d>", call->function, cell_names[of->cell],
                   team.hidden, team.tiles, team.clustered ? "true" : "false", team.far);
  call->header = "cuda/scan/on_chip.cuh";
  call->syncs_grid = !team.clustered;
  call->workspace_bytes =
      max64(call->workspace_bytes, likely_teams(team) * (int64_t)netc_team_workspace_bytes(team));
}

static const char *scanning_text(Arena *arena, const netc_scanning *of) {
  return arena_printf(arena,
                      ".cell = %s, .rows = %" PRId64 ", .steps = %" PRId64 ", .directions = %" PRId64
                      ", .hidden = %" PRId64,
                      cell_names[of->cell], of->rows, of->steps, of->directions, of->hidden);
}

void describe_scan_pack(Call *call) {
  const int64_t *weights = call->node->shape.dims;
  netc_scanning of = {.cell = call->node->attr.cell, .directions = weights[0], .hidden = weights[2]};
  call->function = "netc_pack_scan";
  call->descriptor_type = "netc_scanning";
  call->descriptor = scanning_text(call->arena, &of);
}

static void describe_scan(Call *call) {
  const Node *node = call->node;
  bool backward = node->op == OP_SCAN_GRAD;
  const int64_t *weights = node->operands[backward ? SCAN_GRAD_WEIGHTS : SCAN_WEIGHTS]->shape.dims;
  netc_scanning of = {.cell = node->attr.cell,
                      .rows = node->shape.dims[0],
                      .steps = node->shape.dims[1],
                      .directions = weights[0],
                      .hidden = weights[2]};
  call->function = backward ? "netc_scan_grad" : "netc_scan";
  call->header = "core/sequence.h";
  call->descriptor_type = "netc_scanning";
  call->tensors_type = backward ? "netc_scan_grad_tensors" : "netc_scan_tensors";
  call->descriptor = scanning_text(call->arena, &of);
  call->flops = 2.0 * (double)(of.rows * of.steps) *
                (double)(of.directions * NETC_GATES(of.cell) * of.hidden * of.hidden);
  if (call->target->device == DEVICE_CUDA)
    describe_cuda_scan(call, &of, backward);
  else if (node->attr.packed)
    call->workspace_bytes = netc_scan_buffers_size(&of) * (int64_t)call_narrow_bytes(call);
  else
    call->workspace_bytes = (int64_t)netc_cpu_scan_workspace(&of, call_narrow_bytes(call));
}

static Need attend_operand(const Node *node, int at) {
  (void)node;
  return dense(at != ATTEND_GRAD_LOG_TOTALS);
}

static Need attend_result(const Node *node, int slot) {
  return dense(node->op == OP_ATTEND_GRAD || slot != ATTEND_LOG_TOTALS);
}

static const char *columns_text(const Call *call, int at) {
  return arena_printf(call->arena, "{%d, %" PRId64 "}", call->node->attr.order[at],
                      call->node->operands[at]->shape.dims[2]);
}

static void describe_attend(Call *call) {
  const Node *node = call->node;
  bool backward = node->op == OP_ATTEND_GRAD;
  int64_t rows = node->shape.dims[0], queries = node->shape.dims[1], heads = node->attr.heads;
  int64_t keys = node->operands[ATTENTION_K]->shape.dims[1];
  call->function =
      arena_printf(call->arena, "netc_%s<%" PRId64 ">", op_table[node->op].name, node->shape.dims[2] / heads);
  call->header = "cuda/attend/attend.cuh";
  call->descriptor_type = "netc_attending";
  call->tensors_type = backward ? "netc_attend_grad_tensors" : "netc_attend_tensors";
  call->descriptor =
      arena_printf(call->arena,
                   ".rows = %" PRId64 ", .heads = %" PRId64 ", .queries = %" PRId64 ", .keys = %" PRId64
                   ", .q = %s, .k = %s, .v = %s, .causal = %s, .joint = %s",
                   rows, heads, queries, keys, columns_text(call, ATTENTION_Q),
                   columns_text(call, ATTENTION_K), columns_text(call, ATTENTION_V),
                   node->attr.causal ? "true" : "false", node->attr.slot ? "true" : "false");
  if (backward) // two floats for each query
    call->workspace_bytes = rows * heads * round_up(queries, NETC_ATTEND_ROWS) * 2 * (int64_t)sizeof(float);
  call->flops =
      (backward ? 10.0 : 4.0) * (double)node_count(node) * (double)keys / (node->attr.causal ? 2 : 1);
}

CallTable sequence_calls = {
    [OP_SCAN] = {.operand = scan_operand, .result = scan_result, .describe = describe_scan},
    [OP_SCAN_GRAD] = {.operand = scan_operand, .result = scan_result, .describe = describe_scan},
    [OP_ATTEND] = {.operand = attend_operand, .result = attend_result, .describe = describe_attend},
    [OP_ATTEND_GRAD] = {.operand = attend_operand, .result = attend_result, .describe = describe_attend},
};
