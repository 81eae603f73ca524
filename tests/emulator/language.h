// CUDA C++ in terms of the emulator. It comes before every source file.
#ifndef TESTS_EMULATOR_LANGUAGE_H
#define TESTS_EMULATOR_LANGUAGE_H

#include <math.h>
#include <string.h>
#include <type_traits>
#include <utility>
#include <vector_functions.h>

#include "emulator.h"

#define __CUDACC__
#define __CUDA_ARCH__ 800
#undef __shared__
#undef __forceinline__
#undef __launch_bounds__
#undef __grid_constant__
#define __shared__ thread_local
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __grid_constant__
#define __builtin_assume(condition)

#define threadIdx (emulator_place.thread)
#define blockIdx (emulator_place.block)
#define blockDim (emulator_place.block_size)
#define gridDim (emulator_place.grid_size)

namespace emulator {

template <class To, class From> inline To bits_as(From from) {
  To to = {};
  memcpy(&to, &from, sizeof to < sizeof from ? sizeof to : sizeof from);
  return to;
}

// An operand of inline PTX, whose constraint starts with `kind`.
template <char kind, class T> struct Operand {
  T &value;

  uint64_t read() const {
    return kind == '=' ? 0 : bits_as<uint64_t, std::decay_t<T>>(value);
  }
  void write(uint64_t bits) const {
    if constexpr (kind == '=' || kind == '+')
      value = bits_as<T>(bits);
  }
};

template <char kind, class T> inline Operand<kind, std::remove_reference_t<T>> operand(T &&value) {
  return {value};
}

// Each place has its own type of `text`, and so decodes it once.
template <class Text, class... Operands> inline void execute(Text text, Operands... operands) {
  static const EmulatorInstruction instruction = emulator_decode(text());
  uint64_t registers[] = {operands.read()..., 0}, *next = registers;
  emulator_execute(&instruction, registers);
  (operands.write(*next++), ...);
}

template <class... Parameters, size_t... at>
inline void call(const void *kernel, void **addresses, std::index_sequence<at...>) {
  ((void (*)(Parameters...))kernel)(*(Parameters *)addresses[at]...);
}

template <class T> inline T shuffle(unsigned mask, T value, int lane) {
  return bits_as<T>(emulator_sync_warp(mask, {{bits_as<uint64_t>(value)}})[lane].words[0]);
}

template <class T, class Change> inline T atomically(T *word, Change change) {
  T old = *word;
  while (!__atomic_compare_exchange_n(word, &old, change(old), false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
    continue;
  return old;
}

} // namespace emulator

// netc_start asks this before each launch, which is how the emulator learns a kernel's parameters.
template <class... Parameters>
inline cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, void (*kernel)(Parameters...)) {
  static const size_t sizes[] = {sizeof(Parameters)..., 0};
  static const EmulatorSignature signature = {
      sizes, [](const void *function, void **addresses) {
        emulator::call<Parameters...>(function, addresses, std::index_sequence_for<Parameters...>());
      }};
  emulator_declare((const void *)kernel, &signature);
  return cudaFuncGetAttributes(attributes, (const void *)kernel);
}

template <class... Parameters>
inline cudaError_t cudaFuncSetAttribute(void (*kernel)(Parameters...), cudaFuncAttribute attribute,
                                        int value) {
  return cudaFuncSetAttribute((const void *)kernel, attribute, value);
}

template <class... Parameters>
inline cudaError_t cudaOccupancyMaxActiveClusters(int *, void (*)(Parameters...),
                                                  const cudaLaunchConfig_t *) {
  return cudaErrorNotSupported;
}

template <class... Parameters>
inline cudaError_t cudaLaunchKernel(void (*kernel)(Parameters...), dim3 grid, dim3 block, void **addresses,
                                    size_t shared_bytes, cudaStream_t stream) {
  cudaFuncAttributes attributes;
  cudaFuncGetAttributes(&attributes, kernel);
  const cudaLaunchConfig_t config = {grid, block, shared_bytes, stream};
  return cudaLaunchKernelExC(&config, (const void *)kernel, addresses);
}

// ---- Threads together

inline void __syncthreads() {
  emulator_sync_block(false);
}
inline void __barrier_sync(unsigned) {
  __syncthreads();
}
inline int __syncthreads_count(int vote) {
  return emulator_sync_block(vote);
}
inline int __syncthreads_or(int vote) {
  return emulator_sync_block(vote) > 0;
}
inline int __syncthreads_and(int vote) {
  return emulator_sync_block(!vote) == 0;
}
inline void __syncwarp(unsigned mask = ~0U) {
  emulator_sync_warp(mask, {});
}
inline unsigned __activemask() {
  return ~0U;
}
inline void __threadfence() {
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
}
inline void __nanosleep(unsigned) {
  emulator_poll();
}

template <class T> inline T __shfl_sync(unsigned mask, T value, int lane, int width = EMULATOR_WARP) {
  return emulator::shuffle(mask, value, (emulator_place.lane & -width) + (lane & (width - 1)));
}
template <class T> inline T __shfl_xor_sync(unsigned mask, T value, int bits) {
  return emulator::shuffle(mask, value, emulator_place.lane ^ bits);
}
inline unsigned __reduce_max_sync(unsigned mask, unsigned value) {
  for (int bits = 1; bits < EMULATOR_WARP; bits *= 2) {
    const unsigned other = __shfl_xor_sync(mask, value, bits);
    value = other > value ? other : value;
  }
  return value;
}
template <class T> inline T __shfl_down_sync(unsigned mask, T value, int distance) {
  const int lane = emulator_place.lane;
  return emulator::shuffle(mask, value, lane + distance < EMULATOR_WARP ? lane + distance : lane);
}
template <class T> inline T __shfl_up_sync(unsigned mask, T value, int distance) {
  const int lane = emulator_place.lane;
  return emulator::shuffle(mask, value, lane >= distance ? lane - distance : lane);
}

inline unsigned __ballot_sync(unsigned mask, int vote) {
  const EmulatorOffer *votes = emulator_sync_warp(mask, {{vote != 0}});
  unsigned ballot = 0;
  for (int lane = 0; lane < EMULATOR_WARP; lane++)
    ballot |= (unsigned)(votes[lane].words[0] & 1) << lane;
  return ballot & mask;
}
inline int __any_sync(unsigned mask, int vote) {
  return __ballot_sync(mask, vote) != 0;
}
inline int __all_sync(unsigned mask, int vote) {
  return __ballot_sync(mask, !vote) == 0;
}

// ---- Memory. There are no atomics for floats, since netc must use none.

template <class T> inline T atomicAdd(T *word, std::decay_t<T> value) {
  return emulator::atomically(word, [=](T old) { return old + value; });
}
template <class T> inline T atomicMax(T *word, std::decay_t<T> value) {
  return emulator::atomically(word, [=](T old) { return old > value ? old : value; });
}
inline unsigned atomicInc(unsigned *word, unsigned last) {
  return emulator::atomically(word, [=](unsigned old) { return old >= last ? 0 : old + 1; });
}

template <class T> inline T __ldg(const T *at) {
  return *at;
}
template <class T> inline T __ldcg(const T *at) {
  return *at;
}
template <class T> inline T __ldcs(const T *at) {
  return *at;
}
template <class T> inline void __stcg(T *at, T value) {
  *at = value;
}
template <class T> inline void __stcs(T *at, T value) {
  *at = value;
}

// All of a block's shared memory is local to one thread of the host, and so lies close together.
inline size_t __cvta_generic_to_shared(const void *pointer) {
  return (uint32_t)((const char *)pointer - emulator_dynamic_shared());
}

// ---- Arithmetic

inline float __uint_as_float(unsigned bits) {
  return emulator::bits_as<float>(bits);
}
inline float __int_as_float(int bits) {
  return emulator::bits_as<float>(bits);
}
inline unsigned __float_as_uint(float value) {
  return emulator::bits_as<unsigned>(value);
}
inline int __float_as_int(float value) {
  return emulator::bits_as<int>(value);
}
inline unsigned __umulhi(unsigned a, unsigned b) {
  return (uint64_t)a * b >> 32;
}
inline int __ffs(int bits) {
  return __builtin_ffs(bits);
}
inline int __popc(unsigned bits) {
  return __builtin_popcount(bits);
}
inline float __saturatef(float x) {
  return x > 0 ? fminf(x, 1) : 0;
}
inline float __fdividef(float a, float b) {
  return a / b;
}
inline float rsqrtf(float x) {
  return 1 / sqrtf(x);
}
inline double rsqrt(double x) {
  return 1 / sqrt(x);
}
#define __expf expf
#define __logf logf
#define __log2f log2f

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned choices) {
  unsigned result = 0;
  for (int at = 0; at < 4; at++)
    result |= (((uint64_t)high << 32 | low) >> 8 * (choices >> 4 * at & 7) & 0xff) << 8 * at;
  return result;
}

template <class A, class B> inline std::common_type_t<A, B> min(A a, B b) {
  return b < a || a != a ? b : a;
}
template <class A, class B> inline std::common_type_t<A, B> max(A a, B b) {
  return b > a || a != a ? b : a;
}

#endif
