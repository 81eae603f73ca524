// Any convolution and its gradients, in ordinary arithmetic. Each is a product whose batches are the groups
// of each set of filters.
#include "../divisor.cuh"
#include "../plain.cuh"
#include "families.h"

namespace {

// Pixels are numbered within the rows that one set of filters serves, and a filter's weights by tap and
// channel.
struct Convolution : netc_plain_sizes {
  netc_narrow *xs, *ws, *ys;
  netc_divisor groups, channels, filters, in[3], out[3], kernel[3],
      stride[3]; // channels and filters of a group
  int pad[3], dilation[3];
  int64_t images, inputs, outputs, taps; // a set's rows, their pixels in x and in y, and a filter's taps

  explicit Convolution(const netc_call *call)
      : xs((netc_narrow *)call->tensors[NETC_CONV_X]), ws((netc_narrow *)call->tensors[NETC_CONV_W]),
        ys((netc_narrow *)call->tensors[NETC_CONV_Y]) {
    const netc_convolution &conv = *(const netc_convolution *)call->problem;
    groups = conv.groups;
    channels = conv.channels / conv.groups;
    filters = conv.filters / conv.groups;
    for (int axis = 0; axis < 3; axis++) {
      in[axis] = conv.in[axis], out[axis] = conv.out[axis], kernel[axis] = conv.kernel[axis];
      stride[axis] = conv.stride[axis], pad[axis] = conv.pad[axis], dilation[axis] = conv.dilation[axis];
    }
    images = conv.per_row ? 1 : conv.rows;
    inputs = images * netc_volume(conv.in), outputs = images * netc_volume(conv.out),
    taps = netc_volume(conv.kernel);
    const int64_t count = conv.rows / images * conv.groups, weights = taps * channels.value;
    const netc_plain_sizes sizes[] = {{count, inputs, channels.value, taps * filters.value, true, false},
                                      {count, filters.value, weights, outputs, false, false},
                                      {count, outputs, filters.value, weights, true, true}};
    netc_plain_sizes::operator=(sizes[call->variant]);
  }

  __device__ netc_narrow *x(int batch, int64_t pixel, int channel) const {
    const int group = groups.peel(batch);
    return xs + ((batch * inputs + pixel) * groups.value + group) * channels.value + channel;
  }
  __device__ netc_narrow *y(int batch, int64_t pixel, int filter) const {
    const int group = groups.peel(batch);
    return ys + ((batch * outputs + pixel) * groups.value + group) * filters.value + filter;
  }
  __device__ netc_narrow *w(int batch, int filter, int64_t weight) const {
    return ws + ((int64_t)batch * filters.value + filter) * taps * channels.value + weight;
  }

  // The element of x that a weight meets at a pixel of y.
  __device__ netc_real x_under(int batch, int pixel, int weight) const {
    const int channel = channels.peel(weight);
    int64_t source = 0, step = 1;
    bool is_inside = true;
    NETC_UNROLL for (int axis = 2; axis >= 0; axis--) {
      const unsigned at =
          out[axis].peel(pixel) * stride[axis].value - pad[axis] + kernel[axis].peel(weight) * dilation[axis];
      is_inside &= at < in[axis].value;
      source += at * step;
      step *= in[axis].value;
    }
    return is_inside ? netc_get(x(batch, source + pixel * step, channel)) : 0;
  }

  // The element of y whose window has a tap on a pixel of x.
  __device__ netc_real y_over(int batch, int pixel, int tap, int filter) const {
    int64_t target = 0, step = 1;
    bool is_inside = true;
    NETC_UNROLL for (int axis = 2; axis >= 0; axis--) {
      int at = in[axis].peel(pixel) + pad[axis] - kernel[axis].peel(tap) * dilation[axis];
      is_inside &= at >= 0 && stride[axis].peel(at) == 0 && at < (int)out[axis].value;
      target += at * step;
      step *= out[axis].value;
    }
    return is_inside ? netc_get(y(batch, target + pixel * step, filter)) : 0;
  }
};

struct Forward : Convolution {
  using Convolution::Convolution;
  __device__ netc_real a(int batch, int pixel, int weight) const {
    return x_under(batch, pixel, weight);
  }
  __device__ netc_real b(int batch, int weight, int filter) const {
    return netc_get(w(batch, filter, weight));
  }
  __device__ netc_narrow *c(int batch, int pixel, int filter) const {
    return y(batch, pixel, filter);
  }
};

// Its terms are numbered by tap and filter.
struct DataGradient : Convolution {
  using Convolution::Convolution;
  __device__ netc_real a(int batch, int pixel, int term) const {
    const int filter = filters.peel(term);
    return y_over(batch, pixel, term, filter);
  }
  __device__ netc_real b(int batch, int term, int channel) const {
    const int filter = filters.peel(term);
    return netc_get(w(batch, filter, (int64_t)term * channels.value + channel));
  }
  __device__ netc_narrow *c(int batch, int pixel, int channel) const {
    return x(batch, pixel, channel);
  }
};

struct FilterGradient : Convolution {
  using Convolution::Convolution;
  __device__ netc_real a(int batch, int filter, int pixel) const {
    return netc_get(y(batch, pixel, filter));
  }
  __device__ netc_real b(int batch, int pixel, int weight) const {
    return x_under(batch, pixel, weight);
  }
  __device__ netc_narrow *c(int batch, int filter, int weight) const {
    return w(batch, filter, weight);
  }
};

int propose(netc_run *run, const netc_call *call, netc_recipe *recipes) {
  return netc_plain::propose(run, Convolution(call), call, recipes);
}

bool build(netc_run *, const netc_call *call, const netc_recipe *recipe, void **) {
  return netc_plain::serves(Convolution(call), call, recipe);
}

void launch(netc_run *run, const netc_call *call, const netc_recipe *recipe, void *) {
  switch ((netc_conv_tensor)call->variant) {
  case NETC_CONV_X: return netc_plain::launch<DataGradient>(run, call, recipe);
  case NETC_CONV_W: return netc_plain::launch<FilterGradient>(run, call, recipe);
  case NETC_CONV_Y: return netc_plain::launch<Forward>(run, call, recipe);
  }
}

} // namespace

const netc_family netc_plain_convolutions = {"plain", false, nullptr, propose, build, launch, nullptr};
