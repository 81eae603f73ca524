// A chain's backward pass over one tile of rows. First each warp takes its slab forward and back, and leaves
// every layer's input x and the gradient dz of its sums in shared memory. Then the warps share out the
// products of the two, which add up in their registers from tile to tile.
#ifndef NETC_CUDA_CHAIN_GRADIENT_CUH
#define NETC_CUDA_CHAIN_GRADIENT_CUH

#include "intrinsics.cuh"
#include "layer.cuh"

NETC_DEVICE uint4 netc_multiply_squares(uint4 a, uint4 b) {
  return {netc_multiply_pairs(a.x, b.x), netc_multiply_pairs(a.y, b.y), netc_multiply_pairs(a.z, b.z),
          netc_multiply_pairs(a.w, b.w)};
}

// Stands after the last layer.
template <int warps, class... None> struct netc_layer_gradients {
  static constexpr int parameters = 0, bytes = 0, last_out = 0;

  NETC_DEVICE void add(const char *, int) {}
  NETC_DEVICE void store(float *, int) {}
};

template <int warps, class Layer, class... Rest> struct netc_layer_gradients<warps, Layer, Rest...> {
  using Next = netc_layer_gradients<warps, Rest...>;
  static constexpr bool last = sizeof...(Rest) == 0;
  static constexpr int in = Layer::in, out = Layer::out, last_out = last ? out : Next::last_out;
  static constexpr int own_parameters = out * (in + Layer::biased),
                       parameters = own_parameters + Next::parameters;
  static constexpr int dz_at = 16 * warps * netc_pitch(in), next_at = netc_layer_tile_bytes(in, out, warps);
  static constexpr int bytes = next_at + Next::bytes;

  // A warp's share of the weight's squares.
  static constexpr int bands = netc_layer_bands(in, out, warps);
  static constexpr int high = netc_share_height(in, out, warps), wide = netc_share_width(in, out, warps);

  netc_square of_weight[high][wide] = {};
  float of_bias[high][4] = {};
  Next next;

  // `given` makes the gradient of the chain's result. Calls `give` for each square of x's gradient, with its
  // number and a function that makes it.
  template <class Given, class Give>
  NETC_DEVICE void reverse(const char *weights, char *tiles, int warp, const netc_slab<in> &x,
                           const Given &given, const Give &give) {
    char *own_dz = tiles + dz_at + 16 * warp * netc_pitch(out);
    uint4 *parked = (uint4 *)own_dz + threadIdx.x % NETC_WARP; // the slopes wait where dz will go
    netc_slab<out> y, slopes, dz;
    NETC_UNROLL for (int at = 0; (!last || Layer::activated) && at < netc_squares(out); at++) {
      const netc_square z = Layer::forward(weights, x, at);
      y.squares[at] = Layer::template activate<false>(z, at).narrowed();
      slopes.squares[at] = Layer::template activate<true>(z, at).narrowed();
    }
    x.write(tiles + 16 * warp * netc_pitch(in));
    if constexpr (last) {
      dz = given();
      NETC_UNROLL for (int at = 0; Layer::activated && at < netc_squares(out); at++) {
        dz.squares[at] = netc_multiply_squares(dz.squares[at], slopes.squares[at]);
      }
    } else {
      NETC_UNROLL for (int at = 0; at < netc_squares(out); at++) parked[at * NETC_WARP] = slopes.squares[at];
      Next::reverse(weights + Layer::bytes, tiles + next_at, warp, y, given, [&](int at, auto square) {
        dz.squares[at] = netc_multiply_squares(square().narrowed(), parked[at * NETC_WARP]);
      });
      __syncwarp();
    }
    dz.write(own_dz);
    NETC_UNROLL for (int at = 0; at < netc_squares(in); at++) {
      give(at, [&] { return Layer::backward(weights, dz, at); });
    }
  }

  // Squares past the edge repeat the last, and are never stored.
  __device__ __forceinline__ void add(const char *tiles, int warp) {
    const int first_row = warp % bands * high, first_column = warp / bands * wide;
    const uint32_t ones = netc_narrow_pair(1, 1);
    const bool has_share = first_row < netc_squares(out) && first_column < netc_squares(in);
    NETC_UNROLL for (int slab = 0; has_share && slab < warps; slab++) {
      uint4 x[wide];
      NETC_UNROLL for (int at = 0; at < wide; at++) {
        x[at] =
            netc_read_square<netc_pitch(in), true>(tiles, slab, min(first_column + at, netc_squares(in) - 1));
      }
      NETC_UNROLL for (int row = 0; row < high; row++) {
        const int square = min(first_row + row, netc_squares(out) - 1);
        const uint4 dz = netc_read_square<netc_pitch(out), true>(tiles + dz_at, slab, square);
        NETC_UNROLL for (int at = 0; at < wide; at++) of_weight[row][at].add_product(dz, x[at]);
        if (Layer::biased)
          netc_mma(of_bias[row], dz, ones, ones);
      }
    }
    next.add(tiles + next_at, warp);
  }

  __device__ __forceinline__ void store(float *part, int warp) {
    NETC_UNROLL for (int row = 0; row < high; row++) {
      const int first_row = 16 * (warp % bands * high + row);
      NETC_UNROLL for (int at = 0; at < wide; at++) {
        netc_store_square<out, in, false>(part, first_row, 16 * (warp / bands * wide + at),
                                          of_weight[row][at]);
      }
      NETC_UNROLL for (int pair = 0; Layer::biased && pair < 2; pair++) {
        if (warp < bands && threadIdx.x % 4 == 0 && first_row + netc_square::row(pair) < out)
          part[out * in + first_row + netc_square::row(pair)] = of_bias[row][2 * pair];
      }
    }
    next.store(part + own_parameters, warp);
  }
};

#endif
