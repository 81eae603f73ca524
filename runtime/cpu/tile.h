// The one micro-kernel under products, convolutions and recurrences, and the layout that it reads.
//
// It keeps a tile of c = a b in registers: up to NETC_TILE_ROWS rows by one panel of columns. Elements of `a`
// are read one at a time, so they may lie anywhere. `b` is packed: panel after panel, each [depth, width],
// where the width is NETC_PANEL or, for the last, the remaining columns padded with zeros to whole vectors.
// An element of c is summed in the order of k, so its bits do not depend on how c is cut into tiles.
#ifndef NETC_CPU_TILE_H
#define NETC_CPU_TILE_H

#include <stdbool.h>

#include "counts.h"
#include "vector.h"

#if defined(__AVX512F__) || defined(__aarch64__)
#define NETC_TILE_VECTORS 4 // 24 sums in 32 registers
#else
#define NETC_TILE_VECTORS 2 // 12 in 16
#endif

enum { NETC_TILE_ROWS = 6, NETC_PANEL = NETC_TILE_VECTORS * NETC_LANES };

typedef const netc_real *netc_tile_rows[NETC_TILE_ROWS];

typedef struct {
  netc_tile_rows *a;         // for each run, where each row's elements start
  int64_t runs, run, a_step; // the depth is `runs` runs of `run` elements, which are a_step apart
  int64_t chain;             // how many elements are summed before c gets them: all, or some of a lone run
  const netc_real *b;        // packed
  netc_real *c[NETC_TILE_ROWS];
  int64_t rows, columns;               // the columns may be any number of panels
  int64_t repeats, a_repeat, c_repeat; // this many such tiles, and how far each is from the one before
  int64_t turn;                        // how many tiles have met this b before
  bool adds;                           // whether it adds to c
} netc_tile;

void netc_multiply_tile(const netc_tile *tile);

// A matrix in memory: the element at (i, j) is start[i * row + j * column].
typedef struct {
  const netc_real *start;
  int64_t row, column;
} netc_matrix;

// c[rows, columns] = a[rows, depth] b[depth, columns], or += with `adds`, on the calling thread.
typedef struct {
  netc_matrix a;
  const netc_real *b; // packed
  netc_real *c;
  int64_t c_row, rows, columns, depth;
  int64_t chain; // where not 0, the terms are summed this many at a time, which loses fewer digits
  bool adds;
} netc_block;

void netc_multiply_block(const netc_block *block);

// Sets the rows and repeats of the next tiles, out of the rows left. A thin tile is slow, so the last tiles
// are each one row short instead.
static inline void netc_choose_tiles(netc_tile *tile, int64_t left) {
  int64_t tiles = netc_pieces(left, NETC_TILE_ROWS);
  for (tile->rows = NETC_TILE_ROWS; (tile->rows - 1) * tiles >= left;)
    tile->rows--;
  tile->repeats = left - (tile->rows - 1) * tiles;
}

// In elements.
static inline int64_t netc_packed_size(int64_t depth, int64_t columns) {
  return depth * netc_round_up(columns, NETC_LANES);
}

// The width of the panel that holds this column.
static inline int64_t netc_panel_width(int64_t columns, int64_t column) {
  return netc_lesser(NETC_PANEL, netc_round_up(columns, NETC_LANES) - column / NETC_PANEL * NETC_PANEL);
}

// Where the element (k, column) is in a packed [depth, columns].
static inline int64_t netc_packed_index(int64_t depth, int64_t columns, int64_t k, int64_t column) {
  return column / NETC_PANEL * NETC_PANEL * depth + k * netc_panel_width(columns, column) +
         column % NETC_PANEL;
}

// Fills the range `rows` of a packed [depth, columns] from b[rows.count, columns], one of whose strides is 1.
void netc_pack(netc_real *packed, int64_t depth, int64_t columns, netc_range rows, netc_matrix b);

// The same for a part of the columns that starts at a whole vector, from a b whose row stride is 1.
void netc_pack_transposed(netc_real *packed, int64_t depth, int64_t columns, netc_range rows, netc_range part,
                          netc_matrix b);

#endif
