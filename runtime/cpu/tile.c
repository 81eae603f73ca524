#include "tile.h"

enum { ROW_VECTORS = 4 * NETC_TILE_VECTORS };

typedef netc_vector Sums[NETC_TILE_ROWS][NETC_TILE_VECTORS];

NETC_INLINE void add_outer_product(Sums sums, int rows, int vectors, const netc_tile_rows a, int64_t at,
                                   const netc_real *b) {
  netc_vector across[NETC_TILE_VECTORS];
  NETC_UNROLLED (int vector = 0; vector < vectors; vector++)
    across[vector] = netc_in_register(netc_vector_at(b + vector * NETC_LANES));
  NETC_UNROLLED (int row = 0; row < rows; row++) {
    netc_vector down = netc_splat(a[row][at]);
    NETC_UNROLLED (int vector = 0; vector < vectors; vector++)
      sums[row][vector] = netc_multiply_add(down, across[vector], sums[row][vector]);
  }
}

NETC_INLINE void store_sums(Sums sums, int rows, int vectors, const netc_tile *tile, int64_t offset,
                            int64_t last_lanes, bool adds) {
  NETC_UNROLLED (int row = 0; row < rows; row++) {
    netc_real *c = tile->c[row] + offset;
    NETC_UNROLLED (int vector = 0; vector < vectors; vector++, c += NETC_LANES) {
      int64_t lanes = vector == vectors - 1 ? last_lanes : NETC_LANES;
      netc_put_lanes(c, adds ? sums[row][vector] + netc_lanes_at(c, lanes) : sums[row][vector], lanes);
    }
  }
}

// `rows` and `vectors` are constants wherever this is expanded, so that the sums become registers.
// Whatever follows the panel in memory is likely to be needed next, and every four tiles fetch as much of it.
NETC_INLINE void multiply_panel(int rows, int vectors, const netc_tile *tile, int64_t column) {
  const int64_t width = vectors * NETC_LANES, last_lanes = tile->columns - column - width + NETC_LANES;
  const int64_t depth = tile->runs * tile->run, a_step = tile->a_step;
  const netc_real *panel = tile->b + column * depth;
  uintptr_t ahead = (uintptr_t)panel + (4 + tile->turn % 4) * depth * width * sizeof *panel / 4;
  for (int64_t repeat = 0; repeat < tile->repeats; repeat++) {
    const int64_t c_offset = column + repeat * tile->c_repeat;
    const netc_real *b = panel;
    NETC_UNROLLED (int row = 0; row < rows; row++)
      NETC_UNROLLED (int vector = 0; vector < vectors; vector++)
        __builtin_prefetch(tile->c[row] + c_offset + vector * NETC_LANES, 1);
    for (int64_t done = 0; done < depth; done += tile->chain) {
      const int64_t length = netc_lesser(tile->chain, tile->run - done);
      Sums sums;
      NETC_UNROLLED (int row = 0; row < rows; row++)
        NETC_UNROLLED (int vector = 0; vector < vectors; vector++)
          sums[row][vector] = netc_splat(0);
      int64_t run = 0;
      do {
        const netc_real *end = b + length * width;
        int64_t at = repeat * tile->a_repeat + done * a_step;
        netc_tile_rows a;
        NETC_UNROLLED (int row = 0; row < rows; row++)
          a[row] = tile->a[run][row];
        do {
          netc_fetch_ahead(ahead);
          add_outer_product(sums, rows, vectors, a, at, b);
          ahead += width * sizeof *b / 4;
          at += a_step;
          b += width;
        } while (b != end);
      } while (++run < tile->runs);
      const bool adds = tile->adds || done > 0;
      if (last_lanes < NETC_LANES)
        store_sums(sums, rows, vectors, tile, c_offset, last_lanes, adds);
      else if (adds)
        store_sums(sums, rows, vectors, tile, c_offset, NETC_LANES, true);
      else
        store_sums(sums, rows, vectors, tile, c_offset, NETC_LANES, false);
    }
  }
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

// One row of one panel has too few sums to keep the multipliers busy, so this takes several panels.
NETC_INLINE void multiply_row(int vectors, const netc_block *block, int64_t column) {
  const netc_real *b = block->b + column * block->depth;
  netc_vector sums[ROW_VECTORS] = {{0}};
  for (int64_t k = 0; k < block->depth; k++) {
    netc_vector a = netc_splat(block->a.start[k * block->a.column]);
    NETC_UNROLLED (int vector = 0; vector < vectors; vector++) {
      int64_t at = netc_packed_index(block->depth, vectors * NETC_LANES, k, vector * NETC_LANES);
      sums[vector] = netc_multiply_add(a, netc_vector_at(b + at), sums[vector]);
    }
  }
  NETC_UNROLLED (int vector = 0; vector < vectors; vector++, column += NETC_LANES)
    netc_put_lanes(block->c + column, sums[vector],
                   vector + 1 < vectors ? NETC_LANES : block->columns - column);
}

// Returns how many columns it has done, which leaves at most a panel.
static int64_t multiply_lone_row(const netc_block *block) {
  int64_t column = 0;
  while (block->columns - column > NETC_PANEL) {
    int64_t vectors = netc_lesser(netc_pieces(block->columns - column, NETC_LANES), ROW_VECTORS);
    NETC_UNROLLED (int count = NETC_TILE_VECTORS + 1; count <= ROW_VECTORS; count++)
      if (count == vectors)
        multiply_row(count, block, column);
    column += vectors * NETC_LANES;
  }
  return column;
}

void netc_multiply_block(const netc_block *block) {
  int64_t done = block->rows == 1 && !block->adds && !block->chain ? multiply_lone_row(block) : 0;
  if (done >= block->columns)
    return;
  netc_tile_rows a;
  netc_tile tile;
  tile.a = &a;
  tile.runs = 1;
  tile.turn = 0;
  tile.run = block->depth;
  tile.chain = block->chain ? block->chain : block->depth;
  tile.a_step = block->a.column;
  tile.b = block->b + done * block->depth;
  tile.columns = block->columns - done;
  tile.adds = block->adds;
  for (int64_t first = 0; first < block->rows; first += tile.rows * tile.repeats) {
    netc_choose_tiles(&tile, block->rows - first);
    tile.a_repeat = tile.rows * block->a.row;
    tile.c_repeat = tile.rows * block->c_row;
    for (int64_t row = 0; row < tile.rows; row++) {
      a[row] = block->a.start + (first + row) * block->a.row;
      tile.c[row] = block->c + (first + row) * block->c_row + done;
    }
    netc_multiply_tile(&tile);
    tile.turn += tile.repeats;
  }
}
