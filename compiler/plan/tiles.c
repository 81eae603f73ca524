// A thread that computes neighbouring pixels together shares the loads and the work where their windows
// overlap, and knows which taps a stride lets through. Tiles are tried, and the cheapest that fits is taken.
#include "plan/index.h"
#include "plan/kernel.h"

enum {
  MAX_REGISTERS = 128,
  SPARE_REGISTERS = 20,
  MAX_TILE = 16,
  MAX_SCALARS = 6000,        // for nvcc's sake
  LEAST_THREADS = 132 * 384, // to fill a large card
  COST_OF_LOAD = 3,
  COST_OF_DIGIT = 4
};

typedef struct {
  double instructions; // for each element
  int64_t registers;
  bool scatters; // whether lanes are loaded one by one: neighbouring threads must then stay neighbours
} Cost;

static int instructions_of(const Scalar *scalar) {
  switch (scalar->kind) {
  case SCALAR_LINEAR: return scalar->operand_count > 0 && !index_is_displaced(scalar);
  case SCALAR_DIGIT: return COST_OF_DIGIT;
  case SCALAR_LOAD:
  case SCALAR_PACK: return COST_OF_LOAD;
  case SCALAR_ELEMENT: return scalar->operands[0]->buffer->storage != STORAGE_REAL;
  case SCALAR_APPLY:
    return scalar->op == OP_MUL ? 0 : op_table[scalar->op].cost; // most products fuse with a sum
  default: return 1;
  }
}

static Cost cost_of(const Routine *routine, const Kernel *kernel, Sweep sweep) {
  Arena *scratch = arena_create();
  Kernel trial = try_sweep(routine, scratch, kernel, sweep);
  int64_t instructions = trial.stores.count * (COST_OF_LOAD + sweep.lanes), bytes = 0;
  bool scatters = false;
  EACH (scalar, trial.scalars) {
    scatters |= scalar->kind == SCALAR_LOAD && scalar_varies(scalar, VARIABLE_LANE) &&
                scalar_varies(scalar, VARIABLE_LOOP);
    if (scalar_varies(scalar, VARIABLE_LOOP))
      instructions += instructions_of(scalar) * (scalar_varies(scalar, VARIABLE_LANE) ? sweep.lanes : 1);
    if (scalar->kind == SCALAR_PACK)
      bytes += max64(4, sweep.lanes * storage_bytes(scalar->buffer->storage, routine->target));
    if (scalar->kind == SCALAR_REDUCTION)
      bytes += sweep.lanes * storage_bytes(STORAGE_REAL, routine->target);
  }
  // One result takes the registers of the loads as they are used up. Any others need their own.
  EACH (store, trial.stores)
    if (store.in_loop && store.buffer == trial.stores.items[0].buffer)
      bytes += sweep.lanes * storage_bytes(store.buffer->storage, routine->target) / 2;
    else if (store.in_loop)
      bytes += sweep.lanes * storage_bytes(STORAGE_REAL, routine->target);
  Cost cost = {(double)instructions / (double)(sweep.lanes * sweep_tile_size(&sweep)),
               trial.scalars.count > MAX_SCALARS ? INT32_MAX : bytes / 4 + SPARE_REGISTERS, scatters};
  arena_destroy(scratch);
  return cost;
}

// The innermost three axes of what the kernel runs over: channels, width and height, as it were.
static void find_inner_sizes(const Routine *routine, const Kernel *kernel, int64_t sizes[3]) {
  const Node *first = kernel->members.items[0],
             *x = node_kind(first) == KIND_REDUCTION ? first->operands[0] : first;
  Order order = value_of(routine, x)->order;
  sizes[0] = sizes[1] = sizes[2] = 1;
  for (int at = x->shape.rank - 1, found = 0; at >= 0 && found < 3; at--)
    if (x->shape.dims[order.axes[at]] > 1)
      sizes[found++] = x->shape.dims[order.axes[at]];
}

// Running out of registers costs occupancy at first, and then spills.
static double penalized(Cost cost) {
  double excess = (double)cost.registers / MAX_REGISTERS;
  return excess > 1 ? cost.instructions * excess * excess * excess * 1.2 : cost.instructions;
}

Sweep tile_windows(const Routine *routine, const Kernel *kernel, Sweep plain) {
  static const int64_t factors[] = {1, 2, 3, 4, 7};
  int64_t sizes[3], count = domain_count(&kernel->domain);
  find_inner_sizes(routine, kernel, sizes);
  Sweep best = plain, tiled = kernel_reduces(kernel) ? plain : sweep_of_map(count, sizes[0], plain.lanes);
  if (plain.lanes < 2 || sizes[0] % plain.lanes || tiled.domain.kept != sizes[0] ||
      sweep_is_along_rows(&tiled) || !can_spread_columns(sizes[0] / plain.lanes))
    return plain;
  Cost untiled = cost_of(routine, kernel, plain);
  if (untiled.scatters)
    return plain;
  double least = 0.9 * penalized(untiled);
  for (; tiled.lanes >= 2 && can_spread_columns(sizes[0] / tiled.lanes); tiled.lanes /= 2)
    for (int choice = 0; choice < COUNT_OF(factors) * COUNT_OF(factors); choice++) {
      tiled.tiles[0] = (Tile){sizes[1], factors[choice % COUNT_OF(factors)]};
      tiled.tiles[1] = (Tile){sizes[2], factors[choice / COUNT_OF(factors)]};
      int64_t size = sweep_tile_size(&tiled);
      if (sizes[1] % tiled.tiles[0].factor || sizes[2] % tiled.tiles[1].factor || size > MAX_TILE ||
          count / (size * tiled.lanes) < LEAST_THREADS)
        continue;
      double cost = penalized(cost_of(routine, kernel, tiled));
      best = cost < least ? tiled : best;
      least = cost < least ? cost : least;
    }
  return best;
}
