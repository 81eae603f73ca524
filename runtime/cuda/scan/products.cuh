// A home for each thread's share of the recurrent weights, and products with them on tensor cores.
//
// A block's 32 units of a tile fill one or two chunks, each uint4[8 rows][4], of which lane l multiplies
// packet l: eight neighbouring units of a row. The order within a sum is free, so neither they nor the
// weights need to be shuffled into mma's own.
#ifndef NETC_CUDA_SCAN_PRODUCTS_CUH
#define NETC_CUDA_SCAN_PRODUCTS_CUH

#include "layer.cuh"

using netc_eight = netc_pack<netc_narrow, 8>;

// A power of two that takes numbers to the top of f16's range, and its inverse. Only NETC_HALVES needs one.
struct netc_scale {
  float up = 1, down = 1;
};

// The scale for the largest of a warp's magnitudes.
template <class Layer> NETC_DEVICE netc_scale netc_scale_for(float magnitude) {
  if (Layer::encoding != NETC_HALVES)
    return {};
  constexpr uint32_t bias = 127, top = 14;
  uint32_t exponent = max(__reduce_max_sync(~0U, __float_as_uint(magnitude)) >> 23, top + 1);
  return {__uint_as_float((2 * bias + top - exponent) << 23), __uint_as_float((exponent - top) << 23)};
}

struct netc_halves {
  uint32_t large, rest;
};

NETC_DEVICE netc_halves netc_halves_of(float low, float high) {
  uint32_t large = netc_f16_pair(low, high);
  return {large, netc_f16_pair(low - netc_widen_f16(large), high - netc_widen_f16(large >> 16))};
}

// Puts one unit of a row into a block's chunks.
template <class Layer>
NETC_DEVICE void netc_put_unit(uint4 *chunks, unsigned row, unsigned unit, float value) {
  uint4 *packet = chunks + row * 4 + unit / 8;
  if constexpr (Layer::encoding == NETC_HALVES) {
    netc_halves halves = netc_halves_of(value, 0);
    ((uint16_t *)packet)[unit % 8] = (uint16_t)halves.large;
    ((uint16_t *)(packet + NETC_WARP))[unit % 8] = (uint16_t)halves.rest;
  } else {
    netc_set((netc_narrow *)(packet + unit % 8 / NETC_PACKET * NETC_WARP) + unit % NETC_PACKET, value);
  }
}

// A lane's packet of each of a block's chunks.
struct netc_packets {
  uint4 of[NETC_BLOCK_CHUNKS];

  static __device__ netc_packets at(const uint4 *first) {
    netc_packets packets;
    NETC_UNROLLED (int chunk = 0; chunk < NETC_BLOCK_CHUNKS; chunk++)
      packets.of[chunk] = first[chunk * NETC_WARP];
    return packets;
  }
};

template <class Layer> NETC_DEVICE netc_packets netc_encode(netc_eight values, float scale) {
  uint32_t words[4 * NETC_BLOCK_CHUNKS];
  memcpy(words, &values, sizeof words);
  NETC_UNROLLED (int at = 0; at < 4; at++) {
    if constexpr (Layer::encoding == NETC_HALVES) {
      netc_halves halves = netc_halves_of(values[2 * at] * scale, values[2 * at + 1] * scale);
      words[at] = halves.large, words[4 + at] = halves.rest;
    } else if constexpr (Layer::encoding == NETC_ROUNDED_TF32) {
      words[at] = netc_round_to_tf32(words[at]), words[4 + at] = netc_round_to_tf32(words[4 + at]);
    }
  }
  netc_packets packets;
  memcpy(&packets, words, sizeof packets);
  return packets;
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
    NETC_UNROLLED (int at = 0; at < count; at++)
      values[at] = valid && column + at < Layer::hidden ? netc_get(from + at) : 0;
    netc_pack<netc_narrow, count> pack;
    pack.fill(values);
    return pack;
  }
}

// What a thread multiplies one block's packets by, for its two rows of a 16 x 8 product.
struct netc_weight_group {
  netc_eight upper, lower;
};

// A group makes two fragments for each chunk.
template <class Layer> struct netc_fragments {
  static constexpr int groups = Layer::fragments / 2 / NETC_BLOCK_CHUNKS;
  static constexpr int on_chip = Layer::fragments - Layer::far;
  uint4 held[Layer::held];
  uint4 *spilled, *far; // this thread's first in shared memory, and in global
  netc_scale scale;

  template <class Post, class Load>
  __device__ netc_fragments(const Post &post, Load load_group)
      : spilled(post.shared.fragments() + threadIdx.x), far(post.far_fragments() + threadIdx.x) {
    if constexpr (Layer::encoding == NETC_HALVES)
      scale = netc_scale_for<Layer>(largest(load_group));
    NETC_UNROLLED (int group = 0; group < groups; group++) {
      netc_weight_group weights = load_group(group);
      netc_packets uppers = netc_encode<Layer>(weights.upper, scale.up),
                   lowers = netc_encode<Layer>(weights.lower, scale.up);
      NETC_UNROLLED (int chunk = 0; chunk < NETC_BLOCK_CHUNKS; chunk++) {
        uint4 upper = uppers.of[chunk], lower = lowers.of[chunk];
        set(index(group, chunk, 0), {upper.x, lower.x, upper.y, lower.y});
        set(index(group, chunk, 1), {upper.z, lower.z, upper.w, lower.w});
      }
    }
  }
  template <class Load> static __device__ float largest(Load load_group) {
    float most = 0;
#pragma unroll 2
    for (int group = 0; group < groups; group++) {
      netc_weight_group weights = load_group(group);
      NETC_UNROLLED (int at = 0; at < 8; at++)
        most = fmaxf(most, fmaxf(fabsf(weights.upper[at]), fabsf(weights.lower[at])));
    }
    return most;
  }
  // With two chunks, it is the second ones that spill first, so that reading them is spread over a product.
  static __device__ int index(int group, int chunk, int half) {
    return (chunk * groups + group) * 2 + half;
  }
  __device__ uint4 &in_memory(int at) const {
    return at < on_chip ? spilled[(at - Layer::held) * NETC_CREW] : far[(at - on_chip) * NETC_CREW];
  }
  __device__ void set(int at, uint4 words) {
    if (at < Layer::held)
      held[at] = words;
    else
      in_memory(at) = words;
  }
  __device__ uint4 get(int group, int chunk, int half) const {
    int at = index(group, chunk, half);
    return at < Layer::held ? held[at] : in_memory(at);
  }
};

// A 16 x 8 product, summed in two chains so that no mma waits for the one before. One is enough where the
// warp is `busy` with four products at once. Where numbers come in two parts, the second chain has the small
// terms; the product of two small parts is below rounding.
template <class Layer, bool busy = false> struct netc_tile_product {
  float chains[2][4] = {};
  uint32_t tf32_bits = 0xffffe000U;

  // The step's top bits are zero. They only keep the compiler from splitting all the weights ahead of the
  // loop, for which there are no registers.
  __device__ void tie_to(int step) {
    tf32_bits |= (uint32_t)step >> 30;
  }
  static __device__ uint2 half_of(uint4 packet, int half) {
    return half ? uint2{packet.z, packet.w} : uint2{packet.x, packet.y};
  }
  // What tensor cores drop when they read a float as tf32.
  __device__ uint32_t rest(uint32_t whole) const {
    return __float_as_uint(__uint_as_float(whole) - __uint_as_float(whole & tf32_bits));
  }
  __device__ void add_words(int half, uint4 a, uint2 b) {
    if constexpr (Layer::encoding == NETC_ROUNDED_TF32)
      b = {netc_round_to_tf32(b.x), netc_round_to_tf32(b.y)};
    netc_mma(chains[busy || Layer::encoding == NETC_SPLIT_TF32 ? 0 : half], a, b.x, b.y);
    if constexpr (Layer::encoding == NETC_SPLIT_TF32) {
      netc_mma(chains[1], a, rest(b.x), rest(b.y));
      netc_mma(chains[1], {rest(a.x), rest(a.y), rest(a.z), rest(a.w)}, b.x, b.y);
    }
  }
  __device__ void add(const netc_fragments<Layer> &weights, int group, const netc_packets &packets) {
    NETC_UNROLLED (int half = 0; half < 2; half++) {
      if constexpr (Layer::encoding == NETC_HALVES) {
        uint4 large = weights.get(group, 0, half);
        uint2 b = half_of(packets.of[0], half), b_rest = half_of(packets.of[NETC_BLOCK_CHUNKS - 1], half);
        netc_mma_f16(chains[1], large, b_rest.x, b_rest.y);
        netc_mma_f16(chains[0], large, b.x, b.y);
        netc_mma_f16(chains[1], weights.get(group, 1, half), b.x, b.y);
      } else {
        NETC_UNROLLED (int chunk = 0; chunk < NETC_BLOCK_CHUNKS; chunk++)
          add_words(half, weights.get(group, chunk, half), half_of(packets.of[chunk], half));
      }
    }
  }
  __device__ float operator[](int at) const {
    return busy ? chains[0][at] : chains[0][at] + chains[1][at];
  }
};

#endif
