// Tells Hopper's copy engine how an operand lies in memory.
#ifndef NETC_CUDA_GEMM_MAP_H
#define NETC_CUDA_GEMM_MAP_H

#include "../../core/real.h"
#include "../../core/run.h"

#ifdef __cplusplus
extern "C" {
#endif

// A tensor of netc_narrow, innermost axis first, from which a copy takes `lines` lines of 128 bytes. These
// follow axis 1, or with `windows` the positions of a window that sweeps axes 1 and 2 of each image.
typedef struct {
  int sizes[4], strides[3]; // the strides of the outer axes, in elements
  int lines;
  int windows, first[2], last[2], step[2];
} netc_map_shape;

// Returns a map in the device's memory, which lasts as long as the model.
const netc_narrow *netc_tensor_map(netc_run *run, const netc_map_shape *shape, const netc_narrow *elements);

#ifdef __cplusplus
}
#endif

#endif
