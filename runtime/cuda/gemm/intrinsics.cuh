// The instructions of the product templates: copies in groups, and Hopper's products by four warps at once.
#ifndef NETC_CUDA_GEMM_INTRINSICS_CUH
#define NETC_CUDA_GEMM_INTRINSICS_CUH

#include "../warp_intrinsics.cuh"

NETC_DEVICE void netc_close_copy_group() {
  asm volatile("cp.async.commit_group;" ::: "memory");
}

// Waits for all of this thread's groups of copies but the latest few.
template <int unfinished> NETC_DEVICE void netc_await_copy_groups() {
  asm volatile("cp.async.wait_group %0;" ::"n"(unfinished) : "memory");
}

// Into [-limit, limit], where NaN need not pass.
NETC_DEVICE float netc_limit_magnitude(float x, float limit) {
#if __CUDA_ARCH__ >= 860
  asm("min.xorsign.abs.f32 %0, %0, %1;" : "+f"(x) : "f"(limit));
  return x;
#else
  return fmaxf(fminf(x, limit), -limit);
#endif
}

// The same in all of a warp's threads, in a way that the compiler can see.
NETC_DEVICE int netc_warp_number() {
  return __shfl_sync(~0U, threadIdx.x / 32, 0);
}

// The reverse of netc_load_matrices. It needs sm_90.
NETC_DEVICE void netc_store_matrices(void *row, uint4 words) {
  asm volatile(
      "stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(netc_shared_address(row)),
      "r"(words.x), "r"(words.y), "r"(words.z), "r"(words.w)
      : "memory");
}

// A barrier for the block's first threads.
template <int threads> NETC_DEVICE void netc_sync_first() {
  asm volatile("bar.sync 1, %0;" ::"n"(threads) : "memory");
}

// The copy engine needs sm_90. A barrier's phase ends when it is closed and the bytes that it was told of are
// in.

NETC_DEVICE void netc_barrier_create(uint64_t *barrier, int closers) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(netc_shared_address(barrier)), "r"(closers)
               : "memory");
}

NETC_DEVICE void netc_barrier_add_bytes(uint64_t *barrier, int bytes) {
  asm volatile("mbarrier.expect_tx.shared::cta.b64 [%0], %1;" ::"r"(netc_shared_address(barrier)), "r"(bytes)
               : "memory");
}

NETC_DEVICE void netc_barrier_close(uint64_t *barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(netc_shared_address(barrier)) : "memory");
}

NETC_DEVICE void netc_prefetch_map(const void *map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(map) : "memory");
}

// Copies the lines from (place, line) on in one batch of a map: see map.h. Zeros stand for what is outside.
NETC_DEVICE void netc_copy_lines(void *to, const void *map, uint64_t *barrier, int place, int line,
                                 int batch) {
  asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
               " [%0], [%1, {%3, %4, %5, %6}], [%2];" ::"r"(netc_shared_address(to)),
               "l"(map), "r"(netc_shared_address(barrier)), "r"(place), "r"(line), "r"(batch), "r"(0)
               : "memory");
}

// Copies what lies `right` and `down` from the corner of each window, from the one at (x, y) in `image` on.
NETC_DEVICE void netc_copy_windows(void *to, const void *map, uint64_t *barrier, int channel, int x, int y,
                                   int image, uint16_t right, uint16_t down) {
  asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes"
               " [%0], [%1, {%3, %4, %5, %6}], [%2], {%7, %8};" ::"r"(netc_shared_address(to)),
               "l"(map), "r"(netc_shared_address(barrier)), "r"(channel), "r"(x), "r"(y), "r"(image),
               "h"(right), "h"(down)
               : "memory");
}

// Lets warpgroup products see, after the next barrier, what this thread wrote to shared memory.
NETC_DEVICE void netc_publish_shared() {
#if defined(__CUDA_ARCH_FEAT_SM90_ALL) && defined(NETC_MIXED)
  netc_fence_copies();
#endif
}

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#ifdef NETC_MIXED
#define NETC_WARPGROUPS
#else
#define NETC_SPLIT_WARPGROUPS
#endif

NETC_DEVICE void netc_open_product_group() {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

NETC_DEVICE void netc_close_product_group() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int unfinished> NETC_DEVICE void netc_await_product_groups() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(unfinished) : "memory");
}

// Keeps the compiler from moving a use of the sums across the instructions above.
template <int tiles> NETC_DEVICE void netc_pin(float (&sums)[tiles][4]) {
#pragma unroll
  for (int at = 0; at < 4 * tiles; at++)
    asm volatile("" : "+f"(sums[at / 4][at % 4])::"memory");
}

// Only 16-bit lines can run across the depth.
#if defined(NETC_F16)
#define NETC_WGMMA_TYPES "k16.f32.f16.f16"
#define NETC_WGMMA_ACROSS(operand) ", " operand
#elif defined(NETC_BF16)
#define NETC_WGMMA_TYPES "k16.f32.bf16.bf16"
#define NETC_WGMMA_ACROSS(operand) ", " operand
#else
#define NETC_WGMMA_TYPES "k8.f32.tf32.tf32"
#define NETC_WGMMA_ACROSS(operand)
#endif

#define NETC_SUMS_8(at) "+f"(sums[at][0]), "+f"(sums[at][1]), "+f"(sums[at][2]), "+f"(sums[at][3])
#define NETC_SUMS_16(at) NETC_SUMS_8(at), NETC_SUMS_8(at + 1)
#define NETC_SUMS_32(at) NETC_SUMS_16(at), NETC_SUMS_16(at + 2)
#define NETC_SUMS_48(at) NETC_SUMS_32(at), NETC_SUMS_16(at + 4)
#define NETC_SUMS_64(at) NETC_SUMS_32(at), NETC_SUMS_32(at + 4)
#define NETC_SUMS_128(at) NETC_SUMS_64(at), NETC_SUMS_64(at + 8)
#define NETC_SUMS_256(at) NETC_SUMS_128(at), NETC_SUMS_128(at + 16)

#define NETC_TEN(n)                                                                                          \
  ",%" #n "0,%" #n "1,%" #n "2,%" #n "3,%" #n "4,%" #n "5,%" #n "6,%" #n "7,%" #n "8,%" #n "9"
#define NETC_TO_9 "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9"
#define NETC_TO_29 NETC_TO_9 NETC_TEN(1) NETC_TEN(2)
#define NETC_TO_59 NETC_TO_29 NETC_TEN(3) NETC_TEN(4) NETC_TEN(5)
#define NETC_TO_119 NETC_TO_59 NETC_TEN(6) NETC_TEN(7) NETC_TEN(8) NETC_TEN(9) NETC_TEN(10) NETC_TEN(11)

#define NETC_TO_7 "%0,%1,%2,%3,%4,%5,%6,%7"
#define NETC_TO_15 NETC_TO_9 ",%10,%11,%12,%13,%14,%15"
#define NETC_TO_23 NETC_TO_9 NETC_TEN(1) ",%20,%21,%22,%23"
#define NETC_TO_31 NETC_TO_29 ",%30,%31"
#define NETC_TO_63 NETC_TO_59 ",%60,%61,%62,%63"
#define NETC_TO_127 NETC_TO_119 ",%120,%121,%122,%123,%124,%125,%126,%127"

#define NETC_WGMMA(n, registers, rest)                                                                       \
  if constexpr (8 * tiles == n)                                                                              \
  asm volatile("wgmma.mma_async.sync.aligned.m64n" #n NETC_WGMMA_TYPES " {" registers "}, " rest ";"         \
               : NETC_SUMS_##n(0)                                                                            \
               : NETC_WGMMA_INPUTS)

// Starts sums[64, 8 tiles] += a[64, 16] b[16, 8 tiles], on matrices that descriptors place in shared memory.
// Each warp has 16 rows of the sums, in tiles like netc_mma's. Lines run along the depth, or else `across`.
template <bool a_across, bool b_across, int tiles>
NETC_DEVICE void netc_warpgroup_mma(float (&sums)[tiles][4], uint64_t a, uint64_t b) {
#define NETC_WGMMA_INPUTS "l"(a), "l"(b), "n"((int)a_across), "n"((int)b_across)
  NETC_WGMMA(8, "%0,%1,%2,%3", "%4, %5, 1, 1, 1, %6, %7");
  NETC_WGMMA(16, NETC_TO_7, "%8, %9, 1, 1, 1, %10, %11");
  NETC_WGMMA(32, NETC_TO_15, "%16, %17, 1, 1, 1, %18, %19");
  NETC_WGMMA(48, NETC_TO_23, "%24, %25, 1, 1, 1, %26, %27");
  NETC_WGMMA(64, NETC_TO_31, "%32, %33, 1, 1, 1, %34, %35");
  NETC_WGMMA(128, NETC_TO_63, "%64, %65, 1, 1, 1, %66, %67");
  NETC_WGMMA(256, NETC_TO_127, "%128, %129, 1, 1, 1, %130, %131");
#undef NETC_WGMMA_INPUTS
}

// The same with each warp's rows of a in registers, as netc_mma takes them.
template <bool b_across, int tiles>
NETC_DEVICE void netc_warpgroup_mma(float (&sums)[tiles][4], uint4 a, uint64_t b) {
#define NETC_WGMMA_INPUTS "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "l"(b), "n"((int)b_across)
  static_assert(tiles <= 16);
  NETC_WGMMA(16, NETC_TO_7, "{%8,%9,%10,%11}, %12, 1, 1, 1" NETC_WGMMA_ACROSS("%13"));
  NETC_WGMMA(32, NETC_TO_15, "{%16,%17,%18,%19}, %20, 1, 1, 1" NETC_WGMMA_ACROSS("%21"));
  NETC_WGMMA(48, NETC_TO_23, "{%24,%25,%26,%27}, %28, 1, 1, 1" NETC_WGMMA_ACROSS("%29"));
  NETC_WGMMA(64, NETC_TO_31, "{%32,%33,%34,%35}, %36, 1, 1, 1" NETC_WGMMA_ACROSS("%37"));
  NETC_WGMMA(128, NETC_TO_63, "{%64,%65,%66,%67}, %68, 1, 1, 1" NETC_WGMMA_ACROSS("%69"));
#undef NETC_WGMMA_INPUTS
}
#endif

#endif
