#include "blocks.h"
#include "workspace.h"

typedef struct {
  netc_blocking blocking;
  const netc_product *product;
  const netc_real *a, *b;
} Matmul;

static void pack_b(const netc_blocking *blocking, const netc_piece *piece, netc_real *packed) {
  const Matmul *matmul = (const Matmul *)blocking;
  netc_strides b = matmul->product->b;
  const netc_real *start =
      matmul->b + piece->batch * b.batch + piece->depth.first * b.row + piece->columns.first * b.column;
  netc_pack(packed, piece->depth.count, piece->columns.count, (netc_range){0, piece->depth.count},
            (netc_matrix){start, b.row, b.column});
}

static void multiply(const netc_blocking *blocking, const netc_piece *piece) {
  const Matmul *matmul = (const Matmul *)blocking;
  netc_strides a = matmul->product->a;
  netc_multiply_piece(blocking, piece, (netc_matrix){matmul->a + piece->batch * a.batch, a.row, a.column});
}

static Matmul describe(const netc_product *product, const netc_real *a, const netc_real *b) {
  netc_blocking blocking = {.batches = product->batches,
                            .m = product->m,
                            .n = product->n,
                            .k = product->k,
                            .run = product->k,
                            .parts = netc_sum_parts(product->batches * product->m * product->n, product->k),
                            .groups = 1,
                            .copies_a = netc_is_worth_copying(product->a.row, product->a.column),
                            .pack = pack_b,
                            .multiply = multiply};
  return (Matmul){blocking, product, a, b};
}

void netc_pack_matmul(netc_run *run, const netc_product *product, const netc_real *b, netc_real *packed,
                      void *workspace) {
  (void)workspace;
  Matmul matmul = describe(product, NULL, b);
  netc_pack_blocks(run, &matmul.blocking, packed);
}

void netc_fused_matmul(netc_run *run, const netc_product *product, const netc_real *a, const netc_real *b,
                       netc_real *c, void *workspace, netc_fusion fusion) {
  Matmul matmul = describe(product, a, b);
  matmul.blocking.c = c;
  matmul.blocking.partials = workspace;
  matmul.blocking.packed = fusion.packed ? b : NULL;
  matmul.blocking.epilogue = fusion.epilogue;
  netc_multiply_blocks(run, &matmul.blocking);
}

void netc_matmul(netc_run *run, const netc_product *product, const netc_real *a, const netc_real *b,
                 netc_real *c, void *workspace) {
  netc_fused_matmul(run, product, a, b, c, workspace, (netc_fusion){0});
}
