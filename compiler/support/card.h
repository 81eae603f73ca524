// What the compiler assumes of the cards that a CUDA target stands for.
#ifndef SUPPORT_CARD_H
#define SUPPORT_CARD_H

#include <string.h>

#include "support/target.h"

// Grids are sized for the largest card of a generation. They are right on any other.
static inline int card_multiprocessors(const Target *target) {
  return target->compute_capability >= 90 ? 132 : 108;
}

// Whether the code runs on Hopper alone, and so may use its warpgroup products.
static inline bool card_is_hopper(const Target *target) {
  return target->arch && strcmp(target->arch, "sm_90a") == 0;
}

// Whether three TensorFloat-32 products outrun one in single precision, as on the cards of data centres.
static inline bool card_has_fast_tf32(const Target *target) {
  return target->compute_capability == 80 ||
         (target->compute_capability >= 90 && target->compute_capability < 110);
}

// Whether netc's own tensor-core templates serve this precision.
static inline bool card_runs_templates(const Target *target) {
  return target->device == DEVICE_CUDA && !target->unoptimized &&
         (target_is_narrow(target) || (target->precision == PRECISION_F32 && card_has_fast_tf32(target)));
}

// The shared memory that a block can have on every card that the code runs on.
static inline int card_shared_bytes(const Target *target) {
  return (card_is_hopper(target) ? 227 : 99) * 1024;
}

#endif
