// The micro-kernel of depthwise convolutions, where each column has an `a` of its own.
#include "tile.h"

enum { ROWS = NETC_TILE_ROWS, VECTORS = NETC_TILE_VECTORS / 2 };

// A tile that has fewer rows computes its first one again.
NETC_INLINE void weigh_columns(const netc_tile *tile, int64_t repeat, int64_t column, int vectors,
                               int64_t lanes) {
  const netc_real *b = tile->b + netc_packed_index(tile->runs, tile->columns, 0, column);
  const int64_t width = netc_panel_width(tile->columns, column), at = repeat * tile->a_repeat + column;
  netc_vector sums[ROWS][VECTORS] = {{{0}}}, x[ROWS][VECTORS];
  for (int64_t run = 0; run < tile->runs;) {
    NETC_UNROLLED (int row = 1; row < ROWS; row++)
      NETC_UNROLLED (int vector = 0; vector < vectors; vector++)
        x[row][vector] = netc_lanes_at(tile->a[run][row - 1] + at + vector * NETC_LANES, lanes);
    int64_t end = run + tile->slide;
    do {
      NETC_UNROLLED (int vector = 0; vector < vectors; vector++) {
        netc_vector weight = netc_in_register(netc_vector_at(b + vector * NETC_LANES));
        netc_vector last = netc_lanes_at(tile->a[run][ROWS - 1] + at + vector * NETC_LANES, lanes);
        NETC_UNROLLED (int row = 0; row < ROWS; row++) {
          x[row][vector] = row + 1 < ROWS ? x[row + 1][vector] : last;
          sums[row][vector] = netc_multiply_add(x[row][vector], weight, sums[row][vector]);
        }
      }
      b += width;
    } while (++run < end);
  }
  NETC_UNROLLED (int row = 0; row < ROWS; row++)
    NETC_UNROLLED (int vector = 0; vector < vectors; vector++)
      if (row < tile->rows) {
        netc_real *c = tile->c[row] + repeat * tile->c_repeat + column + vector * NETC_LANES;
        netc_put_lanes(c, tile->adds ? sums[row][vector] + netc_lanes_at(c, lanes) : sums[row][vector],
                       lanes);
      }
}

void netc_weigh_tile(const netc_tile *tile) {
  for (int64_t row = tile->rows; row < ROWS; row++)
    for (int64_t run = 0; run < tile->runs; run++)
      tile->a[run][row] = tile->a[run][0];
  for (int64_t repeat = 0; repeat < tile->repeats; repeat++) {
    int64_t column = 0;
    for (; column + VECTORS * NETC_LANES <= tile->columns; column += VECTORS * NETC_LANES)
      weigh_columns(tile, repeat, column, VECTORS, NETC_LANES);
    for (; column < tile->columns; column += NETC_LANES)
      weigh_columns(tile, repeat, column, 1, tile->columns - column);
  }
}
