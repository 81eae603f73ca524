// Convolutions on cuDNN.
#include <string.h>

#include "../cudnn/backend.h"
#include "families.h"
#include "usual.h"

static const struct {
  cudnnBackendDescriptorType_t type;
  cudnnBackendAttributeName_t x, w, y, window, alpha, beta;
} operations[] = {
    [NETC_CONV_X] = {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
                     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
                     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
                     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
                     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
                     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
                     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA},
    [NETC_CONV_W] = {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
                     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
                     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
                     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY,
                     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
                     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
                     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA},
    [NETC_CONV_Y] = {
        CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
        CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y,
        CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
        CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA}};

// cuDNN has two or three spatial axes, and better engines for two.
static int first_axis(const netc_convolution *conv) {
  return conv->in[0] == 1 && conv->out[0] == 1 && conv->kernel[0] == 1 && conv->pad[0] == 0;
}

// Sizes are given with the channels second, and the strides put them last.
static cudnnBackendDescriptor_t describe_tensor(netc_cudnn_builder *builder, const netc_call *call,
                                                netc_conv_tensor which, int64_t count, const int64_t space[3],
                                                int64_t channels) {
  int first = first_axis(call->problem), rank = 5 - first;
  int64_t sizes[5] = {count, channels}, strides[5] = {channels, 1};
  for (int axis = 2; axis >= first; axis--) {
    sizes[2 + axis - first] = space[axis];
    strides[2 + axis - first] = strides[0];
    strides[0] *= space[axis];
  }
  return netc_cudnn_tensor(builder, call, which, NETC_CUDNN_NARROW, rank, sizes, strides);
}

static cudnnBackendDescriptor_t describe_window(netc_cudnn_builder *builder, const netc_convolution *conv) {
  int first = first_axis(conv);
  int64_t axes = 3 - first;
  builder->is_refused |= !netc_is_usual_conv(conv);
  cudnnDataType_t sum_type = NETC_CUDNN_REAL;
  cudnnConvolutionMode_t mode = CUDNN_CROSS_CORRELATION;
  return NETC_CUDNN_MAKE(
      builder, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR,
      {CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &sum_type},
      {CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, 1, &mode},
      {CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64, 1, &axes},
      {CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, CUDNN_TYPE_INT64, axes, conv->pad + first},
      {CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, CUDNN_TYPE_INT64, axes, conv->pad + first},
      {CUDNN_ATTR_CONVOLUTION_DILATIONS, CUDNN_TYPE_INT64, axes, conv->dilation + first},
      {CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, CUDNN_TYPE_INT64, axes, conv->stride + first});
}

static int describe(netc_cudnn_builder *builder, const netc_call *call, cudnnBackendDescriptor_t *operation) {
  const netc_convolution *conv = call->problem;
  cudnnBackendDescriptor_t x =
      describe_tensor(builder, call, NETC_CONV_X, conv->rows, conv->in, conv->channels);
  cudnnBackendDescriptor_t w =
      describe_tensor(builder, call, NETC_CONV_W, conv->filters, conv->kernel, conv->channels / conv->groups);
  cudnnBackendDescriptor_t y =
      describe_tensor(builder, call, NETC_CONV_Y, conv->rows, conv->out, conv->filters);
  cudnnBackendDescriptor_t window = describe_window(builder, conv);
  const netc_real one = 1, zero = 0;
  cudnnBackendAttributeType_t real = sizeof(netc_real) == 8 ? CUDNN_TYPE_DOUBLE : CUDNN_TYPE_FLOAT;
  const __typeof__(*operations) *names = &operations[call->variant];
  *operation = NETC_CUDNN_MAKE(builder, names->type, {names->x, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &x},
                               {names->w, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &w},
                               {names->y, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &y},
                               {names->window, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &window},
                               {names->alpha, real, 1, &one}, {names->beta, real, 1, &zero});
  return 1;
}

// Engines compiled at run time gain a tenth at best, except on grouped convolutions.
static int propose(netc_run *run, const netc_call *call, netc_recipe *recipes) {
  const netc_convolution *conv = call->problem;
  bool is_worth_compiling = conv->groups > 1 && call->terms > 1e8;
  return conv->per_row ? 0 : netc_cudnn_propose(run, call, describe, is_worth_compiling, recipes);
}

// Some engines write past the end of a grouped filter gradient, so each first makes one with a guard after
// it.
static bool stays_within(netc_run *run, const netc_call *call, const netc_recipe *recipe, void *engine) {
  enum { GUARD_BYTES = 4096, FILLING = 0x5a };
  const size_t bytes = (size_t)netc_conv_w_elements(call->problem) * sizeof(netc_narrow),
               room = 2 * bytes + 16 * GUARD_BYTES;
  char *gradient, guard[GUARD_BYTES] = {0};
  if (!netc_cuda_check(run, cudaMalloc((void **)&gradient, room), "allocate memory on the GPU"))
    return false;
  netc_call trial = *call;
  trial.tensors[NETC_CONV_W] = gradient;
  cudaMemsetAsync(gradient, FILLING, room, netc_cuda_stream(run));
  netc_cudnn_launch(run, &trial, recipe, engine);
  run->device->status = NETC_OK; // one that cannot start is found out later
  if (netc_cuda_check(run, cudaStreamSynchronize(netc_cuda_stream(run)), "try an engine of cuDNN"))
    netc_cuda_copy(run, guard, gradient + bytes, sizeof guard);
  cudaFree(gradient);
  return guard[0] == FILLING && memcmp(guard, guard + 1, sizeof guard - 1) == 0;
}

static bool build(netc_run *run, const netc_call *call, const netc_recipe *recipe, void **engine) {
  const netc_convolution *conv = call->problem;
  return netc_cudnn_build(run, call, describe, recipe, engine) &&
         (conv->groups == 1 || call->variant != NETC_CONV_W || stays_within(run, call, recipe, *engine));
}

const netc_family netc_cudnn_convolutions = {.name = "cuDNN",
                                             .is_library = true,
                                             .version = cudnnGetVersion,
                                             .propose = propose,
                                             .build = build,
                                             .launch = netc_cudnn_launch,
                                             .destroy = netc_cudnn_destroy};
