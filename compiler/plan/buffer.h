// Tensors in memory.
#ifndef PLAN_BUFFER_H
#define PLAN_BUFFER_H

#include "graph/graph.h"
#include "support/target.h"

// STORAGE_NARROW is netc_narrow. Where that is netc_real, the plan has STORAGE_REAL instead.
// Only a buffer has STORAGE_BIT, once the kernel that writes it is known.
typedef enum { STORAGE_REAL, STORAGE_NARROW, STORAGE_INT, STORAGE_BYTE, STORAGE_BIT } Storage;

typedef enum {
  REGION_ARENA,
  REGION_WEIGHTS,
  REGION_PREPARED,
  REGION_INPUT,  // the caller's memory; the offset is the slot
  REGION_RESULT, // the same
  REGION_NUMBER  // no memory: the offset itself is passed
} Region;

typedef struct Buffer {
  const Node *node;   // what it holds; for a workspace, the call
  const State *state; // set where it lasts from one run to the next
  bool is_workspace;
  Storage storage;
  Region region;
  int64_t offset, bytes;
  struct Buffer *replaces; // a temporary whose bytes it takes over, and which replaces none itself
} Buffer;

typedef LIST(Buffer *) BufferList;

// A strided view of a buffer, in elements. Axes of size 1 have stride 0.
typedef struct {
  Buffer *buffer;
  int64_t offset;
  int64_t strides[MAX_RANK];
} Access;

static inline Storage storage_of(Type type, bool narrow, const Target *target) {
  if (type == TYPE_FLOAT)
    return narrow && target_is_narrow(target) ? STORAGE_NARROW : STORAGE_REAL;
  // A CPU's loops vectorise badly where they mix sizes.
  return type == TYPE_INT || (type == TYPE_BOOL && target->device == DEVICE_CPU) ? STORAGE_INT : STORAGE_BYTE;
}

static inline int storage_bytes(Storage storage, const Target *target) {
  switch (storage) {
  case STORAGE_REAL: return target->precision == PRECISION_F64 ? 8 : 4;
  case STORAGE_NARROW: return 2;
  case STORAGE_INT: return 4;
  default: return 1;
  }
}

static inline bool has_buffer(BufferList list, const Buffer *buffer) {
  EACH (listed, list)
    if (listed == buffer)
      return true;
  return false;
}

static inline bool buffer_is_temporary(const Buffer *buffer) {
  return buffer->region == REGION_ARENA && !buffer->state;
}

static inline bool buffer_is_callers(const Buffer *buffer) {
  return buffer->region == REGION_INPUT || buffer->region == REGION_RESULT;
}

#endif
