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

#ifdef __cplusplus
}
#endif

#endif
