// A chain's backward pass. A team of warps takes a tile of rows at a time. First each warp takes its slab
// forward and back, and leaves what the weights' gradients need in shared memory. Then the team adds those
// up.
#ifndef NETC_CUDA_CHAIN_GRADIENT_CUH
#define NETC_CUDA_CHAIN_GRADIENT_CUH

#include "weight_sums.cuh"

NETC_DEVICE uint4 netc_multiply_squares(uint4 a, uint4 b) {
  return {netc_multiply_pairs(a.x, b.x), netc_multiply_pairs(a.y, b.y), netc_multiply_pairs(a.z, b.z),
          netc_multiply_pairs(a.w, b.w)};
}

// The whole block is one team.
template <int warps_> struct netc_block_team {
  static constexpr int warps = warps_, count = 1;
  template <class Layer> using Sums = netc_block_sums<warps, Layer>;

  NETC_DEVICE void sync(int) {
    __syncthreads();
  }
  template <class Gradients>
  NETC_DEVICE void add(Gradients &gradients, const char *tiles, const char *, int warp) {
    gradients.add(tiles, nullptr, warp);
  }
  template <class Gradients> NETC_DEVICE void merge(Gradients &, char *, int) {}
};

// Two warpgroups go their own ways, so that one's activations run beside the other's products.
struct netc_group_teams {
  static constexpr int warps = 4, count = 2;
#ifdef NETC_WARPGROUPS
  template <class Layer> using Sums = netc_group_sums<Layer>;

  NETC_DEVICE void sync(int team) {
    netc_sync_warpgroup(team);
  }

  template <class Gradients>
  NETC_DEVICE void add(Gradients &gradients, const char *tiles, const char *ones, int warp) {
    const auto pin = [](auto &sums) { netc_pin(sums); };
    gradients.visit(pin);
    netc_open_product_group();
    gradients.add(tiles, ones, warp);
    netc_close_product_group();
    netc_await_product_groups<0>();
    gradients.visit(pin);
  }

  // Leaves the sums of both in the first.
  template <class Gradients> NETC_DEVICE void merge(Gradients &gradients, char *shared, int team) {
    for (int turn = 1; turn >= 0; turn--) {
      float *next = (float *)shared + threadIdx.x % 128 * 4;
      __syncthreads();
      if (team == turn)
        gradients.visit([&](auto &sums) {
          NETC_UNROLL for (auto &tile : sums) {
            const auto other = netc_load<4>(next, turn == 0);
            NETC_UNROLL for (int at = 0; at < 4; at++) tile[at] += other[at];
            netc_store(next, tile);
            next += 128 * 4;
          }
        });
    }
  }
#endif
};

// Stands after the last layer.
template <class Team, class... None> struct netc_layer_gradients {
  static constexpr int parameters = 0, bytes = 0, last_out = 0;

  NETC_DEVICE void add(const char *, const char *, int) {}
  template <class Visit> NETC_DEVICE void visit(const Visit &) {}
  NETC_DEVICE void store(float *, int) {}
};

template <class Team, class Layer, class... Rest> struct netc_layer_gradients<Team, Layer, Rest...> {
  using Own = Layer;
  using Next = netc_layer_gradients<Team, Rest...>;
  static constexpr bool last = sizeof...(Rest) == 0;
  static constexpr int in = Layer::in, out = Layer::out, last_out = last ? out : Next::last_out;
  static constexpr int own_parameters = out * (in + Layer::biased),
                       parameters = own_parameters + Next::parameters;
  static constexpr int rows = 16 * Team::warps, dz_at = netc_panels_bytes(rows, in);
  static constexpr int next_at = netc_layer_tile_bytes(in, out, Team::warps), bytes = next_at + Next::bytes;

  typename Team::template Sums<Layer> sums;
  Next next;

  // `own` is the warp's first row in the tiles, and `given` makes the gradient of the chain's result. Returns
  // the layer's dz.
  template <class Given>
  NETC_DEVICE netc_slab<out> reverse(const char *weights, char *own, const netc_slab<in> &x,
                                     const Given &given) {
    const auto parked = [&](int at) { // the slopes wait where dz will go
      return (uint4 *)(own + dz_at + at / 4 * netc_panels<rows>::panel_bytes) + at % 4 * NETC_WARP +
             threadIdx.x % NETC_WARP;
    };
    netc_slab<out> y, dz;
    x.template write<rows>(own);
    if constexpr (last) {
      dz = given();
      if constexpr (Layer::activated)
        Layer::forward(weights, x, [&](int at, netc_square z) {
          dz.squares[at] =
              netc_multiply_squares(dz.squares[at], Layer::template activate<true>(z, at).narrowed());
        });
    } else {
      Layer::forward(weights, x, [&](int at, netc_square z) {
        y.squares[at] = Layer::template activate<false>(z, at).narrowed();
        *parked(at) = Layer::template activate<true>(z, at).narrowed();
      });
      const char *next_weights = weights + Layer::bytes;
      Next::Own::backward(next_weights, Next::reverse(next_weights, own + next_at, y, given),
                          [&](int at, netc_square dy) {
                            dz.squares[at] = netc_multiply_squares(dy.narrowed(), *parked(at));
                          });
      __syncwarp();
    }
    dz.template write<rows>(own + dz_at);
    return dz;
  }

  __device__ __forceinline__ void add(const char *tiles, const char *ones, int warp) {
    sums.add(tiles, tiles + dz_at, ones, warp);
    next.add(tiles + next_at, ones, warp);
  }

  template <class Visit> __device__ __forceinline__ void visit(const Visit &visit) {
    sums.visit(visit);
    next.visit(visit);
  }

  __device__ __forceinline__ void store(float *part, int warp) {
    sums.store(part, warp);
    next.store(part + own_parameters, warp);
  }
};

#endif
