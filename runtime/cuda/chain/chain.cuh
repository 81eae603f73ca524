// Narrow dense layers, one after another, as the body of a generated kernel. A warp takes 16 rows through all
// of them in its registers.
#ifndef NETC_CUDA_CHAIN_CHAIN_CUH
#define NETC_CUDA_CHAIN_CHAIN_CUH

#include "gradient.cuh"

#define NETC_CHAIN_KERNEL(Chain) extern "C" __global__ void __launch_bounds__(Chain::threads, 1)

template <class Layer, class... Rest> struct netc_layers {
  static constexpr int in = Layer::in, bytes = (Layer::bytes + ... + Rest::bytes);

  template <int threads> NETC_DEVICE void fetch(char *shared, const float *const *parameters) {
    Layer::template fetch<threads>(shared, parameters);
    if constexpr (sizeof...(Rest) > 0)
      netc_layers<Rest...>::template fetch<threads>(shared + Layer::bytes, parameters + 1 + Layer::biased);
  }

  template <int rows, class Y>
  NETC_DEVICE void run(const char *shared, const netc_slab<in> &x, Y *y, int first_row) {
    netc_slab<Layer::out> next;
    NETC_UNROLL for (int at = 0; at < netc_squares(Layer::out); at++) {
      const netc_square square = Layer::template activate<false>(Layer::forward(shared, x, at), at);
      if constexpr (sizeof...(Rest) > 0)
        next.squares[at] = square.narrowed();
      else
        netc_store_square<rows, Layer::out>(y, first_row, 16 * at, square);
    }
    if constexpr (sizeof...(Rest) > 0)
      netc_layers<Rest...>::template run<rows>(shared + Layer::bytes, next, y, first_row);
  }
};

template <int rows_, int warps_, class... Layer> struct netc_chain_of {
  static constexpr int rows = rows_, warps = warps_, threads = NETC_WARP * warps;
  using Layers = netc_layers<Layer...>;
  using Gradients = netc_layer_gradients<warps, Layer...>;
};

// `parameters` has each layer's weight, and then its bias if it has one.
template <class Chain, class X, class Y, int count>
NETC_DEVICE void netc_chain(const X *x, const float *const (&parameters)[count], Y *y) {
  using Layers = typename Chain::Layers;
  using Input = netc_arriving_slab<Chain::rows, Layers::in, X>;
  char *shared = netc_dynamic_shared();
  const int stride = 16 * Chain::warps * gridDim.x;
  int row = 16 * (threadIdx.x / NETC_WARP * gridDim.x + blockIdx.x);
  netc_follow_previous();
  Input input(x, row, true);
  Layers::template fetch<Chain::threads>(shared, parameters);
  __syncthreads();
  for (; row < Chain::rows; row += stride) {
    Layers::template run<Chain::rows>(shared, input.slab(), y, row);
    input = Input(x, row + stride, true);
  }
}

// Runs the chain again, and then backwards. `parts` gets a row from each block, which holds that block's
// share of every parameter's gradient in turn. `dx` is nullptr where it is not wanted.
template <class Chain, class X, class DY, class DX, int count>
NETC_DEVICE void netc_chain_grad(const X *x, const float *const (&parameters)[count], const DY *dy,
                                 float *parts, DX dx) {
  using Layers = typename Chain::Layers;
  using Gradients = typename Chain::Gradients;
  using Input = netc_arriving_slab<Chain::rows, Layers::in, X>;
  using Given = netc_arriving_slab<Chain::rows, Gradients::last_out, DY>;
  constexpr int tile_rows = 16 * Chain::warps;
  char *weights = netc_dynamic_shared(), *tiles = weights + Layers::bytes;
  const int warp = netc_warp_number();
  netc_follow_previous();
  Input input(x, blockIdx.x * tile_rows + 16 * warp, true);
  Layers::template fetch<Chain::threads>(weights, parameters);
  Gradients gradients;
  for (int first = blockIdx.x * tile_rows; first < Chain::rows; first += gridDim.x * tile_rows) {
    const int row = first + 16 * warp;
    const Given early(dy, row, false); // where it is wide, it would take too many registers for too long
    const auto given = [&] { return (Gradients::last_out <= 32 ? early : Given(dy, row, false)).slab(); };
    __syncthreads();
    Gradients::reverse(weights, tiles, warp, input.slab(), given, [&](int at, auto square) {
      if constexpr (!std::is_null_pointer_v<DX>)
        netc_store_square<Chain::rows, Layers::in>(dx, row, 16 * at, square());
    });
    input = Input(x, row + gridDim.x * tile_rows, true);
    __syncthreads();
    gradients.add(tiles, warp);
  }
  gradients.store(parts + blockIdx.x * Gradients::parameters, warp);
}

#endif
