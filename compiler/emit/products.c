// A product's kernel gives netc_gemm its epilogue: runtime/cuda/gemm/epilogue.cuh says in what form.
#include "plan/products.h"
#include <inttypes.h>

#include "emit/loops.h"
#include "emit/templates.h"

static const char *product_parameters(Arena *arena, const Step *step, Names *names) {
  Writer scratch = {.arena = arena};
  Printer printer = start_printer(&scratch, step->call->target, step->kernel, names);
  return arena_printf(arena, "const netc_narrow *a, const netc_narrow *b, %s", parameter_list(&printer));
}

static void write_epilogue(Printer *printer, const Pass *sums) {
  Writer *out = printer->out;
  Pass pass = loop_pass(printer, 0);
  const char **totals = NEW_ARRAY(printer->arena, const char *, sums->stores.count);
  pass.reductions = (ScalarList){0};
  EACH (store, sums->stores) {
    PUSH(printer->arena, pass.reductions, store.value);
    totals[store_at] = arena_printf(printer->arena, "totals[%d]", store_at);
  }
  EACH (scalar, printer->kernel->scalars)
    if (scalar->kind == SCALAR_PRODUCT)
      printer->spelled[scalar->id] = "product[lane]";
  if (uses_variable(printer, VARIABLE_KEPT))
    write_line(out, "const %s k = column / NETC_OCTET;", index_type(printer));
  define_tables(printer);
  define_scalars(printer, pass.roots, VARIES_BY(VARIABLE_LANE));
  write_open(out, "return [=](const float (&product)[NETC_OCTET], auto &%s)",
             sums->stores.count ? "totals" : "");
  write_cuda_lanes(printer, &pass, totals);
  write_close(out, ";");
}

static void write_product(Writer *out, const Step *step, const char *name, Names *names) {
  Printer printer = start_printer(out, step->call->target, step->kernel, names);
  const Gemm *gemm = &step_product(step)->gemm;
  Pass sums = final_pass(&printer);
  Writer ending = {.arena = out->arena};
  EACH (store, sums.stores)
    write_text(&ending, ", %s", parameter_name(&printer, store.buffer));
  write_statement(
      out, step->kernel->grid.backwards ? "using %s_gemm = netc_backwards<%s>;" : "using %s_gemm = %s;", name,
      gemm->type);
  write_statement(out, "NETC_GEMM_KERNEL(%s_gemm, %" PRId64 ", %" PRId64 ", %" PRId64 ")", name, gemm->blocks,
                  gemm->threads, gemm->shared_bytes);
  write_open(out, "%s(%s)", name, product_parameters(out->arena, step, names));
  write_open(out, "netc_gemm<%s_gemm%s>(a, b, [=](%s r, unsigned column)", name,
             sums.stores.count ? arena_printf(out->arena, ", %" PRId64, step_product(step)->sum_rows) : "",
             index_type(&printer));
  write_epilogue(&printer, &sums);
  write_close(out, arena_printf(out->arena, "%s);", written(&ending)));
  write_close(out, "");
}

const Template product_template = {"cuda/gemm/gemm.cuh", product_parameters, write_product};
