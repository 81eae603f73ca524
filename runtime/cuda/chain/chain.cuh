// Narrow dense layers, one after another, as the body of a generated kernel. A warp takes 16 rows through all
// of them in its registers.
#ifndef NETC_CUDA_CHAIN_CHAIN_CUH
#define NETC_CUDA_CHAIN_CHAIN_CUH

#include "gradient.cuh"

#define NETC_CHAIN_KERNEL(threads) extern "C" __global__ void __launch_bounds__(threads, 1)

template <class Layer, class... Rest> struct netc_layers {
  template <class Team> using Gradients = netc_layer_gradients<Team, Layer, Rest...>;
  static constexpr int in = Layer::in, bytes = (Layer::bytes + ... + Rest::bytes);

  template <int threads> NETC_DEVICE void fetch(char *shared, const float *const *parameters) {
    Layer::template fetch<threads>(shared, parameters);
    if constexpr (sizeof...(Rest) > 0)
      netc_layers<Rest...>::template fetch<threads>(shared + Layer::bytes, parameters + 1 + Layer::biased);
  }

  template <int rows, class Y>
  NETC_DEVICE void run(const char *shared, const netc_slab<in> &x, Y *y, int first_row) {
    netc_slab<Layer::out> next;
    Layer::forward(shared, x, [&](int at, netc_square z) {
      const netc_square square = Layer::template activate<false>(z, at);
      if constexpr (sizeof...(Rest) > 0)
        next.squares[at] = square.narrowed();
      else
        netc_store_square<rows, Layer::out>(y, first_row, 16 * at, square);
    });
    if constexpr (sizeof...(Rest) > 0)
      netc_layers<Rest...>::template run<rows>(shared + Layer::bytes, next, y, first_row);
  }
};

// `parameters` has each layer's weight, and then its bias if it has one. The warps come in whole warpgroups.
template <class Layers, int rows, int warps, class X, class Y, int count>
NETC_DEVICE void netc_chain(const X *x, const float *const (&parameters)[count], Y *y) {
  using Input = netc_arriving_slab<rows, Layers::in, X>;
  char *shared = netc_dynamic_shared();
  const int warp = netc_warp_number(), own = warp % 4 * 16, stride = 16 * warps * gridDim.x;
  int first = 64 * (warp / 4 * gridDim.x + blockIdx.x);
  netc_follow_previous();
  Input input(x, first + own, true);
  Layers::template fetch<NETC_WARP * warps>(shared, parameters);
  netc_publish_shared();
  __syncthreads();
  for (; first < rows; first += stride) {
    const auto slab = input.slab();
    if constexpr (Layers::in > 32) // too wide to wait in registers
      Input::prefetch(x, first + stride + own);
    if constexpr (Layers::in <= 32)
      input = Input(x, first + stride + own, true);
    Layers::template run<rows>(shared, slab, y, first + own);
    if constexpr (Layers::in > 32)
      input = Input(x, first + stride + own, true);
  }
}

// Runs the chain again, and then backwards. `parts` gets a row from each block, which holds that block's
// share of every parameter's gradient in turn. It or `dx` is nullptr where it is not wanted.
template <class Layers, int rows, class Team, class X, class DY, class DX, int count>
NETC_DEVICE void netc_chain_grad(const X *x, const float *const (&parameters)[count], const DY *dy,
                                 float *parts, DX dx) {
  using Gradients = typename Layers::template Gradients<Team>;
  using Input = netc_arriving_slab<rows, Layers::in, X>;
  using Given = netc_arriving_slab<rows, Gradients::last_out, DY>;
  constexpr int threads = NETC_WARP * Team::warps * Team::count, tile_rows = 16 * Team::warps;
  const int team = netc_warp_number() / Team::warps, warp = netc_warp_number() % Team::warps;
  char *weights = netc_dynamic_shared(), *ones = weights + Layers::bytes;
  char *all_tiles = ones + NETC_ONES_BYTES, *tiles = all_tiles + team * Gradients::bytes;
  const int stride = Team::count * gridDim.x * tile_rows;
  int first = (team * gridDim.x + blockIdx.x) * tile_rows;

  for (int at = threadIdx.x; at < NETC_ONES_BYTES / 4; at += threads)
    ((uint32_t *)ones)[at] = netc_narrow_pair(1, 1);
  netc_follow_previous();
  Input input(x, first + 16 * warp, true);
  Layers::template fetch<threads>(weights, parameters);
  netc_publish_shared();
  __syncthreads();
  Gradients gradients;
  for (; first < rows; first += stride) {
    const int row = first + 16 * warp;
    Input::prefetch(x, row + stride);
    Given::prefetch(dy, row + stride);
    const Given early(dy, row, false); // where it is wide, it would take too many registers for too long
    const auto given = [&] { return (Gradients::last_out <= 32 ? early : Given(dy, row, false)).slab(); };
    const auto dz = Gradients::reverse(weights, tiles + 16 * warp * 128, input.slab(), given);
    if constexpr (!std::is_null_pointer_v<DX>)
      Gradients::Own::backward(weights, dz, [&](int at, netc_square square) {
        netc_store_square<rows, Layers::in>(dx, row, 16 * at, square);
      });
    netc_publish_shared();
    input = Input(x, row + stride, true);
    Team::sync(team);
    Team::add(gradients, tiles, ones, warp);
    Team::sync(team);
  }
  Team::merge(gradients, all_tiles, team);
  if (team == 0 && parts)
    gradients.store(parts + blockIdx.x * Gradients::parameters, warp);
}

#endif
