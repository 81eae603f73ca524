// Cuts a batch of products into blocks that fit the cache, and shares those among the threads. What the
// operands are, a matrix or the windows of an image, is left to two functions of the caller's.
#ifndef NETC_CPU_BLOCKS_H
#define NETC_CPU_BLOCKS_H

#include "fused.h"
#include "parallel.h"
#include "tile.h"

enum { NETC_BLOCK_DEPTH = 512, NETC_BLOCK_RUNS = 64 }; // the most that a piece has of each

// c[rows, columns] = a[rows, depth] b[depth, columns], in one of the batch's products.
typedef struct {
  int64_t batch;
  netc_range rows, columns, depth;
  netc_real *c; // its first element, in a row-major [m, n]
  bool adds;
  const netc_real *b; // packed
  netc_real *scratch; // half of the thread's
} netc_piece;

typedef struct netc_blocking netc_blocking;
struct netc_blocking {
  int64_t batches, m, n, k;
  int64_t run;    // k is made of runs this long; a piece has whole runs, or lies within one
  int64_t parts;  // from netc_sum_parts, or 1: k is cut this many ways, whose sums meet in `partials`
  int64_t groups; // this many products in a row lie side by side, as the epilogue sees them
  bool copies_a;  // from netc_is_worth_copying, where `a` is a matrix
  netc_real *c, *partials;
  const netc_real *packed; // all of b from netc_pack_blocks, or NULL to pack a piece at a time
  netc_epilogue epilogue;
  void (*pack)(const netc_blocking *blocking, const netc_piece *piece, netc_real *packed);
  void (*multiply)(const netc_blocking *blocking, const netc_piece *piece);
};

// Whether `a` is transposed, with its columns far apart.
static inline bool netc_is_worth_copying(int64_t row_stride, int64_t column_stride) {
  return row_stride == 1 && column_stride > 64;
}

void netc_multiply_blocks(const netc_run *run, const netc_blocking *blocking);

void netc_pack_blocks(const netc_run *run, const netc_blocking *blocking, netc_real *packed);

// Runs an epilogue on all of a result, some whole rows at a time.
void netc_finish_all(const netc_run *run, netc_epilogue epilogue, int64_t rows, int64_t columns);

// Multiplies a piece whose `a` is a matrix, which starts at the product's first element.
void netc_multiply_piece(const netc_blocking *blocking, const netc_piece *piece, netc_matrix a);

// sums[count] = the sum of partials[parts, count], in order.
void netc_add_parts(const netc_run *run, const netc_real *partials, int64_t parts, int64_t count,
                    netc_real *sums);

#endif
