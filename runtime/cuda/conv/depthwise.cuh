// Depthwise convolutions with more taps than a generated kernel can unroll. A thread has a pair of channels
// and a tile of pixels along the last axis, so it loads a line once for all the taps that meet it.
#ifndef NETC_CUDA_CONV_DEPTHWISE_CUH
#define NETC_CUDA_CONV_DEPTHWISE_CUH

#include "../../core/library.h"
#include "../gemm/problems.cuh"
#include "../start.cuh"

enum { NETC_SUMMED_TOGETHER = 16 }; // weights whose parts one block adds up

// An axis as it runs from x to y, or `backward` from dy to dx.
template <class Axis, bool backward> struct netc_depthwise_axis {
  static constexpr int count = backward ? Axis::in : Axis::out, size = backward ? Axis::out : Axis::in;
  static constexpr int taps = Axis::kernel, period = backward ? Axis::stride : 1;
  static constexpr int tile = netc_ceil_div(netc_ceil_div(count, netc_ceil_div(count, 8)), period) * period;
  static constexpr int tiles = netc_ceil_div(count, tile);

  NETC_CONSTEXPR bool meets(int at, int tap) {
    return (at + Axis::pad - tap * Axis::dilation) % period == 0;
  }
  // The cell that a tap then reads.
  NETC_CONSTEXPR int source(int at, int tap) {
    return backward ? (at + Axis::pad - tap * Axis::dilation) / period
                    : at * Axis::stride - Axis::pad + tap * Axis::dilation;
  }
  NETC_DEVICE bool reads(int at, int tap) {
    return meets(at, tap) && unsigned(source(at, tap)) < size;
  }
  // How far the cells of a tile that starts here lie from those of the first.
  NETC_DEVICE int shift(int first) {
    return backward ? first / period : first * Axis::stride;
  }
};

template <class Shape, bool backward> struct netc_depthwise {
  using Z = netc_depthwise_axis<typename Shape::Z, backward>;
  using Y = netc_depthwise_axis<typename Shape::Y, backward>;
  using X = netc_depthwise_axis<typename Shape::X, backward>;
  static constexpr int channels = Shape::groups, lanes = channels % 2 ? 1 : 2;
  static constexpr int packs = channels / lanes % NETC_WARP ? NETC_WARP / 2 : NETC_WARP; // of a block
  static constexpr int workers = NETC_THREADS / packs, bands = netc_ceil_div(channels, packs *lanes);
  static constexpr int tap_lines = Z::taps * Y::taps, tiles = Shape::images * Z::count * X::tiles * Y::count;
  static constexpr int lowest = X::source(0, backward ? X::taps - 1 : 0);
  static constexpr int span = X::source(X::tile - 1, backward ? 0 : X::taps - 1) - lowest + 1;
  using Pack = netc_pack<netc_narrow, lanes>;

  // A block has a band of channels, and in it each worker has a thread for each pack.
  const int first_channel = blockIdx.x % bands * packs * lanes;
  const int channel = first_channel + threadIdx.x % packs * lanes;
  const int worker = blockIdx.x / bands * workers + threadIdx.x / packs;

  static netc_geometry geometry(int all_workers) {
    return {{unsigned(netc_ceil_div(all_workers, workers) * bands), 1, 1}, NETC_THREADS};
  }

  // A tile's image and first pixel. Those above each other are neighbours, since they read the same lines.
  NETC_DEVICE netc_spot find_tile(int number) {
    const netc_spot spot = netc_unravel<Z::count, X::tiles, Y::count>(number);
    return {spot.offset, spot.z, spot.x, spot.y * X::tile};
  }

  __device__ int in_result(netc_spot tile) const {
    return (((tile.offset * Z::count + tile.z) * Y::count + tile.y) * X::count + tile.x) * channels + channel;
  }

  // Calls add(pixel, tap, cell) wherever one of a line of taps meets a pixel of the tile.
  template <class Add>
  __device__ __forceinline__ void visit(const netc_narrow *from, netc_spot tile, int tap_line,
                                        Add add) const {
    const int z_tap = tap_line / Y::taps, y_tap = tap_line % Y::taps, first = X::shift(tile.x) + lowest;
    if (!Z::reads(tile.z, z_tap) || !Y::reads(tile.y, y_tap))
      return;
    const int line = (tile.offset * Z::size + Z::source(tile.z, z_tap)) * Y::size + Y::source(tile.y, y_tap);
    from += (line * X::size + first) * channels + channel;
    Pack cells[span];
    NETC_UNROLLED (int at = 0; at < span; at++)
      cells[at] = netc_load<lanes>(from + at * channels, unsigned(first + at) < X::size);
    NETC_UNROLLED (int tap = 0; tap < X::taps; tap++) {
      NETC_UNROLLED (int pixel = 0; pixel < X::tile; pixel++)
        if (X::meets(pixel, tap))
          add(pixel, tap, cells[X::source(pixel, tap) - lowest]);
    }
  }

  NETC_DEVICE bool has_pixel(netc_spot tile, int pixel) {
    return X::count % X::tile == 0 || tile.x + pixel < X::count;
  }
};

template <class Shape, bool backward>
__global__ void __launch_bounds__(NETC_THREADS, 2)
    netc_depthwise_kernel(const netc_narrow *from, const netc_narrow *filters, netc_narrow *to) {
  using Conv = netc_depthwise<Shape, backward>;
  constexpr int lanes = Conv::lanes, packs = Conv::packs;
  __shared__ netc_pack<netc_real, lanes> weights[Shape::taps][packs + 1]; // the extra one spreads the banks
  const Conv conv;
  netc_follow_previous();
  for (int at = threadIdx.x; at < Shape::taps * packs * lanes; at += NETC_THREADS) {
    const int own = at / Shape::taps;
    weights[at % Shape::taps][own / lanes].elements[own % lanes] =
        netc_get(filters + conv.first_channel * Shape::taps + at, conv.first_channel + own < Conv::channels);
  }
  __syncthreads();
  if (conv.worker >= Conv::tiles || conv.channel >= Conv::channels)
    return;
  const netc_spot tile = Conv::find_tile(conv.worker);
  netc_real sums[Conv::X::tile][lanes] = {};
  NETC_ROLLED for (int line = 0; line < Conv::tap_lines; line++) {
    conv.visit(from, tile, line, [&](int pixel, int tap, typename Conv::Pack cell) {
      const auto weight = weights[line * Conv::X::taps + tap][threadIdx.x % packs];
      NETC_UNROLLED (int lane = 0; lane < lanes; lane++)
        sums[pixel][lane] += cell[lane] * weight[lane];
    });
  }
  NETC_UNROLLED (int pixel = 0; pixel < Conv::X::tile; pixel++)
    if (Conv::has_pixel(tile, pixel))
      netc_store(to + conv.in_result(tile) + pixel * Conv::channels, sums[pixel]);
}

// A worker has one line of taps and one part of the tiles. Its sums go into [parts, taps, channels].
template <class Shape, int parts>
__global__ void __launch_bounds__(NETC_THREADS, Shape::X::kernel < 16 ? 2 : 1)
    netc_depthwise_parts_kernel(const netc_narrow *x, const netc_narrow *dy, netc_real *partial_sums) {
  using Conv = netc_depthwise<Shape, false>;
  constexpr int lanes = Conv::lanes, share = netc_ceil_div(Conv::tiles, parts);
  const Conv conv;
  netc_follow_previous();
  const int part = conv.worker / Conv::tap_lines, line = conv.worker % Conv::tap_lines;
  if (part >= parts || conv.channel >= Conv::channels)
    return;
  netc_real sums[Conv::X::taps][lanes] = {};
  NETC_ROLLED for (int number = part * share; number < min((part + 1) * share, Conv::tiles); number++) {
    const netc_spot tile = Conv::find_tile(number);
    typename Conv::Pack gradients[Conv::X::tile];
    NETC_UNROLLED (int pixel = 0; pixel < Conv::X::tile; pixel++)
      gradients[pixel] =
          netc_load<lanes>(dy + conv.in_result(tile) + pixel * Conv::channels, Conv::has_pixel(tile, pixel));
    conv.visit(x, tile, line, [&](int pixel, int tap, typename Conv::Pack cell) {
      NETC_UNROLLED (int lane = 0; lane < lanes; lane++)
        if (Conv::has_pixel(tile, pixel))
          sums[tap][lane] += cell[lane] * gradients[pixel][lane];
    });
  }
  NETC_UNROLLED (int tap = 0; tap < Conv::X::taps; tap++)
    netc_store(partial_sums + (conv.worker * Conv::X::taps + tap) * Conv::channels + conv.channel, sums[tap]);
}

template <class Shape, int parts>
__global__ void __launch_bounds__(NETC_THREADS)
    netc_depthwise_sum_kernel(const netc_real *partial_sums, netc_narrow *dw) {
  constexpr int count = Shape::taps * Shape::groups, width = NETC_SUMMED_TOGETHER,
                height = NETC_THREADS / width;
  netc_follow_previous();
  const int at = blockIdx.x * width + threadIdx.x % width;
  netc_real sum[1] = {};
#pragma unroll 8
  for (int part = threadIdx.x / width; part < parts; part += height)
    sum[0] += netc_get(partial_sums + part * count + at, at < count);
  netc_reduce_column<width, height, netc_sum>(sum);
  if (threadIdx.x < width && at < count)
    netc_set(dw + at % Shape::groups * Shape::taps + at / Shape::groups, sum[0]);
}

// The convolution, or `backward` the gradient of its data.
template <class Shape, bool backward>
static void netc_depthwise_conv(netc_run *run, const netc_convolution *, const netc_narrow *from,
                                const netc_narrow *filters, netc_narrow *to, void *) {
  using Conv = netc_depthwise<Shape, backward>;
  netc_start(run, netc_depthwise_kernel<Shape, backward>, Conv::geometry(Conv::tiles), from, filters, to);
}

template <class Shape, int parts>
static void netc_depthwise_grad_filter(netc_run *run, const netc_convolution *, const netc_narrow *x,
                                       const netc_narrow *dy, netc_narrow *dw, void *workspace) {
  using Conv = netc_depthwise<Shape, false>;
  const unsigned blocks = netc_ceil_div(Shape::taps * Shape::groups, NETC_SUMMED_TOGETHER);
  netc_start(run, netc_depthwise_parts_kernel<Shape, parts>, Conv::geometry(parts * Conv::tap_lines), x, dy,
             (netc_real *)workspace);
  netc_start(run, netc_depthwise_sum_kernel<Shape, parts>, {{blocks, 1, 1}, NETC_THREADS},
             (const netc_real *)workspace, dw);
}

#endif
