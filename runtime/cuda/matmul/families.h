// The engines for netc_matmul. Its call has the tensors a, b and c, in that order.
#ifndef NETC_CUDA_MATMUL_FAMILIES_H
#define NETC_CUDA_MATMUL_FAMILIES_H

#include "../tuning.h"
#include "../workspace.h"

#ifdef __cplusplus
extern "C" {
#endif

extern const netc_family netc_cublas_products, netc_plain_products;

#ifdef __cplusplus
}
#endif

#endif
