// The micro-kernel of depthwise convolutions, where each column has an `a` of its own.
#include "tile.h"

// A tile that has fewer rows computes its first one again.
NETC_INLINE void weigh_columns(const netc_tile *tile, int64_t repeat, int64_t column, int vectors,
                               int64_t lanes) {
  const netc_real *b = tile->b + netc_packed_index(tile->runs, tile->columns, 0, column);
  const int64_t width = netc_panel_width(tile->columns, column), at = repeat * tile->a_repeat + column;
  netc_vector sums[NETC_TILE_ROWS][2] = {{{0}}};
  for (int64_t run = 0; run < tile->runs; run++, b += width)
    NETC_UNROLLED (int row = 0; row < NETC_TILE_ROWS; row++)
      NETC_UNROLLED (int vector = 0; vector < vectors; vector++)
        sums[row][vector] =
            netc_multiply_add(netc_lanes_at(tile->a[run][row] + at + vector * NETC_LANES, lanes),
                              netc_vector_at(b + vector * NETC_LANES), sums[row][vector]);
  NETC_UNROLLED (int row = 0; row < NETC_TILE_ROWS; row++)
    NETC_UNROLLED (int vector = 0; vector < vectors; vector++)
      if (row < tile->rows) {
        netc_real *c = tile->c[row] + repeat * tile->c_repeat + column + vector * NETC_LANES;
        netc_put_lanes(c, tile->adds ? sums[row][vector] + netc_lanes_at(c, lanes) : sums[row][vector],
                       lanes);
      }
}

void netc_weigh_tile(const netc_tile *tile) {
  for (int64_t row = tile->rows; row < NETC_TILE_ROWS; row++)
    for (int64_t run = 0; run < tile->runs; run++)
      tile->a[run][row] = tile->a[run][0];
  for (int64_t repeat = 0; repeat < tile->repeats; repeat++) {
    int64_t column = 0;
    for (; column + 2 * NETC_LANES <= tile->columns; column += 2 * NETC_LANES)
      weigh_columns(tile, repeat, column, 2, NETC_LANES);
    for (; column < tile->columns; column += NETC_LANES)
      weigh_columns(tile, repeat, column, 1, tile->columns - column);
  }
}
