// cuDNN's backend API: building a graph of operations, and the engines for such a graph as a netc_family has
// them.
#ifndef NETC_CUDA_CUDNN_BACKEND_H
#define NETC_CUDA_CUDNN_BACKEND_H

#include <cudnn.h>

#include "../../core/real.h"
#include "../tuning.h"

#ifdef __cplusplus
extern "C" {
#endif

#if defined(NETC_F64)
#define NETC_CUDNN_NARROW CUDNN_DATA_DOUBLE
#elif defined(NETC_BF16)
#define NETC_CUDNN_NARROW CUDNN_DATA_BFLOAT16
#elif defined(NETC_F16)
#define NETC_CUDNN_NARROW CUDNN_DATA_HALF
#else
#define NETC_CUDNN_NARROW CUDNN_DATA_FLOAT
#endif
#define NETC_CUDNN_REAL (sizeof(netc_real) == 8 ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT)

enum { NETC_CUDNN_DESCRIPTORS = 256 };

// The current lane's handle, or NULL after a failure.
cudnnHandle_t netc_cudnn_handle(netc_run *run);

// Returns whether `status` is a success, and fails with "cuDNN cannot <action>: ..." if not.
bool netc_cudnn_check(netc_run *run, cudnnStatus_t status, const char *action);

// Owns descriptors. After cuDNN has refused anything, which is no failure of the run, the calls do nothing.
typedef struct {
  cudnnBackendDescriptor_t descriptors[NETC_CUDNN_DESCRIPTORS];
  int count;
  bool is_refused;
} netc_cudnn_builder;

typedef struct {
  cudnnBackendAttributeName_t name;
  cudnnBackendAttributeType_t type;
  int64_t count;
  const void *values;
} netc_cudnn_attribute;

// A descriptor for cuDNN to fill, and a finalized one with these attributes.
cudnnBackendDescriptor_t netc_cudnn_blank(netc_cudnn_builder *builder, cudnnBackendDescriptorType_t type);
cudnnBackendDescriptor_t netc_cudnn_make(netc_cudnn_builder *builder, cudnnBackendDescriptorType_t type,
                                         const netc_cudnn_attribute *attributes, size_t count);

#define NETC_CUDNN_MAKE(builder, type, ...)                                                                  \
  netc_cudnn_make(builder, type, (const netc_cudnn_attribute[]){__VA_ARGS__},                                \
                  sizeof((const netc_cudnn_attribute[]){__VA_ARGS__}) / sizeof(netc_cudnn_attribute))

// Destroys the descriptors made since the builder had `count`, and forgets a refusal.
void netc_cudnn_rewind(netc_cudnn_builder *builder, int count);

// The descriptor of call->tensors[index].
cudnnBackendDescriptor_t netc_cudnn_tensor(netc_cudnn_builder *builder, const netc_call *call, int index,
                                           cudnnDataType_t type, int rank, const int64_t *sizes,
                                           const int64_t *strides);

// Builds the operations that serve a call, at most NETC_MAX_TENSORS, and returns how many.
typedef int netc_cudnn_describer(netc_cudnn_builder *builder, const netc_call *call,
                                 cudnnBackendDescriptor_t *operations);

// A recipe is an engine's index, a count of knobs, and the type and value of each. Engines that are compiled
// at run time take over half a second each, so only the first `compiled` of them are proposed.
int netc_cudnn_propose(netc_run *run, const netc_call *call, netc_cudnn_describer *describe, int compiled,
                       netc_recipe *recipes);
bool netc_cudnn_build(netc_run *run, const netc_call *call, netc_cudnn_describer *describe,
                      const netc_recipe *recipe, void **built);
void netc_cudnn_launch(netc_run *run, const netc_call *call, const netc_recipe *recipe, void *built);
void netc_cudnn_destroy(void *built);

#ifdef __cplusplus
}
#endif

#endif
