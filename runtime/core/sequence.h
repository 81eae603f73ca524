// The calls behind recurrent layers and attention. They keep the rules of library.h, except that a missing
// operand, or a result that nothing reads, is NULL.
#ifndef NETC_CORE_SEQUENCE_H
#define NETC_CORE_SEQUENCE_H

#include "library.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { NETC_CELL_LSTM, NETC_CELL_GRU, NETC_CELL_TANH, NETC_CELL_RELU } netc_cell;

// How many blocks of `hidden` rows a cell's weights have, and how many sums each unit makes of them. A GRU
// keeps the two halves of its last gate apart.
#define NETC_GATES(cell) ((cell) == NETC_CELL_LSTM ? 4 : (cell) == NETC_CELL_GRU ? 3 : 1)
#define NETC_SUMS(cell) (NETC_GATES(cell) > 1 ? 4 : 1)

// The recurrence of one layer. Below, N, T, D and H are these sizes, and G and S the cell's gates and sums.
typedef struct {
  netc_cell cell;
  int64_t rows, steps, directions, hidden;
  bool overlaps;     // on cuda, whether it leaves half of the card to another layer's scan
  netc_product step; // on cuda, each step's product, where the weights do not stay on chip
  size_t workspace_bytes;
} netc_scanning;

// Past a row's length, `inputs` and `dy` are not read, and `y`, `previous` and the gradients get zeros.
typedef struct {
  const netc_narrow *inputs;          // [N, T, D, G * H]: x by weight_ih
  const netc_narrow *weights;         // [D, G * H, H]: weight_hh
  const netc_real *bias_ih, *bias_hh; // [D, G * H]
  const int32_t *lengths;             // [N], or NULL for T
  const netc_real *h0, *c0;           // [N, D, H], or NULL for zeros
  netc_narrow *y;                     // [N, T, D, H]
  netc_real *h, *c;                   // [N, D, H]
  netc_narrow *previous;              // [N, T, D, H]: the h that each step starts from
  netc_narrow *sums;                  // S * H for each of [N, T, D], in an order that the gradient knows
  netc_real *memory;                  // [N, T, D, H]: what a gated cell remembers before each step
} netc_scan_tensors;

typedef struct {
  const netc_narrow *dy; // these three are NULL for zeros
  const netc_real *dh, *dc;
  const netc_narrow *weights;
  const int32_t *lengths;
  const netc_narrow *sums;
  const netc_real *memory;
  netc_narrow *dinputs;
  netc_narrow *dproducts; // of h by weight_hh; only in a GRU does that differ from dinputs
  netc_real *dh0, *dc0;
} netc_scan_grad_tensors;

void netc_scan(netc_run *run, const netc_scanning *scanning, netc_scan_tensors tensors, void *workspace);
void netc_scan_grad(netc_run *run, const netc_scanning *scanning, netc_scan_grad_tensors tensors,
                    void *workspace);

// Where q, k or v is in its tensor, whose rows of `pitch` elements may hold the others too.
typedef struct {
  int64_t start, pitch;
} netc_columns;

// Attention in one kernel, which only cuda has: see cuda/attend/.
typedef struct {
  int64_t rows, heads, queries, keys;
  netc_columns q, k, v;
  bool causal;
  bool joint; // whether q, k and v make up one tensor; `dq` is then the gradient of all of it
  size_t workspace_bytes;
} netc_attending;

enum { NETC_ATTEND_ROWS = 64 }; // the queries or keys of a block

typedef struct {
  const netc_narrow *q, *k, *v;
  const int32_t *lengths; // [rows], or NULL for all the keys
  netc_narrow *y;         // [rows, queries, heads, width]
  netc_real *log_totals;  // [rows, heads, queries]: of the softmax's terms, to base 2
} netc_attend_tensors;

typedef struct {
  const netc_narrow *q, *k, *v;
  const int32_t *lengths;
  const netc_narrow *y;
  const netc_real *log_totals;
  const netc_narrow *dy;
  netc_narrow *dq, *dk, *dv;
} netc_attend_grad_tensors;

#ifdef __cplusplus
}
#endif

#endif
