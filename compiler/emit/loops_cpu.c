// A block is one k and one part of the loop. The lanes are the innermost loop, which the compiler vectorises.
#include <assert.h>
#include <inttypes.h>

#include "emit/loops.h"

enum { LOOP = VARIES_BY(VARIABLE_LOOP), LANE = VARIES_BY(VARIABLE_LANE) };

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

static void write_lanes(Printer *printer, const Pass *pass, const char **totals, bool has_lanes) {
  bool checks = false;
  EACH (store, pass->stores)
    checks |= store.fault;
  define_scalars(printer, pass->roots, LANE);
  const char **scope = open_scope(printer);
  if (has_lanes)
    write_open(printer->out, "%sfor (size_t lane = 0; lane < %" PRId64 "; lane++)",
               checks ? "" : "NETC_SIMD ", printer->kernel->sweep.lanes);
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

static void write_combination(Printer *printer, const Scalar *reduction, const char *totals) {
  const Sweep *sweep = &printer->kernel->sweep;
  const char *first = arena_printf(printer->arena, "%s[0]", totals),
             *each = arena_printf(printer->arena, "%s[lane]", totals);
  bool combines = sweep_is_along_rows(sweep) && sweep->lanes > 1;
  if (combines) {
    write_line(printer->out, "for (size_t lane = 1; lane < %" PRId64 "; lane++)", sweep->lanes);
    write_line(printer->out, "  %s", reduction_step(printer, reduction, first, each));
  }
  printer->spelled[reduction->id] = combines || sweep->lanes == 1 ? first : each;
}

static void write_pass(Printer *printer, int number) {
  int64_t lanes = printer->kernel->sweep.lanes;
  Pass pass = loop_pass(printer, number);
  const char **totals = NEW_ARRAY(printer->arena, const char *, pass.reductions.count);
  define_scalars(printer, pass.roots, LOOP | LANE);
  EACH (reduction, pass.reductions) {
    totals[reduction_at] = new_temporary(printer, "totals");
    write_line(printer->out, "%s %s[%" PRId64 "];", value_type(reduction->type), totals[reduction_at], lanes);
    write_line(printer->out, "NETC_FILL(%s, %s);", totals[reduction_at], reduction_start(printer, reduction));
  }
  const char **scope = open_scope(printer);
  write_open(printer->out, "for (size_t r = begin; r < end; r++)");
  write_lanes(printer, &pass, totals, lanes > 1);
  write_close(printer->out, "");
  close_scope(printer, scope);
  EACH (reduction, pass.reductions)
    write_combination(printer, reduction, totals[reduction_at]);
}

void write_cpu_loops(Printer *printer) {
  const Kernel *kernel = printer->kernel;
  define_tables(printer);
  write_line(printer->out, "NETC_PARALLEL(run, %" PRId64 ")",
             kernel->grid.blocks > 1 ? domain_count(&kernel->domain) * kernel->scalars.count : 0);
  write_open(printer->out, "for (size_t block = 0; block < %" PRId64 "; block++)", kernel->grid.blocks);
  write_position(printer);
  for (int pass = 0; pass < kernel->passes; pass++)
    write_pass(printer, pass);
  Pass last = final_pass(printer);
  if (last.stores.count > 0)
    write_lanes(printer, &last, NULL, kernel->sweep.lanes > 1 && !sweep_is_along_rows(&kernel->sweep));
  write_close(printer->out, "");
}
