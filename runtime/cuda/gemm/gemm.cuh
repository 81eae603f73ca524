// Products and convolutions on tensor cores, as the body of a generated kernel that supplies the epilogue.
// The compiler picks a scheme for each problem, and its sizes.
#ifndef NETC_CUDA_GEMM_GEMM_CUH
#define NETC_CUDA_GEMM_GEMM_CUH

#include "gathered.cuh"
#include "streamed.cuh"
#include "tiled.cuh"
#include "windowed.cuh"

// Starts a kernel's definition, and checks the grid that the compiler launches it on.
#define NETC_GEMM_KERNEL(Gemm, blocks_, threads_, shared_bytes_)                                             \
  static_assert(Gemm::blocks == (blocks_) && Gemm::threads == (threads_) &&                                  \
                Gemm::shared_bytes <= (shared_bytes_));                                                      \
  extern "C" __global__ void __launch_bounds__(Gemm::threads, Gemm::residents)

// epilogue.cuh says what `start` is. Each of `totals` is [sum_rows, columns], to be summed down.
template <class Gemm, int sum_rows = Gemm::sum_parts, class Start, class... Float>
NETC_DEVICE void netc_gemm(const netc_narrow *first, const netc_narrow *second, const Start &start,
                           Float *...totals) {
  static_assert(sum_rows >= Gemm::sum_parts);
  constexpr bool swaps = netc_swaps_operands<typename Gemm::Problem>;
  __builtin_assume(threadIdx.x < Gemm::threads);
  netc_run_scheme<Gemm>(Gemm(), swaps ? second : first, swaps ? first : second, start, totals...);
  if constexpr (sum_rows > Gemm::sum_parts) {
    constexpr int columns = Gemm::Problem::columns;
    NETC_ROLLED for (int at = Gemm::sum_parts * columns + blockIdx.x * Gemm::threads + threadIdx.x;
                     at < sum_rows * columns; at += Gemm::blocks * Gemm::threads)((totals[at] = 0), ...);
  }
}

#endif
