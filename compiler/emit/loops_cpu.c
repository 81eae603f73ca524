// A block is one k and one part of the loop. The lanes are the innermost loop, which the compiler vectorises.
#include <assert.h>
#include <inttypes.h>

#include "emit/loops.h"

enum { LOOP = VARIES_BY(VARIABLE_LOOP), LANE = VARIES_BY(VARIABLE_LANE), LEAST_SHARED_OPERATIONS = 300000 };

static void write_position(const Printer *printer) {
  const Kernel *kernel = printer->kernel;
  const Grid *grid = &kernel->grid;
  int64_t kept = sweep_kept_count(&kernel->sweep), loop = sweep_loop_count(&kernel->sweep);
  if (uses_variable(printer, VARIABLE_KEPT))
    write_line(printer->out, "const size_t k = block %% %" PRId64 ";", kept);
  if (grid->parts == 1) {
    write_line(printer->out, "const size_t begin = 0, end = %" PRId64 ";", loop);
    return;
  }
  write_line(printer->out, "const size_t part = block / %" PRId64 ", begin = part * %" PRId64 ";", kept,
             grid->part_length);
  write_line(printer->out, "const size_t end = netc_least(begin + %" PRId64 ", %" PRId64 ");",
             grid->part_length, loop);
}

static void write_store(const Printer *printer, Store store, bool has_lanes) {
  const char *buffer = parameter_name(printer, store.buffer), *value = spell(printer, store.value);
  if (store.fault)
    write_statement(printer->out, "netc_check(%s, %s, %d);", value, buffer, store.fault);
  else
    write_statement(printer->out, "%s[%s%s] = %s;", buffer, spell(printer, store.index),
                    has_lanes ? " + lane" : "", value);
}

// The head of a loop over the lanes. Faults are raised one by one.
static const char *lane_loop(const Printer *printer, bool checks) {
  const Kernel *kernel = printer->kernel;
  const char *macro = checks                                                ? "NETC_EACH"
                      : kernel->sweep.lanes % 16 && kernel->sweep.lanes > 4 ? "NETC_RAGGED"
                                                                            : "NETC_VECTORS";
  if (kernel->columns && kernel->columns % 16 == 0)
    return "NETC_VECTORS(lane, columns.first, netc_end_of_vectors(columns))";
  return kernel->columns
             ? arena_printf(printer->arena, "%s(lane, columns.first, netc_end(columns))", macro)
             : arena_printf(printer->arena, "%s(lane, 0, %" PRId64 ")", macro, kernel->sweep.lanes);
}

static bool has_checks(const Pass *pass) {
  EACH (store, pass->stores)
    if (store.fault)
      return true;
  return false;
}

static void write_lanes(Printer *printer, const Pass *pass, const char **totals, bool has_lanes) {
  define_scalars(printer, pass->roots, LANE);
  const char **scope = open_scope(printer);
  if (has_lanes)
    write_open(printer->out, "%s", lane_loop(printer, has_checks(pass)));
  define_scalars(printer, pass->roots, 0);
  EACH (reduction, pass->reductions) {
    assert(totals);
    const char *total = arena_printf(printer->arena, "%s[%s]", totals[reduction_at], spell_lane(printer));
    write_statement(printer->out, "%s",
                    reduction_step(printer, reduction, total, spell(printer, reduction->operands[0])));
  }
  EACH (store, pass->stores)
    write_store(printer, store, has_lanes);
  if (has_lanes)
    write_close(printer->out, "");
  close_scope(printer, scope);
}

// Where the lanes' totals are combined, their number is a power of two, so that they can be halved.
static int64_t count_totals(const Sweep *sweep) {
  int64_t count = 1;
  while (count < sweep->lanes)
    count *= 2;
  return sweep_is_along_rows(sweep) ? count : round_up(sweep->lanes, 16);
}

static void write_combination(Printer *printer, const Scalar *reduction, const char *totals) {
  const Sweep *sweep = &printer->kernel->sweep;
  if (!sweep_is_along_rows(sweep) || sweep->lanes == 1) {
    printer->spelled[reduction->id] = arena_printf(printer->arena, "%s[%s]", totals, spell_lane(printer));
    return;
  }
  printer->spelled[reduction->id] = new_temporary(printer, "total");
  write_line(printer->out, "const %s %s = netc_%sfold(NETC_%s, %s, %" PRId64 ");",
             value_type(reduction->type), spell(printer, reduction),
             reduction->type == TYPE_FLOAT ? "" : "int_",
             reduction->op == OP_SUM   ? "SUM"
             : reduction->op == OP_MAX ? "MAX"
                                       : "MIN",
             totals, count_totals(sweep));
}

static void write_pass(Printer *printer, int number) {
  int64_t lanes = printer->kernel->sweep.lanes;
  Pass pass = loop_pass(printer, number);
  const char **totals = NEW_ARRAY(printer->arena, const char *, pass.reductions.count);
  define_scalars(printer, pass.roots, LOOP | LANE);
  EACH (reduction, pass.reductions) {
    totals[reduction_at] = new_temporary(printer, "totals");
    write_line(printer->out, "%s %s[%" PRId64 "];", value_type(reduction->type), totals[reduction_at],
               count_totals(&printer->kernel->sweep));
    write_line(printer->out, "NETC_FILL(%s, %s);", totals[reduction_at], reduction_start(printer, reduction));
  }
  const char **scope = open_scope(printer);
  bool turns_are_lanes = lanes == 1 && !pass.reductions.count && !has_checks(&pass);
  write_open(printer->out, "%s(r, begin, end)", turns_are_lanes ? "NETC_VECTORS" : "NETC_EACH");
  write_lanes(printer, &pass, totals, lanes > 1);
  write_close(printer->out, "");
  close_scope(printer, scope);
  EACH (reduction, pass.reductions)
    write_combination(printer, reduction, totals[reduction_at]);
}

void write_cpu_loops(Printer *printer) {
  const Kernel *kernel = printer->kernel;
  define_tables(printer);
  if (kernel->columns) {
    write_line(printer->out, "const size_t begin = rows.first, end = netc_end(rows);");
    write_pass(printer, 0);
    return;
  }
  int64_t operations = domain_count(&kernel->domain) * kernel->scalars.count;
  if (kernel->grid.blocks > 1 && operations >= LEAST_SHARED_OPERATIONS)
    write_line(printer->out, "NETC_PARALLEL(run)");
  else
    write_line(printer->out, "(void)run;");
  write_open(printer->out, "for (size_t block = 0; block < %" PRId64 "; block++)", kernel->grid.blocks);
  write_position(printer);
  for (int pass = 0; pass < kernel->passes; pass++)
    write_pass(printer, pass);
  Pass last = final_pass(printer);
  if (last.stores.count > 0)
    write_lanes(printer, &last, NULL, kernel->sweep.lanes > 1 && !sweep_is_along_rows(&kernel->sweep));
  write_close(printer->out, "");
}
