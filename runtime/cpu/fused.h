// The CPU's own forms of the library's calls: they can take weights that were packed beforehand, and hand
// each block of the result to generated code while it is still in the cache.
#ifndef NETC_CPU_FUSED_H
#define NETC_CPU_FUSED_H

#include "../core/library.h"
#include "../core/sequence.h"
#include "counts.h"

// `apply` meets each element of the result once, in blocks and from any thread. The result's rows are those
// of all its matrices, or the pixels of all its images; its columns are the last axis.
typedef struct {
  void (*apply)(const void *context, netc_range rows, netc_range columns); // may be NULL
  const void *context;
} netc_epilogue;

static inline void netc_finish(netc_epilogue epilogue, netc_range rows, netc_range columns) {
  if (epilogue.apply)
    epilogue.apply(epilogue.context, rows, columns);
}

typedef struct {
  bool packed; // whether the second operand comes from one of the netc_pack calls below
  netc_epilogue epilogue;
  int64_t joined; // where not 0, each group of a convolution stands for this many, with zeros between them
} netc_fusion;

// workspace.h and scan_sizes.h have the sizes of the results. They need no workspace.
void netc_pack_matmul(netc_run *run, const netc_product *product, const netc_real *b, netc_real *packed,
                      void *workspace);
void netc_pack_conv(netc_run *run, const netc_convolution *conv, const netc_real *w, netc_real *packed,
                    void *workspace);
void netc_pack_scan(netc_run *run, const netc_scanning *scanning, const netc_real *weights, netc_real *packed,
                    void *workspace);

void netc_fused_matmul(netc_run *run, const netc_product *product, const netc_real *a, const netc_real *b,
                       netc_real *c, void *workspace, netc_fusion fusion);
void netc_fused_conv(netc_run *run, const netc_convolution *conv, const netc_real *x, const netc_real *w,
                     netc_real *y, void *workspace, netc_fusion fusion);
// Its filters cannot be packed.
void netc_fused_conv_grad_data(netc_run *run, const netc_convolution *conv, const netc_real *dy,
                               const netc_real *w, netc_real *dx, void *workspace, netc_fusion fusion);
// It takes no epilogue.
void netc_fused_scan(netc_run *run, const netc_scanning *scanning, netc_scan_tensors tensors, void *workspace,
                     netc_fusion fusion);

#endif
