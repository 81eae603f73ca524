// The workspace of the CPU's scans, which the compiler plans: buffers by row, then the packed weights.
#ifndef NETC_CPU_SCAN_SIZES_H
#define NETC_CPU_SCAN_SIZES_H

#include "../core/sequence.h"
#include "counts.h"

enum { NETC_SCAN_PADDING = 16 }; // no processor's vectors have more lanes

// The elements of one gate's packed weights, in one direction.
static inline int64_t netc_scan_gate_size(const netc_scanning *scanning) {
  return scanning->hidden * netc_round_up(scanning->hidden, NETC_SCAN_PADDING);
}

static inline int64_t netc_scan_packed_size(const netc_scanning *scanning) {
  return scanning->directions * NETC_GATES(scanning->cell) * netc_scan_gate_size(scanning);
}

static inline int64_t netc_scan_state_size(const netc_scanning *scanning) {
  return scanning->rows * scanning->directions * scanning->hidden;
}

// Room for h and c, and for two steps' operands of the product. With weights that are packed already, that is
// all.
static inline int64_t netc_scan_buffers_size(const netc_scanning *scanning) {
  return netc_round_up((2 + 2 * NETC_GATES(scanning->cell)) * netc_scan_state_size(scanning),
                       NETC_SCAN_PADDING);
}

static inline size_t netc_cpu_scan_workspace(const netc_scanning *scanning, size_t real_bytes) {
  return (size_t)(netc_scan_buffers_size(scanning) + netc_scan_packed_size(scanning)) * real_bytes;
}

#endif
