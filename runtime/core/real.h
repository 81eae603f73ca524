// The number types of a precision, which the build chooses with -DNETC_F64, -DNETC_TF32, -DNETC_BF16 or
// -DNETC_F16. The last three are for cuda alone.
#ifndef NETC_CORE_REAL_H
#define NETC_CORE_REAL_H

#include <stdint.h>

// The type of the interface, of weights and sums, and of all scalar arithmetic.
#ifdef NETC_F64
typedef double netc_real;
#else
typedef float netc_real;
#endif

// The type in which products take and give their tensors.
#if defined(NETC_BF16) || defined(NETC_F16)
#define NETC_MIXED
typedef struct {
  uint16_t bits;
} netc_narrow;
#else
typedef netc_real netc_narrow;
#endif

// Eight bools.
typedef struct {
  uint8_t byte;
} netc_bits;

#endif
