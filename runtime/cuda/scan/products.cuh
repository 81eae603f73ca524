// A home for each thread's share of the recurrent weights, and products with them on tensor cores.
#ifndef NETC_CUDA_SCAN_PRODUCTS_CUH
#define NETC_CUDA_SCAN_PRODUCTS_CUH

#include "layer.cuh"

NETC_DEVICE uint4 netc_words(netc_pack<netc_narrow, NETC_PACKET> pack) {
  uint4 words;
  memcpy(&words, &pack, sizeof words);
  return words;
}

NETC_DEVICE uint4 netc_packet(const float *values) {
  netc_pack<netc_narrow, NETC_PACKET> pack;
  pack.fill(values);
  return netc_words(pack);
}

// The same element of each line.
NETC_DEVICE uint4 netc_column(const netc_pack<netc_narrow, 4> (&lines)[NETC_PACKET], int column) {
  uint32_t words[4];
  NETC_UNROLL for (int at = 0; at < 4; at++) {
#ifdef NETC_MIXED
    words[at] = __byte_perm(lines[2 * at].pairs[column / 2], lines[2 * at + 1].pairs[column / 2],
                            column % 2 ? 0x7632 : 0x5410);
#else
    words[at] = __float_as_uint(lines[at][column]);
#endif
  }
  return {words[0], words[1], words[2], words[3]};
}

// `count` neighbours in a direction's weight_hh, with zeros for those that the layer does not have.
template <class Layer, int count>
NETC_DEVICE netc_pack<netc_narrow, count> netc_load_weights(const netc_narrow *weights, int gate, int unit,
                                                            int column) {
  const netc_narrow *from = weights + (gate * Layer::hidden + unit) * Layer::hidden + column;
  bool valid = gate < Layer::gates && unit < Layer::hidden;
  if constexpr (Layer::hidden % count == 0) {
    return netc_load<count>(from, valid && column < Layer::hidden);
  } else {
    float values[count];
    NETC_UNROLL for (int at = 0; at < count; at++) values[at] =
        valid && column + at < Layer::hidden ? netc_get(from + at) : 0;
    netc_pack<netc_narrow, count> pack;
    pack.fill(values);
    return pack;
  }
}

// A chunk is uint4[8 rows][4]: lane l multiplies packet l. Its weights for two rows of the product make a
// pair of fragments. The order within a sum is free, so neither needs to be shuffled into mma's own.
template <class Layer> struct netc_fragments {
  uint4 held[Layer::held];
  uint4 *spilled; // this thread's first

  __device__ explicit netc_fragments(netc_scan_shared<Layer> shared)
      : spilled(shared.fragments() + threadIdx.x) {}
  __device__ uint4 get(int at) const {
    return at < Layer::held ? held[at] : spilled[(at - Layer::held) * NETC_CREW];
  }
  __device__ void set(int at, uint4 words) {
#ifdef NETC_TF32
    words = {netc_round_to_tf32(words.x), netc_round_to_tf32(words.y), netc_round_to_tf32(words.z),
             netc_round_to_tf32(words.w)};
#endif
    if (at < Layer::held)
      held[at] = words;
    else
      spilled[(at - Layer::held) * NETC_CREW] = words;
  }
  __device__ void set_pair(int pair, uint4 upper, uint4 lower) {
    set(2 * pair, {upper.x, lower.x, upper.y, lower.y});
    set(2 * pair + 1, {upper.z, lower.z, upper.w, lower.w});
  }
};

// A 16 x 8 product, summed in separate chains so that no mma waits for the one before. One is enough where
// the warp is `busy` with four products at once.
template <bool busy> struct netc_tile_product {
#if defined(NETC_MIXED) || defined(NETC_TF32)
  float chains[2][4] = {};

  __device__ void begin(int) {}
  __device__ void add_half(int half, uint4 a, uint32_t b0, uint32_t b1) {
#ifdef NETC_TF32
    b0 = netc_round_to_tf32(b0), b1 = netc_round_to_tf32(b1);
#endif
    netc_mma(chains[busy ? 0 : half], a, b0, b1);
  }
  __device__ float operator[](int at) const {
    return busy ? chains[0][at] : chains[0][at] + chains[1][at];
  }
#else
  float chains[3][4] = {};
  uint32_t mask;

  // The step's top bits are zero. They only keep the compiler from splitting all the weights ahead of the
  // loop, for which there are no registers.
  __device__ void begin(int step) {
    mask = 0xffffe000U | (uint32_t)step >> 30;
  }

  // What tensor cores drop when they read a float as tf32.
  __device__ uint32_t rest(uint32_t whole) const {
    return __float_as_uint(__uint_as_float(whole) - __uint_as_float(whole & mask));
  }
  // Each float is the sum of two of tf32. The product of the two small parts is below rounding.
  __device__ void add_half(int, uint4 a, uint32_t b0, uint32_t b1) {
    uint4 small = {rest(a.x), rest(a.y), rest(a.z), rest(a.w)};
    netc_mma(chains[0], a, b0, b1);
    netc_mma(chains[1], a, rest(b0), rest(b1));
    netc_mma(chains[2], small, b0, b1);
  }
  __device__ float operator[](int at) const {
    return chains[0][at] + (chains[1][at] + chains[2][at]);
  }
#endif

  template <class Fragments> __device__ void add(const Fragments &weights, int pair, uint4 packet) {
    add_half(0, weights.get(2 * pair), packet.x, packet.y);
    add_half(1, weights.get(2 * pair + 1), packet.z, packet.w);
  }
};

#endif
