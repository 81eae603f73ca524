// The CPU's own forms of the library's calls: they can take weights that were packed beforehand, and hand each
// block of the result to generated code while it is still in the cache.
#ifndef NETC_CPU_FUSED_H
#define NETC_CPU_FUSED_H

#include "../core/library.h"
#include "counts.h"

// `apply` is called once for each element of the result, in blocks and from any thread. The result's rows
// are those of all its matrices, or the pixels of all its images; its columns are the last axis.
typedef struct {
  void (*apply)(const void *context, netc_range rows, netc_range columns); // may be NULL
  const void *context;
} netc_epilogue;

static inline void netc_finish(netc_epilogue epilogue, netc_range rows, netc_range columns) {
  if (epilogue.apply)
    epilogue.apply(epilogue.context, rows, columns);
}

#endif
