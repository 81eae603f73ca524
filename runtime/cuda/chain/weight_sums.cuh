// A layer's gradients, which add up in registers from tile to tile. That of the weight is the transpose of dz
// times x, where x is the layer's input and dz the gradient of its sums. Both wait in shared memory.
#ifndef NETC_CUDA_CHAIN_WEIGHT_SUMS_CUH
#define NETC_CUDA_CHAIN_WEIGHT_SUMS_CUH

#include "layer.cuh"

// Shared out among all of a block's warps.
template <int warps, class Layer> struct netc_block_sums {
  using Tile = netc_panels<16 * warps>;
  static constexpr int in = Layer::in, out = Layer::out, bands = netc_layer_bands(in, out, warps);
  static constexpr int high = netc_share_height(in, out, warps), wide = netc_share_width(in, out, warps);

  netc_square of_weight[high][wide] = {};
  float of_bias[high][4] = {};

  // Squares past the edge repeat the last, and are never stored.
  __device__ __forceinline__ void add(const char *x, const char *dz, const char *, int warp) {
    const int first_row = warp % bands * high, first_column = warp / bands * wide;
    const uint32_t ones = netc_narrow_pair(1, 1);
    const bool has_share = first_row < netc_squares(out) && first_column < netc_squares(in);
    NETC_UNROLL for (int slab = 0; has_share && slab < warps; slab++) {
      uint4 columns[wide];
      NETC_UNROLL for (int at = 0; at < wide; at++) {
        columns[at] = Tile::turned_square(x, slab, min(first_column + at, netc_squares(in) - 1));
      }
      NETC_UNROLL for (int row = 0; row < high; row++) {
        const uint4 rows = Tile::turned_square(dz, slab, min(first_row + row, netc_squares(out) - 1));
        NETC_UNROLL for (int at = 0; at < wide; at++) of_weight[row][at].add_product(rows, columns[at]);
        if (Layer::biased)
          netc_mma(of_bias[row], rows, ones, ones);
      }
    }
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
  }
};

#ifdef NETC_WARPGROUPS
// Held whole by one warpgroup, for a layer of one panel. The wider side takes the product's 64 rows; those
// past its width are made from stray bytes, and are never stored.
template <class Layer> struct netc_group_sums {
  using Across = netc_tile<64, true>;
  static constexpr int in = Layer::in, out = Layer::out;
  static constexpr bool turned = netc_squares(out) < netc_squares(in);
  static constexpr int tiles = 2 * netc_squares(turned ? out : in);

  float of_weight[tiles][4] = {}, of_bias[turned ? tiles : 1][4] = {};

  // Starts the products, within a group of them.
  __device__ __forceinline__ void add(const char *x, const char *dz, const char *ones, int) {
    NETC_UNROLL for (int slice = 0; slice < 4; slice++) {
      const uint64_t of_x = Across::descriptor(x, 0, slice), of_dz = Across::descriptor(dz, 0, slice);
      const uint64_t of_ones = Across::descriptor(ones, 0, 0);
      netc_warpgroup_mma<true, true>(of_weight, turned ? of_x : of_dz, turned ? of_dz : of_x);
      if constexpr (Layer::biased)
        netc_warpgroup_mma<true, true>(of_bias, turned ? of_ones : of_dz, turned ? of_dz : of_ones);
    }
  }

  template <class Visit> __device__ __forceinline__ void visit(const Visit &visit) {
    visit(of_weight);
    if constexpr (Layer::biased)
      visit(of_bias);
  }

  __device__ __forceinline__ void store(float *part, int warp) {
    NETC_UNROLL for (int at = 0; at < 4 * tiles; at++) {
      const int row = 16 * warp + netc_square::row(at / 2 % 2),
                column = at / 4 * 8 + netc_square::column(0) + at % 2;
      const int unit = turned ? column : row, input = turned ? row : column;
      if (unit < out && input < in)
        part[unit * in + input] = of_weight[at / 4][at % 4];
      if (Layer::biased && (turned || at < 4) && unit < out && input == 0)
        part[out * in + unit] = of_bias[turned ? at / 4 : 0][at % 4];
    }
  }
};
#endif

#endif
