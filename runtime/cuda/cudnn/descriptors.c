#include "backend.h"

bool netc_cudnn_check(netc_run *run, cudnnStatus_t status, const char *action) {
  if (status == CUDNN_STATUS_SUCCESS)
    return true;
  char reason[NETC_MESSAGE_BYTES / 2] = "";
  cudnnGetLastErrorString(reason, sizeof reason);
  return netc_cuda_fail(run, NETC_ERROR_DEVICE, "cuDNN cannot %s: %s %s", action, cudnnGetErrorString(status),
                        reason);
}

static void destroy_handle(void *handle) {
  cudnnDestroy(handle);
}

// All are made at once, since the other lanes are first used in a capture.
cudnnHandle_t netc_cudnn_handle(netc_run *run) {
  netc_device *device = run->device;
  netc_handle *kept = device->handles[NETC_LIBRARY_CUDNN];
  for (int lane = 0; lane < NETC_LANE_COUNT; lane++) {
    cudnnHandle_t handle;
    if (kept[lane].handle)
      continue;
    if (!netc_cudnn_check(run, cudnnCreate(&handle), "start"))
      return NULL;
    if (!netc_cudnn_check(run, cudnnSetStream(handle, device->lanes[lane]), "use a stream")) {
      cudnnDestroy(handle);
      return NULL;
    }
    kept[lane] = (netc_handle){handle, destroy_handle};
  }
  return kept[device->lane].handle;
}

cudnnBackendDescriptor_t netc_cudnn_blank(netc_cudnn_builder *builder, cudnnBackendDescriptorType_t type) {
  builder->is_refused = builder->is_refused || builder->count == NETC_CUDNN_DESCRIPTORS ||
                        cudnnBackendCreateDescriptor(type, &builder->descriptors[builder->count]);
  return builder->is_refused ? NULL : builder->descriptors[builder->count++];
}

cudnnBackendDescriptor_t netc_cudnn_make(netc_cudnn_builder *builder, cudnnBackendDescriptorType_t type,
                                         const netc_cudnn_attribute *attributes, size_t count) {
  cudnnBackendDescriptor_t descriptor = netc_cudnn_blank(builder, type);
  for (const netc_cudnn_attribute *each = attributes; each < attributes + count && !builder->is_refused;
       each++)
    builder->is_refused = each->count && cudnnBackendSetAttribute(descriptor, each->name, each->type,
                                                                  each->count, each->values);
  builder->is_refused = builder->is_refused || cudnnBackendFinalize(descriptor);
  return descriptor;
}

void netc_cudnn_rewind(netc_cudnn_builder *builder, int count) {
  while (builder->count > count)
    cudnnBackendDestroyDescriptor(builder->descriptors[--builder->count]);
  builder->is_refused = false;
}

cudnnBackendDescriptor_t netc_cudnn_tensor(netc_cudnn_builder *builder, const netc_call *call, int index,
                                           cudnnDataType_t type, int rank, const int64_t *sizes,
                                           const int64_t *strides) {
  int64_t id = index + 1, alignment = netc_call_alignment(call);
  return NETC_CUDNN_MAKE(builder, CUDNN_BACKEND_TENSOR_DESCRIPTOR,
                         {CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, 1, &id},
                         {CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &type},
                         {CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, 1, &alignment},
                         {CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, rank, sizes},
                         {CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, rank, strides});
}
