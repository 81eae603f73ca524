// The sizes of the tensors in net.h, and where a state keeps each of its elements.
#ifndef NETC_CORE_TENSOR_H
#define NETC_CORE_TENSOR_H

#include <string.h>

#include "net.h"

static inline size_t netc_type_bytes(netc_type type) {
  return type == NETC_TYPE_F64 ? 8 : type == NETC_TYPE_U8 ? 1 : 4;
}

static inline size_t netc_tensor_count(const netc_tensor *tensor) {
  size_t count = 1;
  for (int axis = 0; axis < tensor->rank; axis++)
    count *= (size_t)tensor->shape[axis];
  return count;
}

static inline size_t netc_tensor_bytes(const netc_tensor *tensor) {
  return netc_tensor_count(tensor) * netc_type_bytes(tensor->type);
}

static inline bool netc_is_row_major(const netc_state *state) {
  int64_t stride = 1;
  for (int axis = state->tensor.rank - 1; axis >= 0; stride *= state->tensor.shape[axis--])
    if (state->tensor.shape[axis] > 1 && state->strides[axis] != stride)
      return false;
  return true;
}

typedef enum { NETC_TO_STRIDES, NETC_TO_ROW_MAJOR } netc_direction;

// Copies a state's elements between row-major order and the order of its strides.
static inline void netc_reorder(const netc_state *state, netc_direction direction, void *to,
                                const void *from) {
  const netc_tensor *tensor = &state->tensor;
  const size_t size = netc_type_bytes(tensor->type), count = netc_tensor_count(tensor);
  int64_t index[NETC_MAX_RANK] = {0}, strided = 0;
  for (size_t plain = 0; plain < count; plain++) {
    char *target = (char *)to + size * (direction == NETC_TO_STRIDES ? (size_t)strided : plain);
    const char *source = (const char *)from + size * (direction == NETC_TO_STRIDES ? plain : (size_t)strided);
    if (size == sizeof(float)) // a constant size makes the copy one instruction
      memcpy(target, source, sizeof(float));
    else
      memcpy(target, source, size);
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
      strided += state->strides[axis];
      if (++index[axis] < tensor->shape[axis])
        break;
      strided -= index[axis] * state->strides[axis];
      index[axis] = 0;
    }
  }
}

#endif
