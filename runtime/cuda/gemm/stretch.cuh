// The pixels under neighbouring windows lie within one stretch of memory, of which a block copies its group.
#ifndef NETC_CUDA_GEMM_STRETCH_CUH
#define NETC_CUDA_GEMM_STRETCH_CUH

#include "tiles.cuh"

template <class Patches,
          int behind, // its pixels before the first window's first tap
          int length  // all its pixels
          >
struct netc_stretch {
  static constexpr int runs = Patches::channels / NETC_RUN;
  static constexpr int pitch = 16 * (runs | 1); // an odd number of runs puts neighbours in different banks
  static constexpr int bytes = length * pitch;

  NETC_DEVICE int first_pixel(int batch, int first_window) {
    return Patches::line(batch, first_window).offset / Patches::pitch - behind;
  }

  // How far a spot at channel 0 would lie from pixel 0.
  NETC_DEVICE int bytes_to(netc_spot spot) {
    return spot.offset / Patches::pitch * pitch;
  }

  template <int threads>
  NETC_DEVICE void fetch(char *to, const netc_narrow *pixels, int batch, int first_pixel) {
    constexpr int gap = Patches::pitch - Patches::channels; // the other groups' channels
    const int first = first_pixel * runs, origin = Patches::origin(batch) + first_pixel * Patches::pitch;
    NETC_UNROLL for (int pass = 0; pass < netc_ceil_div(length * runs, threads); pass++) {
      const unsigned run = pass * threads + threadIdx.x;
      if (run < length * runs)
        netc_copy_soon(to + run / runs * pitch + run % runs * 16,
                       pixels + (origin + int(run * NETC_RUN + run / runs * gap)),
                       first + run < Patches::pixels * runs);
    }
  }
};

#endif
