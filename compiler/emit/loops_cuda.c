// Threads lie side by side along the lanes' variable. Each takes one k, and every so-many-th r of its part.
#include <assert.h>
#include <inttypes.h>

#include "emit/loops.h"

enum { THREADS = 256, LOOP = VARIES_BY(VARIABLE_LOOP), LANE = VARIES_BY(VARIABLE_LANE) };

// How many threads of a block lie along one variable, and which of them this one is.
typedef struct {
  int64_t count;
  const char *own;
} Threads;

typedef struct {
  Printer *printer;
  Writer *out;
  const Grid *grid;
  int64_t lanes;
  bool along_rows;
  Threads kept, loop;
  const char *block; // its number, in the order of the elements
  bool is_one_turn;
  bool has_idle; // threads without a k, which only take part in barriers
} Loops;

static const char *plus(Arena *arena, const char *a, int64_t factor, const char *b) {
  if (!a)
    return b ? b : "0";
  const char *product = factor == 1 ? a : arena_printf(arena, "%s * %" PRId64, a, factor);
  return b ? arena_printf(arena, "%s + %s", product, b) : product;
}

static Loops start_loops(Printer *printer) {
  const Kernel *kernel = printer->kernel;
  const Grid *grid = &kernel->grid;
  Threads across = {grid->width, NULL}, down = {grid->height, NULL};
  if (grid->width > 1)
    across.own = grid->height > 1 ? arena_printf(printer->arena, "threadIdx.x %% %" PRId64, grid->width)
                                  : "threadIdx.x";
  if (grid->height > 1)
    down.own =
        grid->width > 1 ? arena_printf(printer->arena, "threadIdx.x / %" PRId64, grid->width) : "threadIdx.x";
  bool along_rows = sweep_is_along_rows(&kernel->sweep);
  Loops loops = {.printer = printer,
                 .out = printer->out,
                 .grid = grid,
                 .lanes = kernel->sweep.lanes,
                 .along_rows = along_rows,
                 .kept = along_rows ? down : across,
                 .loop = along_rows ? across : down,
                 .block = grid->backwards && grid->blocks > 1 ? "reversed" : "block"};
  loops.is_one_turn = along_rows && grid->parts == 1 && loops.loop.count == sweep_loop_count(&kernel->sweep);
  loops.has_idle =
      sweep_kept_count(&kernel->sweep) % loops.kept.count || grid->width * grid->height < THREADS;
  return loops;
}

static void write_kept(const Loops *loops, int64_t across) {
  Printer *printer = loops->printer;
  Arena *arena = printer->arena;
  const char *type = index_type(printer),
             *block = arena_printf(arena, "%s%s", printer->kernel->is_wide ? "(size_t)" : "", loops->block);
  int64_t count = sweep_kept_count(&printer->kernel->sweep), busy = loops->grid->width * loops->grid->height;
  if (loops->grid->parts > 1)
    block = arena_printf(arena, "%s %% %" PRId64, block, across);
  const char *k = plus(arena, across > 1 ? block : NULL, loops->kept.count, loops->kept.own);
  if (loops->has_idle) {
    const char *in_range = count % loops->kept.count ? arena_printf(arena, "%s < %" PRId64, k, count) : "";
    const char *in_block = busy < THREADS ? arena_printf(arena, "threadIdx.x < %" PRId64, busy) : "";
    write_statement(loops->out, "const bool busy = %s%s%s;", in_range, *in_range && *in_block ? " && " : "",
                    in_block);
    k = arena_printf(arena, "busy ? %s : 0", k);
  }
  if (uses_variable(printer, VARIABLE_KEPT))
    write_statement(loops->out, "const %s k = %s;", type, k);
}

static void write_position(const Loops *loops) {
  Printer *printer = loops->printer;
  Arena *arena = printer->arena;
  const Grid *grid = loops->grid;
  const char *type = index_type(printer);
  int64_t across = grid->blocks / grid->parts, count = sweep_loop_count(&printer->kernel->sweep);
  if (grid->backwards && grid->blocks > 1)
    write_line(loops->out, "const unsigned reversed = %" PRId64 " - block;", grid->blocks - 1);
  write_kept(loops, across);
  if (loops->is_one_turn) {
    if (uses_variable(printer, VARIABLE_LOOP))
      write_line(loops->out, "const %s r = %s;", type, loops->loop.own);
    return;
  }
  const char *end = arena_printf(arena, "%" PRId64, count);
  if (grid->parts > 1) {
    write_line(loops->out, "const %s part = %s;", type,
               across > 1 ? arena_printf(arena, "%s / %" PRId64, loops->block, across) : loops->block);
    end = arena_printf(arena, "(part + 1) * %" PRId64, grid->part_length);
    if (grid->parts * grid->part_length > count)
      end = arena_printf(arena, "netc_least<%s>(%s, %" PRId64 ")", type, end, count);
  }
  write_statement(loops->out, "const %s begin = %s, end = %s;", type,
                  plus(arena, grid->parts > 1 ? "part" : NULL, grid->part_length, loops->loop.own),
                  loops->has_idle ? arena_printf(arena, "busy ? %s : 0", end) : end);
}

static void open_lanes(const Loops *loops) {
  write_open(loops->out, "NETC_UNROLL for (unsigned lane = 0; lane < %" PRId64 "; lane++)", loops->lanes);
}

// Computes the lanes, adds them to the totals, and stores them.
static void write_lanes(const Loops *loops, const Pass *pass, const char **totals, bool has_lanes) {
  Printer *printer = loops->printer;
  const char **outputs = NEW_ARRAY(printer->arena, const char *, pass->stores.count);
  define_scalars(printer, pass->roots, LANE);
  EACH (store, pass->stores)
    if (has_lanes && !store.fault) {
      outputs[store_at] = new_temporary(printer, "out");
      write_line(loops->out, "%s %s[%" PRId64 "];", value_type(store.value->type), outputs[store_at],
                 loops->lanes);
    }
  const char **scope = open_scope(printer);
  if (has_lanes)
    open_lanes(loops);
  define_scalars(printer, pass->roots, 0);
  EACH (reduction, pass->reductions) {
    assert(totals);
    const char *total = arena_printf(printer->arena, "%s[%s]", totals[reduction_at], spell_lane(printer));
    write_statement(loops->out, "%s",
                    reduction_step(printer, reduction, total, spell(printer, reduction->operands[0])));
  }
  EACH (store, pass->stores)
    if (store.fault)
      write_statement(loops->out, "netc_check(%s, %s, %d);", spell(printer, store.value),
                      parameter_name(printer, store.buffer), store.fault);
    else if (has_lanes)
      write_statement(loops->out, "%s[lane] = %s;", outputs[store_at], spell(printer, store.value));
    else
      write_statement(loops->out, "netc_set(%s, %s);", spell_address(printer, store.buffer, store.index),
                      spell(printer, store.value));
  if (has_lanes)
    write_close(loops->out, "");
  close_scope(printer, scope);
  EACH (store, pass->stores)
    if (outputs[store_at])
      write_statement(loops->out, "netc_store(%s, %s);", spell_address(printer, store.buffer, store.index),
                      outputs[store_at]);
}

void write_cuda_lanes(Printer *printer, const Pass *pass, const char **totals) {
  Loops loops = {.printer = printer, .out = printer->out, .lanes = printer->kernel->sweep.lanes};
  write_lanes(&loops, pass, totals, true);
}

// The packs that can be loaded for several turns at once: their addresses need no other load.
static void find_fetches(const Printer *printer, const Scalar *scalar, bool *visited, ScalarList *fetches) {
  if (visited[scalar->id] || !scalar_varies(scalar, VARIABLE_LOOP))
    return;
  visited[scalar->id] = true;
  if (scalar->kind == SCALAR_PACK && !scalar_varies(scalar->operands[0], VARIABLE_DATA) &&
      !scalar_varies(scalar->operands[1], VARIABLE_DATA))
    PUSH(printer->arena, *fetches, scalar);
  for (int at = 0; at < scalar->operand_count; at++)
    find_fetches(printer, scalar->operands[at], visited, fetches);
}

static const char **open_turn(const Loops *loops) {
  write_open(loops->out, "NETC_UNROLL for (unsigned turn = 0; turn < %" PRId64 "; turn++)",
             loops->grid->batch);
  write_line(loops->out, "const %s r = first + %s;", index_type(loops->printer),
             plus(loops->printer->arena, "turn", loops->loop.count, NULL));
  return open_scope(loops->printer);
}

// The compiler would not move a load above the stores of the turn before.
static void write_fetches(const Loops *loops, ScalarList fetches) {
  Printer *printer = loops->printer;
  const char **packs = NEW_ARRAY(printer->arena, const char *, fetches.count);
  EACH (fetch, fetches) {
    const char *name = new_temporary(printer, "in");
    packs[fetch_at] = arena_printf(printer->arena, "%s[turn]", name);
    write_line(loops->out, "netc_pack<%s, %" PRId64 "> %s[%" PRId64 "];",
               storage_type(fetch->buffer->storage), loops->lanes, name, loops->grid->batch);
  }
  const char **scope = open_turn(loops);
  EACH (fetch, fetches) {
    const Scalar *guard = fetch->operands[1];
    define_scalars(printer, (ScalarList){.items = fetch->operands, .count = 2}, 0);
    write_statement(loops->out, "%s = netc_load<%" PRId64 ">(%s, r < end%s);", packs[fetch_at], loops->lanes,
                    spell_address(printer, fetch->buffer, fetch->operands[0]),
                    scalar_is(guard, 1) ? ""
                                        : arena_printf(printer->arena, " && (%s)", spell(printer, guard)));
  }
  write_close(loops->out, "");
  close_scope(printer, scope);
  EACH (fetch, fetches)
    printer->spelled[fetch->id] = packs[fetch_at];
}

static void write_loop(const Loops *loops, const Pass *pass, const char **totals) {
  Printer *printer = loops->printer;
  const char **scope = open_scope(printer), *type = index_type(printer);
  bool *visited = NEW_ARRAY(printer->arena, bool, printer->kernel->scalar_count);
  ScalarList fetches = {0};
  for (int at = 0; loops->grid->batch > 1 && at < pass->roots.count; at++)
    find_fetches(printer, pass->roots.items[at], visited, &fetches);
  if (loops->is_one_turn) {
    write_open(loops->out, "%s", loops->has_idle ? "if (busy)" : "");
  } else if (fetches.count > 0) {
    write_open(loops->out, "NETC_ROLLED for (%s first = begin; first < end; first += %" PRId64 ")", type,
               loops->loop.count * loops->grid->batch);
    write_fetches(loops, fetches);
    open_turn(loops);
    write_line(loops->out, "if (r >= end)");
    write_line(loops->out, "  break;");
  } else {
    write_open(loops->out, "NETC_ROLLED for (%s r = begin; r < end; r += %" PRId64 ")", type,
               loops->loop.count);
  }
  write_lanes(loops, pass, totals, loops->lanes > 1);
  if (fetches.count > 0)
    write_close(loops->out, "");
  write_close(loops->out, "");
  close_scope(printer, scope);
}

static void write_combination(const Loops *loops, const Scalar *reduction, const char *totals) {
  Printer *printer = loops->printer;
  const char *name = op_table[reduction->op].name, *result;
  if (loops->along_rows) {
    result = new_temporary(printer, name);
    write_statement(loops->out, "const %s %s = netc_reduce_row<%" PRId64 ", netc_%s>(%s);",
                    value_type(reduction->type), result, loops->grid->width, name, totals);
  } else {
    result = arena_printf(printer->arena, "%s[%s]", totals, spell_lane(printer));
    if (loops->grid->height > 1)
      write_statement(loops->out, "netc_reduce_column<%" PRId64 ", %" PRId64 ", netc_%s>(%s);",
                      loops->grid->width, loops->grid->height, name, totals);
  }
  printer->spelled[reduction->id] = result;
}

static void write_pass(const Loops *loops, int number) {
  Printer *printer = loops->printer;
  Pass pass = loop_pass(printer, number);
  const char **totals = NEW_ARRAY(printer->arena, const char *, pass.reductions.count);
  define_scalars(printer, pass.roots, loops->is_one_turn ? LANE : LOOP | LANE);
  EACH (reduction, pass.reductions) {
    totals[reduction_at] = new_temporary(printer, "totals");
    write_line(loops->out, "%s %s[%" PRId64 "];", value_type(reduction->type), totals[reduction_at],
               loops->lanes);
    write_line(loops->out, "netc_fill(%s, %s);", totals[reduction_at], reduction_start(printer, reduction));
  }
  write_loop(loops, &pass, totals);
  EACH (reduction, pass.reductions)
    write_combination(loops, reduction, totals[reduction_at]);
}

// One thread for each k stores what belongs to k alone.
static void write_results(const Loops *loops) {
  Pass pass = final_pass(loops->printer);
  if (pass.stores.count == 0)
    return;
  const char *leads =
      loops->loop.own ? arena_printf(loops->printer->arena, "%s == 0", loops->loop.own) : NULL;
  if (leads || loops->has_idle)
    write_open(loops->out, "if (%s%s%s)", loops->has_idle ? "busy" : "",
               leads && loops->has_idle ? " && " : "", leads ? leads : "");
  write_lanes(loops, &pass, NULL, loops->lanes > 1 && !loops->along_rows);
  if (leads || loops->has_idle)
    write_close(loops->out, "");
}

// What the results need besides the reductions is on its way while those run.
static void fetch_for_results(Printer *printer) {
  bool *needed = NEW_ARRAY(printer->arena, bool, printer->kernel->scalar_count);
  Pass pass = final_pass(printer);
  ScalarList loads = {0}, scalars = printer->kernel->scalars;
  EACH (root, pass.roots)
    needed[root->id] = true;
  for (int at = scalars.count - 1; at >= 0; at--)
    for (int operand = 0;
         scalars.items[at]->kind != SCALAR_REDUCTION && operand < scalars.items[at]->operand_count; operand++)
      needed[scalars.items[at]->operands[operand]->id] |= needed[scalars.items[at]->id];
  EACH (scalar, scalars)
    if (needed[scalar->id] && scalar->pass == 0 &&
        (scalar->kind == SCALAR_PACK || scalar->kind == SCALAR_LOAD))
      PUSH(printer->arena, loads, scalar);
  define_scalars(printer, loads, LOOP | LANE);
}

void write_cuda_loops(Printer *printer) {
  Loops loops = start_loops(printer);
  define_tables(printer);
  write_position(&loops);
  fetch_for_results(printer);
  for (int pass = 0; pass < printer->kernel->passes; pass++)
    write_pass(&loops, pass);
  write_results(&loops);
}
