// Copies matrices into the layout that the micro-kernel reads.
#include "tile.h"

enum { BAND = 16 }; // rows that are read side by side

static void pack_rows(netc_real *packed, int64_t depth, int64_t columns, netc_range rows, netc_matrix b) {
  for (int64_t band = 0; band < rows.count; band += BAND) {
    int64_t height = netc_lesser(BAND, rows.count - band);
    for (int64_t column = 0; column < columns; column += NETC_LANES) {
      netc_real *to = packed + netc_packed_index(depth, columns, rows.first + band, column);
      const netc_real *from = b.start + band * b.row + column;
      int64_t width = netc_panel_width(columns, column);
      for (int64_t k = 0; k < height; k++)
        netc_put_vector(to + k * width, netc_lanes_at(from + k * b.row, columns - column));
    }
  }
}

NETC_INLINE void transpose_square(netc_real *to, int64_t width, const netc_real *from, int64_t step,
                                  int64_t rows, int64_t columns) {
  netc_vector square[NETC_LANES];
  NETC_UNROLLED (int column = 0; column < NETC_LANES; column++)
    square[column] = column < columns ? netc_lanes_at(from + column * step, rows) : netc_splat(0);
  netc_transpose(square);
  NETC_UNROLLED (int k = 0; k < NETC_LANES; k++)
    if (k < rows)
      netc_put_vector(to + k * width, square[k]);
}

void netc_pack_transposed(netc_real *packed, int64_t depth, int64_t columns, netc_range rows, netc_range part,
                          netc_matrix b) {
  for (int64_t column = 0; column < part.count; column += NETC_LANES) {
    netc_real *to = packed + netc_packed_index(depth, columns, rows.first, part.first + column);
    const netc_real *from = b.start + column * b.column;
    int64_t width = netc_panel_width(columns, part.first + column), k = 0;
    for (; part.count - column >= NETC_LANES && rows.count - k >= NETC_LANES; k += NETC_LANES)
      transpose_square(to + k * width, width, from + k, b.column, NETC_LANES, NETC_LANES);
    for (; k < rows.count; k += NETC_LANES)
      transpose_square(to + k * width, width, from + k, b.column, rows.count - k, part.count - column);
  }
}

void netc_pack(netc_real *packed, int64_t depth, int64_t columns, netc_range rows, netc_matrix b) {
  if (b.column == 1)
    pack_rows(packed, depth, columns, rows, b);
  else
    netc_pack_transposed(packed, depth, columns, rows, (netc_range){0, columns}, b);
}
