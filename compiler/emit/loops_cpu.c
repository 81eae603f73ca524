// A block is one k and one part of the loop. The lanes are the innermost loop, which the compiler vectorises.
#include <assert.h>
#include <inttypes.h>

#include "emit/loops.h"

enum { LOOP = VARIES_BY(VARIABLE_LOOP), LANE = VARIES_BY(VARIABLE_LANE), LEAST_SHARED_OPERATIONS = 300000 };

// Blocks go in the order of memory, so that a thread meets the same rows as in other kernels.
static void write_position(const Printer *printer) {
  const Kernel *kernel = printer->kernel;
  const Grid *grid = &kernel->grid;
  int64_t kept = sweep_kept_count(&kernel->sweep), loop = sweep_loop_count(&kernel->sweep);
  bool parts_are_inner = grid->parts > 1 && !kernel->sweep.domain.segments[0].reduced;
  int64_t inner = parts_are_inner ? grid->parts : kept;
  if (uses_variable(printer, VARIABLE_KEPT))
    write_line(printer->out, "const size_t k = block %c %" PRId64 ";", parts_are_inner ? '/' : '%', inner);
  if (grid->parts == 1) {
    write_line(printer->out, "const size_t begin = 0, end = %" PRId64 ";", loop);
    return;
  }
  write_line(printer->out, "const size_t part = block %c %" PRId64 ", begin = part * %" PRId64 ";",
             parts_are_inner ? '%' : '/', inner, grid->part_length);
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

// Faults are raised one by one, so a loop that checks is not vectorised.
static const char *loop_macro(const Printer *printer) {
  EACH (store, printer->kernel->stores)
    if (store.fault)
      return "NETC_EACH";
  return "NETC_VECTORS";
}

static void open_short_rows(const Printer *printer) {
  int64_t height = printer->kernel->grid.height;
  write_line(printer->out, "const size_t first = block * %" PRId64 ";", height);
  write_open(printer->out, "%s(row, first, netc_least(first + %" PRId64 ", %" PRId64 "))",
             loop_macro(printer), height, printer->kernel->domain.kept);
  write_line(printer->out, "const size_t k = row * one;");
}

static void open_lanes(const Printer *printer) {
  const Kernel *kernel = printer->kernel;
  const char *end =
      arena_printf(printer->arena, sweep_is_ragged(&kernel->sweep) ? "NETC_PADDED(%" PRId64 ")" : "%" PRId64,
                   kernel->sweep.lanes);
  if (kernel->columns)
    end = kernel->columns % 16 == 0         ? "netc_end_of_vectors(columns)"
          : sweep_is_ragged(&kernel->sweep) ? "columns.first + NETC_PADDED(columns.count)"
                                            : "netc_end(columns)";
  write_open(printer->out, "%s(lane, %s, %s)", loop_macro(printer), kernel->columns ? "columns.first" : "0",
             end);
}

// The lanes of the padding add to the totals too, but nothing, which spares those from masks.
static void write_ragged_lane(Printer *printer, const Pass *pass, const char **terms) {
  EACH (reduction, pass->reductions) {
    terms[reduction_at] = new_temporary(printer, "term");
    write_line(printer->out, "%s %s = %s;", value_type(reduction->type), terms[reduction_at],
               reduction_start(printer, reduction));
  }
  if (printer->kernel->columns)
    write_open(printer->out, "if (netc_is_lane(lane, netc_end(columns)))");
  else
    write_open(printer->out, "if (netc_is_lane(lane, %" PRId64 "))", printer->kernel->sweep.lanes);
  define_scalars(printer, pass->roots, 0);
  EACH (reduction, pass->reductions)
    write_statement(printer->out, "%s = %s;", terms[reduction_at], spell(printer, reduction->operands[0]));
  EACH (store, pass->stores)
    write_store(printer, store, true);
  write_close(printer->out, "");
}

// `totals` spells the lane's total of each reduction.
static void write_lanes(Printer *printer, const Pass *pass, const char **totals, bool has_lanes) {
  bool is_ragged = has_lanes && sweep_is_ragged(&printer->kernel->sweep);
  const char **terms = NEW_ARRAY(printer->arena, const char *, pass->reductions.count);
  define_scalars(printer, pass->roots, LANE);
  const char **scope = open_scope(printer);
  if (has_lanes)
    open_lanes(printer);
  if (is_ragged)
    write_ragged_lane(printer, pass, terms);
  else
    define_scalars(printer, pass->roots, 0);
  EACH (reduction, pass->reductions) {
    assert(totals);
    const char *term = is_ragged ? terms[reduction_at] : spell(printer, reduction->operands[0]);
    write_statement(printer->out, "%s", reduction_step(printer, reduction, totals[reduction_at], term));
  }
  for (int at = 0; !is_ragged && at < pass->stores.count; at++)
    write_store(printer, pass->stores.items[at], has_lanes);
  if (has_lanes)
    write_close(printer->out, "");
  close_scope(printer, scope);
}

// They fill whole vectors. Where they are combined, their number is a power of two, so that they can be
// halved.
static int64_t count_totals(const Sweep *sweep) {
  int64_t count = 16;
  while (count < sweep->lanes)
    count *= 2;
  return sweep_is_along_rows(sweep) ? count : round_up(sweep->lanes, 16);
}

// Returns their name.
static const char *define_totals(Printer *printer, const Scalar *reduction) {
  const Sweep *sweep = &printer->kernel->sweep;
  const char *type = value_type(reduction->type), *start = reduction_start(printer, reduction);
  const char *name = new_temporary(printer, sweep->lanes > 1 ? "totals" : "total");
  if (sweep->lanes == 1) {
    write_line(printer->out, "%s %s = %s;", type, name, start);
  } else {
    write_line(printer->out, "%s %s[%" PRId64 "];", type, name, count_totals(sweep));
    write_line(printer->out, "NETC_FILL(%s, %s);", name, start);
  }
  return name;
}

static void write_combination(Printer *printer, const Scalar *reduction, const char *totals) {
  printer->spelled[reduction->id] = new_temporary(printer, "total");
  write_line(printer->out, "const %s %s = netc_%sfold(NETC_%s, %s, %" PRId64 ");",
             value_type(reduction->type), spell(printer, reduction),
             reduction->type == TYPE_FLOAT ? "" : "int_",
             reduction->op == OP_SUM   ? "SUM"
             : reduction->op == OP_MAX ? "MAX"
                                       : "MIN",
             totals, count_totals(&printer->kernel->sweep));
}

static bool is_float_sum(const Scalar *reduction) {
  return reduction->op == OP_SUM && reduction->type == TYPE_FLOAT;
}

// Like terms round alike, so a sum's error can grow with its length. A long one is therefore taken in
// stretches of about the root of that length. Returns 0 for a pass that needs none.
static int64_t stretch_length(const Kernel *kernel, const Pass *pass) {
  enum { LEAST_STRETCH = 8, LONGEST_PLAIN_SUM = 32 };
  int64_t length = LEAST_STRETCH;
  while (2 * length * length < kernel->grid.part_length)
    length *= 2;
  EACH (reduction, pass->reductions)
    if (is_float_sum(reduction) && kernel->grid.part_length > LONGEST_PLAIN_SUM)
      return length;
  return 0;
}

static const char *lane_total(const Printer *printer, const char *name) {
  return printer->kernel->sweep.lanes > 1 ? arena_printf(printer->arena, "%s[lane]", name) : name;
}

static void write_stretches(Printer *printer, const Pass *pass, const char **totals, int64_t length) {
  const Sweep *sweep = &printer->kernel->sweep;
  const char **subtotals = NEW_ARRAY(printer->arena, const char *, pass->reductions.count);
  write_open(printer->out, "for (size_t from = begin; from < end; from += %" PRId64 ")", length);
  EACH (reduction, pass->reductions)
    subtotals[reduction_at] = is_float_sum(reduction) ? lane_total(printer, define_totals(printer, reduction))
                                                      : totals[reduction_at];
  write_open(printer->out, "NETC_EACH(r, from, netc_least(from + %" PRId64 ", end))", length);
  write_lanes(printer, pass, subtotals, sweep->lanes > 1);
  write_close(printer->out, "");
  if (sweep->lanes > 1)
    write_open(printer->out, "NETC_VECTORS(lane, 0, %" PRId64 ")", round_up(sweep->lanes, 16));
  EACH (reduction, pass->reductions)
    if (is_float_sum(reduction))
      write_statement(printer->out, "%s += %s;", totals[reduction_at], subtotals[reduction_at]);
  if (sweep->lanes > 1)
    write_close(printer->out, "");
  write_close(printer->out, "");
}

static void write_terms(Printer *printer, const Pass *pass, const char **totals) {
  const Kernel *kernel = printer->kernel;
  bool has_lanes = kernel->sweep.lanes > 1;
  if (kernel->grid.height > 1)
    write_open(printer->out, "NETC_SHORT_LOOP(r, %" PRId64 ",", kernel->domain.reduced);
  else
    write_open(printer->out, "%s(r, begin, end)",
               has_lanes || pass->reductions.count ? "NETC_EACH" : loop_macro(printer));
  write_lanes(printer, pass, totals, has_lanes);
  write_close(printer->out, kernel->grid.height > 1 ? ")" : "");
}

static void write_pass(Printer *printer, int number) {
  const Kernel *kernel = printer->kernel;
  bool has_lanes = kernel->sweep.lanes > 1;
  Pass pass = loop_pass(printer, number);
  const char **names = NEW_ARRAY(printer->arena, const char *, pass.reductions.count);
  const char **totals = NEW_ARRAY(printer->arena, const char *, pass.reductions.count);
  define_scalars(printer, pass.roots, LOOP | LANE);
  EACH (reduction, pass.reductions) {
    names[reduction_at] = define_totals(printer, reduction);
    totals[reduction_at] = lane_total(printer, names[reduction_at]);
  }
  const char **scope = open_scope(printer);
  int64_t stretch = stretch_length(kernel, &pass);
  if (stretch)
    write_stretches(printer, &pass, totals, stretch);
  else
    write_terms(printer, &pass, totals);
  close_scope(printer, scope);
  EACH (reduction, pass.reductions)
    if (has_lanes && sweep_is_along_rows(&kernel->sweep))
      write_combination(printer, reduction, names[reduction_at]);
    else
      printer->spelled[reduction->id] = totals[reduction_at];
}

static bool needs_one(const Kernel *kernel) {
  EACH (scalar, kernel->scalars)
    if (picks_for_all_lanes(scalar))
      return true;
  return kernel->grid.height > 1;
}

void write_cpu_loops(Printer *printer) {
  const Kernel *kernel = printer->kernel;
  define_tables(printer);
  if (needs_one(kernel))
    write_line(printer->out, "const size_t one = netc_unknown_one();");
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
  (kernel->grid.height > 1 ? open_short_rows : write_position)(printer);
  for (int pass = 0; pass < kernel->passes; pass++)
    write_pass(printer, pass);
  Pass last = final_pass(printer);
  if (last.stores.count > 0)
    write_lanes(printer, &last, NULL, kernel->sweep.lanes > 1 && !sweep_is_along_rows(&kernel->sweep));
  if (kernel->grid.height > 1)
    write_close(printer->out, "");
  write_close(printer->out, "");
}
