// One dense layer of a chain, with its weights in shared memory.
#ifndef NETC_CUDA_CHAIN_LAYER_CUH
#define NETC_CUDA_CHAIN_LAYER_CUH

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
  static constexpr int in = in_, out = out_, pitch = netc_pitch(in);
  static constexpr bool biased = biased_, activated = !std::is_same_v<Activation, netc_no_activation>;
  static constexpr int padded_out = 16 * netc_squares(out), bias_at = padded_out * pitch;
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
        *(uint32_t *)(shared + row * pitch + 2 * column) = netc_narrow_pair(weight(0), weight(1));
    }
    if (biased && threadIdx.x < padded_out)
      ((float *)(shared + bias_at))[threadIdx.x] = threadIdx.x < out ? parameters[biased][threadIdx.x] : 0;
  }

  // One square of the layer's result, before its activation.
  NETC_DEVICE netc_square forward(const char *shared, const netc_slab<in> &x, int square) {
    netc_square sums = {};
    NETC_UNROLL for (int pair = 0; biased && pair < 4; pair++) {
      const auto bias =
          netc_load<2>((const float *)(shared + bias_at) + 16 * square + netc_square::column(pair));
      sums[pair][0] = bias[0], sums[pair][1] = bias[1];
    }
    NETC_UNROLL for (int at = 0; at < netc_squares(in); at++) {
      sums.add_product(x.squares[at], netc_read_square<pitch, false>(shared, square, at));
    }
    return sums;
  }

  // One square of the gradient of the layer's input.
  NETC_DEVICE netc_square backward(const char *shared, const netc_slab<out> &dz, int square) {
    netc_square sums = {};
    NETC_UNROLL for (int at = 0; at < netc_squares(out); at++) {
      sums.add_product(dz.squares[at], netc_read_square<pitch, true>(shared, at, square));
    }
    return sums;
  }

  // The activation, or its slope, with zeros in the columns that only pad.
  template <bool slope> NETC_DEVICE netc_square activate(netc_square z, int square) {
    NETC_UNROLL for (int at = 0; at < 8; at++) {
      const int tile_start = 16 * square + at / 4 * 8,
                column = 16 * square + netc_square::column(at / 2) + at % 2;
      float &each = z[at / 2][at % 2];
      each = slope ? Activation::slope(each) : Activation::value(each);
      each = tile_start + 8 <= out || (tile_start < out && column < out) ? each : 0;
    }
    return z;
  }
};

#endif
