// The sizes that the compiler and the chain kernels must agree on.
#ifndef NETC_CUDA_CHAIN_SIZES_H
#define NETC_CUDA_CHAIN_SIZES_H

#ifdef __CUDACC__
#define NETC_CHAIN_SIZE static constexpr __host__ __device__ int
#else
#define NETC_CHAIN_SIZE static inline int
#endif

enum { NETC_ONES_BYTES = 2048 }; // a slice of ones, by which warpgroups sum columns

// Matrices are cut into squares of 16 x 16.
NETC_CHAIN_SIZE netc_squares(int width) {
  return (width + 15) / 16;
}

// In shared memory a matrix is panels of 64 columns, one after another.
NETC_CHAIN_SIZE netc_panels_bytes(int rows, int width) {
  return 128 * rows * ((width + 63) / 64);
}

// A layer's weight there, and then its bias.
NETC_CHAIN_SIZE netc_layer_bytes(int in, int out) {
  return netc_panels_bytes(16 * netc_squares(out), in) + 1024;
}

// What the backward pass keeps there of a layer, for so many warps.
NETC_CHAIN_SIZE netc_layer_tile_bytes(int in, int out, int warps) {
  return netc_panels_bytes(16 * warps, in) + netc_panels_bytes(16 * warps, out);
}

// The registers in which a warpgroup holds the whole gradient of a layer of one panel.
NETC_CHAIN_SIZE netc_group_registers(int in, int out) {
  return netc_squares(out) < netc_squares(in) ? 16 * netc_squares(out) : 8 * netc_squares(in) + 4;
}

// How many bands of rows the warps cut a weight's gradient into, so that none has much to hold or to read.
NETC_CHAIN_SIZE netc_layer_bands(int in, int out, int warps) {
  int best = 1, least = 1 << 30;
  for (int bands = 1; bands <= warps; bands *= 2) {
    const int high = (netc_squares(out) - 1) / bands + 1, wide = (netc_squares(in) - 1) / (warps / bands) + 1;
    const int cost = 64 * high * wide + 3 * high + 2 * wide;
    if (cost < least)
      best = bands, least = cost;
  }
  return best;
}

// A warp's share of that gradient, in squares.
NETC_CHAIN_SIZE netc_share_height(int in, int out, int warps) {
  return (netc_squares(out) - 1) / netc_layer_bands(in, out, warps) + 1;
}

NETC_CHAIN_SIZE netc_share_width(int in, int out, int warps) {
  return (netc_squares(in) - 1) / (warps / netc_layer_bands(in, out, warps)) + 1;
}

#endif
