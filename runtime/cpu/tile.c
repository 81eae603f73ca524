#include "tile.h"

typedef netc_vector Sums[NETC_TILE_ROWS][NETC_TILE_VECTORS];

NETC_INLINE void add_outer_product(Sums sums, int rows, int vectors, const netc_tile_rows a, int64_t at,
                                   const netc_real *b) {
  netc_vector across[NETC_TILE_VECTORS];
  NETC_UNROLLED (int vector = 0; vector < vectors; vector++)
    across[vector] = netc_vector_at(b + vector * NETC_LANES);
  NETC_UNROLLED (int row = 0; row < rows; row++) {
    netc_vector down = netc_splat(a[row][at]);
    NETC_UNROLLED (int vector = 0; vector < vectors; vector++)
      sums[row][vector] = netc_multiply_add(down, across[vector], sums[row][vector]);
  }
}

NETC_INLINE void store_sums(Sums sums, int rows, int vectors, const netc_tile *tile, int64_t column,
                            int64_t last_lanes, bool adds) {
  NETC_UNROLLED (int row = 0; row < rows; row++) {
    netc_real *c = tile->c[row] + column;
    NETC_UNROLLED (int vector = 0; vector < vectors; vector++, c += NETC_LANES) {
      int64_t lanes = vector == vectors - 1 ? last_lanes : NETC_LANES;
      netc_put_lanes(c, adds ? sums[row][vector] + netc_lanes_at(c, lanes) : sums[row][vector], lanes);
    }
  }
}

// `rows` and `vectors` are constants wherever this is expanded, so that the sums become registers.
NETC_INLINE void multiply_panel(int rows, int vectors, const netc_tile *tile, int64_t column) {
  const netc_real *b = tile->b + column * tile->runs * tile->run;
  Sums sums;
  NETC_UNROLLED (int row = 0; row < rows; row++) {
    __builtin_prefetch(tile->c[row] + column, 1);
    NETC_UNROLLED (int vector = 0; vector < vectors; vector++)
      sums[row][vector] = netc_splat(0);
  }
  for (int64_t run = 0; run < tile->runs; run++) {
    const netc_real *end = b + tile->run * vectors * NETC_LANES;
    int64_t at = 0;
    do {
      add_outer_product(sums, rows, vectors, tile->a[run], at, b);
      at += tile->a_step;
      b += vectors * NETC_LANES;
    } while (b != end);
  }
  int64_t last_lanes = tile->columns - column - (vectors - 1) * NETC_LANES;
  if (last_lanes < NETC_LANES)
    store_sums(sums, rows, vectors, tile, column, last_lanes, tile->adds);
  else if (tile->adds)
    store_sums(sums, rows, vectors, tile, column, NETC_LANES, true);
  else
    store_sums(sums, rows, vectors, tile, column, NETC_LANES, false);
}

#define EACH_HEIGHT(f, vectors)                                                                              \
  f(1, vectors) f(2, vectors) f(3, vectors) f(4, vectors) f(5, vectors) f(6, vectors)
#if NETC_TILE_VECTORS == 4
#define EACH_SHAPE(f) EACH_HEIGHT(f, 1) EACH_HEIGHT(f, 2) EACH_HEIGHT(f, 3) EACH_HEIGHT(f, 4)
#else
#define EACH_SHAPE(f) EACH_HEIGHT(f, 1) EACH_HEIGHT(f, 2)
#endif

#define DEFINE_KERNEL(rows, vectors)                                                                         \
  static void kernel_##rows##x##vectors(const netc_tile *tile, int64_t column) {                             \
    multiply_panel(rows, vectors, tile, column);                                                             \
  }
#define LIST_KERNEL(rows, vectors) kernel_##rows##x##vectors,

EACH_SHAPE(DEFINE_KERNEL)
static void (*const kernels[])(const netc_tile *, int64_t) = {EACH_SHAPE(LIST_KERNEL)};

void netc_multiply_tile(const netc_tile *tile) {
  for (int64_t column = 0; column < tile->columns; column += NETC_PANEL) {
    uint64_t last_vector = (uint64_t)(netc_lesser(tile->columns - column, NETC_PANEL) - 1) / NETC_LANES;
    kernels[last_vector * NETC_TILE_ROWS + tile->rows - 1](tile, column);
  }
}

void netc_multiply_block(const netc_block *block) {
  netc_tile_rows a;
  netc_tile tile = {.a = &a,
                    .runs = 1,
                    .run = block->depth,
                    .a_step = block->a.column,
                    .b = block->b,
                    .columns = block->columns,
                    .adds = block->adds};
  for (int64_t first = 0; first < block->rows; first += tile.rows) {
    tile.rows = netc_next_tile_rows(block->rows - first);
    for (int64_t row = 0; row < tile.rows; row++) {
      a[row] = block->a.start + (first + row) * block->a.row;
      tile.c[row] = block->c + (first + row) * block->c_row;
    }
    netc_multiply_tile(&tile);
  }
}
