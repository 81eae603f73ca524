// One dense layer of a chain, with its weights in shared memory.
#ifndef NETC_CUDA_CHAIN_LAYER_CUH
#define NETC_CUDA_CHAIN_LAYER_CUH

#include "../gemm/epilogue.cuh"
#include "slabs.cuh"

struct netc_no_activation {
  NETC_DEVICE float value(float x) {
    return x;
  }
  NETC_DEVICE float slope(float) {
    return 1;
  }
};

template <int in_, int out_, bool biased_, class Activation_ = netc_no_activation> struct netc_layer {
  using Activation = Activation_;
  static constexpr int in = in_, out = out_;
  static constexpr bool biased = biased_, activated = !std::is_same_v<Activation, netc_no_activation>;
  static constexpr int padded_out = 16 * netc_squares(out), bias_at = netc_panels_bytes(padded_out, in);
  using Weight = netc_panels<padded_out>;
  static constexpr int bytes = netc_layer_bytes(in, out);

  // `parameters` starts with the layer's weight [out, in], and then its bias if it has one.
  template <int threads> NETC_DEVICE void fetch(char *shared, const float *const *parameters) {
    constexpr int pairs = 8 * netc_squares(in);
    NETC_UNROLL for (int pass = 0; pass < netc_ceil_div(padded_out * pairs, threads); pass++) {
      const int at = pass * threads + threadIdx.x, row = at / pairs, column = at % pairs * 2;
      const auto weight = [&](int next) {
        return row < out && column + next < in ? parameters[0][row * in + column + next] : 0;
      };
      if (row < padded_out)
        *(uint32_t *)(shared + Weight::offset(row, column)) = netc_narrow_pair(weight(0), weight(1));
    }
    if (biased && threadIdx.x < padded_out)
      ((float *)(shared + bias_at))[threadIdx.x] = threadIdx.x < out ? parameters[biased][threadIdx.x] : 0;
  }

  // Calls `take` with the number and the sums of each square of the result, before its activation.
  template <class Take>
  NETC_DEVICE void forward(const char *shared, const netc_slab<in> &x, const Take &take) {
    netc_repeat<netc_ceil_div(out, 64)>([&](auto panel) {
      constexpr int first = 4 * decltype(panel)::value, count = netc_least(4, netc_squares(out) - first);
      float sums[2 * count][4] = {};
      NETC_UNROLL for (int tile = 0; biased && tile < 2 * count; tile++) {
        const auto bias =
            netc_load<2>((const float *)(shared + bias_at) + 16 * first + 8 * tile + netc_square::column(0));
        NETC_UNROLL for (int at = 0; at < 4; at++) sums[tile][at] = bias[at % 2];
      }
      netc_multiply<netc_along_rows<padded_out>>(sums, x.squares, shared + Weight::offset(16 * first, 0));
      netc_await_products<0>(sums);
      NETC_UNROLL for (int at = 0; at < count; at++) take(first + at, netc_square_of(sums, at));
    });
  }

  // The same for the gradient of the layer's input.
  template <class Take>
  NETC_DEVICE void backward(const char *shared, const netc_slab<out> &dz, const Take &take) {
    netc_repeat<netc_ceil_div(in, 64)>([&](auto panel) {
      constexpr int first = 4 * decltype(panel)::value, count = netc_least(4, netc_squares(in) - first);
      float sums[2 * count][4] = {};
      netc_multiply<netc_tile<64, true>>(sums, dz.squares, shared + Weight::offset(0, 16 * first));
      netc_await_products<0>(sums);
      NETC_UNROLL for (int at = 0; at < count; at++) take(first + at, netc_square_of(sums, at));
    });
  }

  // The activation, or its slope, with zeros in the columns that only pad.
  template <bool slope> NETC_DEVICE netc_square activate(netc_square z, int square) {
    NETC_UNROLL for (int at = 0; at < 8; at++) {
      const int tile_start = 16 * square + at / 4 * 8,
                column = 16 * square + netc_square::column(at / 2) + at % 2;
      float &each = z[at / 2][at % 2];
      if constexpr (slope)
        each = Activation::slope(each);
      else
        each = Activation::value(each);
      each = tile_start + 8 <= out || (tile_start < out && column < out) ? each : 0;
    }
    return z;
  }
};

#endif
