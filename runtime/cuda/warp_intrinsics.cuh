// The instructions of hand-written kernels: tensor cores, copies in the background, and talk between blocks.
#ifndef NETC_CUDA_WARP_INTRINSICS_CUH
#define NETC_CUDA_WARP_INTRINSICS_CUH

#include "intrinsics.cuh"

NETC_DEVICE char *netc_dynamic_shared() {
  extern __shared__ __align__(1024) char netc_shared_bytes[];
  return netc_shared_bytes;
}

NETC_DEVICE uint32_t netc_shared_address(const void *pointer) {
  return (uint32_t)__cvta_generic_to_shared(pointer);
}

// The same value, which the compiler now keeps in a register instead of working it out at each use. The
// whole warp calls these.
NETC_DEVICE uint32_t netc_kept(uint32_t value) {
  return __shfl_sync(~0U, value, (int)(threadIdx.x % 32));
}

template <class T> NETC_DEVICE T *netc_kept_shared(T *pointer) {
#ifdef __NVCC__
  return (T *)__cvta_shared_to_generic(netc_kept(netc_shared_address(pointer)));
#else
  return pointer;
#endif
}

// Like netc_follow_previous, for a kernel so long that the next would only take up room by starting early.
NETC_DEVICE void netc_await_previous() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

#define NETC_MMA(shape_and_types)                                                                            \
  asm volatile("mma.sync.aligned." shape_and_types                                                           \
               " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                            \
               : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])                                  \
               : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1))

// Like netc_mma, but on f16 in any precision.
NETC_DEVICE void netc_mma_f16(float (&sums)[4], uint4 a, uint32_t b0, uint32_t b1) {
  NETC_MMA("m16n8k16.row.col.f32.f16.f16.f32");
}

// sums[16, 8] += a[16, 8 words] b[8 words, 8], where a word holds two 16-bit numbers or one of tf32. With
// g = lane / 4 and q = lane % 4, a thread has words q and q + 4 of b's column g; a's [g, q], [g + 8, q],
// [g, q + 4] and [g + 8, q + 4]; and the sums [g, 2 q], [g, 2 q + 1], [g + 8, 2 q] and [g + 8, 2 q + 1].
NETC_DEVICE void netc_mma(float (&sums)[4], uint4 a, uint32_t b0, uint32_t b1) {
#if defined(NETC_F16)
  netc_mma_f16(sums, a, b0, b1);
#elif defined(NETC_BF16)
  NETC_MMA("m16n8k16.row.col.f32.bf16.bf16.f32");
#else
  NETC_MMA("m16n8k8.row.col.f32.tf32.tf32.f32");
#endif
}

NETC_DEVICE uint32_t netc_round_to_tf32(uint32_t bits) {
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(__uint_as_float(bits)));
  return bits;
}

// A barrier for the whole block that, unlike __syncthreads, its warps may reach in different branches.
NETC_DEVICE void netc_sync_branches() {
  __barrier_sync(0);
}

// Loads four 8 x 8 matrices of 16-bit numbers, whose rows the lanes point at in turn. A thread gets word q
// of each one's row g, or with `transposed` of its column g.
template <bool transposed> NETC_DEVICE uint4 netc_load_matrices(const void *row) {
  uint4 words;
  if (transposed)
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
                 : "r"(netc_shared_address(row))
                 : "memory");
  else
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
                 : "r"(netc_shared_address(row))
                 : "memory");
  return words;
}

// Starts to copy 16 bytes to shared memory, or to zero them where they are not `valid`.
NETC_DEVICE void netc_copy_soon(void *to, const void *from, bool valid) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(netc_shared_address(to)), "l"(from),
               "r"(valid ? 16 : 0)
               : "memory");
}

NETC_DEVICE void netc_finish_copies() {
  asm volatile("cp.async.wait_all;" ::: "memory");
}

NETC_DEVICE void netc_prefetch(const void *global) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(global));
}

// A thread that sees a count also sees what was written before it was made.
NETC_DEVICE void netc_count_release(unsigned *counter) {
  asm volatile("red.release.gpu.global.add.u32 [%0], 1;" ::"l"(counter) : "memory");
}

NETC_DEVICE unsigned netc_read_acquire(const unsigned *counter) {
  unsigned count;
  asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(count) : "l"(counter) : "memory");
  return count;
}

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
// Warpgroups trade registers: some keep fewer than the kernel started with, so that others can take more.
template <int count> NETC_DEVICE void netc_keep_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(count));
}

template <int count> NETC_DEVICE void netc_take_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(count));
}
#endif

// The rest needs sm_90. A barrier's phase ends when the bytes that one thread expects have been sent to it.

NETC_DEVICE void netc_barrier_create(uint64_t *barrier) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(netc_shared_address(barrier)) : "memory");
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

NETC_DEVICE void netc_barrier_expect(uint64_t *barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(netc_shared_address(barrier)),
               "r"(bytes)
               : "memory");
}

NETC_DEVICE void netc_barrier_wait(uint64_t *barrier, int phase) {
  for (uint32_t ended = 0; !ended;)
    asm volatile(
        "{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
        : "=r"(ended)
        : "r"(netc_shared_address(barrier)), "r"(phase & 1)
        : "memory");
}

NETC_DEVICE uint32_t netc_peer_address(const void *own, int peer) {
  uint32_t address;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(netc_shared_address(own)), "r"(peer));
  return address;
}

// Writes to a block of the cluster, at addresses from netc_peer_address.
NETC_DEVICE void netc_send_to_address(uint32_t to, uint4 words, uint32_t barrier) {
  asm volatile(
      "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [%0], {%1, %2, %3, %4}, [%5];" ::"r"(
          to),
      "r"(words.x), "r"(words.y), "r"(words.z), "r"(words.w), "r"(barrier)
      : "memory");
}

// The same with pointers to those places in this block's shared memory.
NETC_DEVICE void netc_send_to_peer(int peer, uint4 *to, uint4 words, uint64_t *barrier) {
  netc_send_to_address(netc_peer_address(to, peer), words, netc_peer_address(barrier, peer));
}

// Lets the copy engine see what this thread has written to shared memory.
NETC_DEVICE void netc_fence_copies() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

NETC_DEVICE void netc_sync_cluster() {
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

#endif
