// What generated loop kernels are made of: wide loads and stores, sums across threads, and bundles.
#ifndef NETC_CUDA_LOOPS_CUH
#define NETC_CUDA_LOOPS_CUH

#include <string.h>

#include "../core/real.h"
#include "../core/scalar.h"
#include "intrinsics.cuh"

enum { NETC_THREADS = 256, NETC_WARP = 32 };

#define NETC_KERNEL extern "C" __global__ void __launch_bounds__(NETC_THREADS, 2)
#define NETC_UNROLL _Pragma("unroll")
#define NETC_UNROLLED(...) NETC_UNROLL for (__VA_ARGS__)
#define NETC_ROLLED _Pragma("unroll 1")

// Neighbouring elements as they lie in memory, which move in as few instructions as can be.
template <class T, int lanes> struct alignas(sizeof(T) * lanes < 16 ? sizeof(T) * lanes : 16) netc_pack {
  T elements[lanes];

  __device__ T operator[](int lane) const {
    return elements[lane];
  }
  template <class Value> __device__ void fill(const Value *values) {
    NETC_UNROLL for (int lane = 0; lane < lanes; lane++) elements[lane] = (T)values[lane];
  }
};

template <class T> NETC_DEVICE T netc_get(const T *at, bool valid = true) {
  return valid ? *at : 0;
}

template <class T, class Value> NETC_DEVICE void netc_set(T *at, Value value) {
  *at = (T)value;
}

#ifdef NETC_MIXED
template <int lanes> struct alignas(2 * lanes) netc_pack<netc_narrow, lanes> {
  uint32_t pairs[lanes / 2];

  __device__ float operator[](int lane) const {
    return netc_widen_half(pairs[lane / 2], lane % 2);
  }
  __device__ void fill(const float *values) {
    NETC_UNROLL for (int at = 0; at < lanes / 2; at++) pairs[at] =
        netc_narrow_pair(values[2 * at], values[2 * at + 1]);
  }
};

template <> struct netc_pack<netc_narrow, 1> {
  uint16_t bits;

  __device__ float operator[](int) const {
    return netc_widen_half(bits, false);
  }
  __device__ void fill(const float *values) {
    bits = (uint16_t)netc_narrow_pair(values[0], 0);
  }
};

NETC_DEVICE float netc_get(const netc_narrow *at, bool valid = true) {
  return netc_widen_half(valid ? at->bits : 0, false);
}

NETC_DEVICE void netc_set(netc_narrow *at, float value) {
  at->bits = (uint16_t)netc_narrow_pair(value, 0);
}

// The value that storing this one and loading it again would give.
NETC_DEVICE float netc_rounded(float value) {
  return netc_widen_half(netc_narrow_pair(0, value), true);
}
#endif

template <int lanes, class T> NETC_DEVICE netc_pack<T, lanes> netc_load(const T *at, bool valid = true) {
  netc_pack<T, lanes> pack = {};
  if (valid)
    pack = *(const netc_pack<T, lanes> *)at;
  return pack;
}

template <int lanes, class T, class Value> NETC_DEVICE void netc_store(T *at, const Value (&values)[lanes]) {
  netc_pack<T, lanes> pack;
  pack.fill(values);
  *(netc_pack<T, lanes> *)at = pack;
}

// Any number of lanes may read netc_bits, but only eight write them.
struct netc_bit_place {
  netc_bits *bits;
  unsigned shift;
};

template <int lanes> struct netc_pack<netc_bits, lanes> {
  unsigned bits;

  __device__ bool operator[](int lane) const {
    return bits & 1U << lane;
  }
};

template <class Index> NETC_DEVICE netc_bit_place netc_bit_at(const netc_bits *bits, Index index) {
  return {(netc_bits *)bits + index / 8, (unsigned)(index % 8)};
}

template <int lanes> NETC_DEVICE netc_pack<netc_bits, lanes> netc_load(netc_bit_place at, bool valid = true) {
  return {valid ? (unsigned)at.bits->byte >> (lanes < 8 ? at.shift : 0) : 0};
}

NETC_DEVICE bool netc_get(netc_bit_place at, bool valid = true) {
  return netc_load<1>(at, valid)[0];
}

NETC_DEVICE void netc_store(netc_bit_place at, const bool (&values)[8]) {
  unsigned bits = 0;
  NETC_UNROLL for (int lane = 0; lane < 8; lane++) bits |= values[lane] ? 1U << lane : 0;
  at.bits->byte = (uint8_t)bits;
}

template <int lanes, class T, class Value> NETC_DEVICE void netc_fill(T (&values)[lanes], Value value) {
  NETC_UNROLL for (int lane = 0; lane < lanes; lane++) values[lane] = value;
}

template <class T> NETC_DEVICE T netc_least(T a, T b) {
  return a < b ? a : b;
}

// Keeps the first fault. Threads that race here each write a true one.
NETC_DEVICE void netc_check(bool holds, int32_t *fault, int32_t number) {
  if (!holds && !*fault)
    *fault = number;
}

struct netc_sum {
  template <class T> __device__ T operator()(T a, T b) const {
    return a + b;
  }
  __device__ int32_t operator()(int32_t a, int32_t b) const {
    return netc_int_add(a, b);
  }
};

struct netc_max {
  __device__ netc_real operator()(netc_real a, netc_real b) const {
    return netc_maximum(a, b);
  }
  __device__ int32_t operator()(int32_t a, int32_t b) const {
    return netc_int_maximum(a, b);
  }
};

struct netc_min {
  __device__ netc_real operator()(netc_real a, netc_real b) const {
    return netc_minimum(a, b);
  }
  __device__ int32_t operator()(int32_t a, int32_t b) const {
    return netc_int_minimum(a, b);
  }
};

// One array serves all of a kernel's reductions, one after another.
template <class T> NETC_DEVICE T *netc_shared() {
  __shared__ netc_real shared[NETC_THREADS * 32 / sizeof(netc_real)];
  return (T *)shared;
}

// Combines the lanes of each run of `width` threads, a power of two. All of them get the result.
template <int width, class Combine, class T, int lanes>
NETC_DEVICE T netc_reduce_row(const T (&values)[lanes]) {
  constexpr int warps = width / NETC_WARP;
  T result = values[0];
  NETC_UNROLL for (int lane = 1; lane < lanes; lane++) result = Combine()(result, values[lane]);
  NETC_UNROLL for (int bits = 1; bits < width && bits < NETC_WARP; bits *= 2) result =
      Combine()(result, netc_exchange(result, bits));
  if constexpr (warps > 1) {
    T *of_warps = netc_shared<T>() + threadIdx.x / width * warps;
    if (threadIdx.x % NETC_WARP == 0)
      of_warps[threadIdx.x % width / NETC_WARP] = result;
    __syncthreads();
    result = of_warps[0];
    NETC_UNROLL for (int warp = 1; warp < warps; warp++) result = Combine()(result, of_warps[warp]);
    __syncthreads();
  }
  return result;
}

// The block is `height` rows of `width` threads, which have at most NETC_THREADS lanes in all. Combines each
// lane down its column, and gives every thread its column's results.
template <int width, int height, class Combine, class T, int lanes>
NETC_DEVICE void netc_reduce_column(T (&values)[lanes]) {
  constexpr bool shuffles = NETC_WARP % width == 0 && width * height == NETC_THREADS;
  constexpr int group = shuffles ? NETC_WARP : width, groups = width * height / group,
                results = width * lanes;
  const int thread = threadIdx.x, first = thread % width * lanes;
  T *shared = netc_shared<T>();
  NETC_UNROLL for (int lane = 0; lane < lanes; lane++) {
    NETC_UNROLL for (int bits = width; bits < group; bits *= 2) values[lane] =
        Combine()(values[lane], netc_exchange(values[lane], bits));
    if (thread % group < width && thread / group < groups)
      shared[thread / group * results + first + lane] = values[lane];
  }
  __syncthreads();
  if (thread < results) {
    T result = shared[thread];
    for (int other = 1; other < groups; other++)
      result = Combine()(result, shared[other * results + thread]);
    shared[thread] = result;
  }
  __syncthreads();
  NETC_UNROLL for (int lane = 0; lane < lanes; lane++) values[lane] = shared[first + lane];
  __syncthreads();
}

// One of the independent kernels that a bundle runs in a single launch.
template <int arguments> struct netc_job {
  int first_block, kernel;
  int64_t offsets[arguments];
};

// Returns the job that this block belongs to. There are at most NETC_THREADS.
template <class Job, int count> NETC_DEVICE const Job &netc_find_job(const Job (&jobs)[count]) {
  const int thread = threadIdx.x;
  return jobs[__syncthreads_count(thread < count && jobs[thread].first_block <= (int)blockIdx.x) - 1];
}

#endif
