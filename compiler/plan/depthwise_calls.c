#include "plan/depthwise_calls.h"

#include <inttypes.h>

#include "cuda/workspace.h"
#include "plan/gemm_forms.h"
#include "support/card.h"

enum {
  MOST_TAP_BYTES = 720, // of a channel's weights, in shared memory
  MOST_REACH = 64,      // of a window along the last axis, which a thread keeps in registers
  MOST_STRIDE = 4,
  THREADS_ON_MULTIPROCESSOR = 1024,
  LEAST_PIXELS_IN_PART = 64
};

static bool is_served(const netc_convolution *conv, int64_t real_bytes) {
  return !conv->per_row && conv->groups > 1 && conv->groups == conv->channels &&
         conv->groups == conv->filters && netc_volume(conv->kernel) * real_bytes <= MOST_TAP_BYTES &&
         (conv->kernel[2] - 1) * conv->dilation[2] < MOST_REACH && conv->stride[2] <= MOST_STRIDE &&
         max64(netc_conv_x_elements(conv), netc_conv_y_elements(conv)) <= MOST_ELEMENTS;
}

// Of the filters' gradient. Each takes a thread for every pair of channels and line of taps.
static int64_t count_parts(const netc_convolution *conv, const Target *target) {
  int64_t threads = ceil_div(conv->channels, 2) * conv->kernel[0] * conv->kernel[1];
  return max64(1, min64((int64_t)card_multiprocessors(target) * THREADS_ON_MULTIPROCESSOR / threads,
                        conv->rows * netc_volume(conv->out) / LEAST_PIXELS_IN_PART));
}

void prefer_depthwise(Call *call, const netc_convolution *conv) {
  const Target *target = call->target;
  int64_t real_bytes = storage_bytes(STORAGE_REAL, target);
  if (target->device != DEVICE_CUDA || target->unoptimized || !is_served(conv, real_bytes))
    return;
  const char *shape = conv_shape_text(call->arena, conv);
  call->header = "cuda/conv/depthwise.cuh";
  if (call->node->op == OP_CONV_GRAD_FILTER) {
    int64_t parts = count_parts(conv, target);
    call->function = arena_printf(call->arena, "netc_depthwise_grad_filter<%s, %" PRId64 ">", shape, parts);
    call->workspace_bytes = parts * netc_conv_w_elements(conv) * real_bytes;
  } else {
    call->function = arena_printf(call->arena, "netc_depthwise_conv<%s, %s>", shape,
                                  truth(call->node->op == OP_CONV_GRAD_DATA));
    call->workspace_bytes = 0;
  }
}
