// Hands finished sums to generated code, eight neighbouring columns at a time.
//
// The generated `start(row, column)` makes that code's loads and returns `finish(product, totals)`, which
// does the rest. Several are started before the first finishes, so that their loads overlap. What `finish`
// adds to totals[i] is summed down each column.
#ifndef NETC_CUDA_GEMM_EPILOGUE_CUH
#define NETC_CUDA_GEMM_EPILOGUE_CUH

#include <utility>

#include "tiles.cuh"

enum { NETC_OCTET = 8, NETC_WARP_STAGING_BYTES = 2048 };

// Calls `body` with each number below `count`, as a constant.
template <class Body, int... at>
NETC_DEVICE void netc_repeat(Body &&body, std::integer_sequence<int, at...>) {
  (body(std::integral_constant<int, at>()), ...);
}

template <int count, class Body> NETC_DEVICE void netc_repeat(Body &&body) {
  netc_repeat(body, std::make_integer_sequence<int, count>());
}

struct netc_cell_of_result {
  int row, column; // a negative row marks a cell outside the result
};

template <class Finish> struct netc_started {
  bool wanted;
  Finish finish;
};

template <class Finish, int count> struct netc_started_group { netc_started<Finish> members[count]; };

// Where every tile is whole no cell is tested, and the compiler can interleave the work on several.
template <class Gemm, class Start>
NETC_DEVICE auto netc_start_cell(const Start &start, netc_cell_of_result cell) {
  using Problem = typename Gemm::Problem;
  constexpr bool whole_rows =
      Problem::rows % Gemm::tile_rows == 0 && Problem::batches * Problem::rows == Problem::result_rows;
  const bool has_row = whole_rows || cell.row >= 0;
  const bool has_column = Problem::columns % Gemm::tile_columns == 0 || cell.column < Problem::columns;
  auto finish = start(has_row ? cell.row : 0, has_column ? cell.column : 0);
  return netc_started<decltype(finish)>{has_row && has_column, finish};
}

// Starts the cells that `cell_of` gives for each of the numbers `at`.
template <class Gemm, class Start, class Cells, int... at>
NETC_DEVICE auto netc_start_cells(const Start &start, const Cells &cell_of,
                                  std::integer_sequence<int, at...>) {
  return netc_started_group<decltype(start(0, 0)), sizeof...(at)>{
      {netc_start_cell<Gemm>(start, cell_of(at))...}};
}

// Sums change hands in shared memory, as blocks of 8 x 8 that neither writers nor readers meet in one bank.
// Gives the place of one half of an octet, among rows of `width` columns.
template <int width> NETC_DEVICE int netc_staged_offset(int row, int octet, int half) {
  constexpr int octets = width / NETC_OCTET;
  const int order = octets >= 8 ? octet % 8 : (octet & 1) | (octet & 2) << 1;
  return (row / 8 * octets + octet) * 256 + ((row % 8 * 2 + half) ^ order) * 16;
}

template <int width>
NETC_DEVICE void netc_read_staged(const char *staging, int row, int octet, float (&values)[8]) {
  NETC_UNROLL for (int half = 0; half < 2; half++) {
    const auto four = netc_load<4>((const float *)(staging + netc_staged_offset<width>(row, octet, half)));
    NETC_UNROLL for (int at = 0; at < 4; at++) values[4 * half + at] = four[at];
  }
}

// A thread's share of `count` sums down each of a tile's columns. It has an octet in each band of `width`.
template <int count, int tile_columns, int width> struct netc_totals {
  static constexpr int bands = tile_columns / width, octets = width / NETC_OCTET;
  float sums[bands][netc_most(count, 1)][NETC_OCTET] = {};

  // Adds up the block's shares, and stores those of the first `columns` columns from `at` on in each result.
  // Only the block's first `threads` take part.
  template <int threads, bool whole_block = true, class... Float>
  __device__ __forceinline__ void store(char *shared, int at, int columns, Float *...results) {
    if constexpr (count > 0) {
      const auto sync = [] {
        if constexpr (whole_block)
          __syncthreads();
        else
          netc_sync_first<threads>();
      };
      auto *of_warps = (float(*)[count][tile_columns])shared;
      const int warp = threadIdx.x / NETC_WARP, lane = threadIdx.x % NETC_WARP;
      sync();
      NETC_UNROLL for (int each = 0; each < bands * count; each++) {
        float(&own)[NETC_OCTET] = sums[each / count][each % count];
        NETC_UNROLL for (int bits = octets; bits < NETC_WARP; bits *= 2) {
          NETC_UNROLL for (float &sum : own) sum += netc_exchange(sum, bits);
        }
        if (lane < octets)
          netc_store(&of_warps[warp][each % count][each / count * width + lane * NETC_OCTET], own);
      }
      sync();
      for (int column = threadIdx.x; column < min(columns, tile_columns); column += threads) {
        const auto total = [&](int which) {
          float sum = 0;
          NETC_UNROLL for (int other = 0; other < threads / NETC_WARP; other++) sum +=
              of_warps[other][which][column];
          return sum;
        };
        int which = 0;
        ((results[at + column] = total(which++)), ...);
      }
    }
  }
};

// The epilogue of a warp's slabs of 16 rows, which lie 64 rows apart. A piece is a band of columns of one
// slab, and in each of its turns a thread finishes one octet. A product that is no part of a longer sum is
// first rounded to a netc_narrow, as a library's would be: it then takes half the registers and shared
// memory.
template <class Gemm, int slabs, int count> struct netc_warp_epilogue {
  static constexpr int width = netc_least(Gemm::tile_columns, 64), octets = width / NETC_OCTET;
  static constexpr int turn_rows = NETC_WARP / octets, turns = 16 / turn_rows,
                       pieces = slabs * Gemm::tile_columns / width;
  static constexpr bool rounds = sizeof(netc_narrow) == 2 && Gemm::parts == 1;
  using Piece = netc_pack<std::conditional_t<rounds, netc_narrow, float>, NETC_OCTET>[turns];
  netc_totals<count, Gemm::tile_columns, width> totals;

  // `row_of` gives the result's row for each that is counted from the warp's first.
  template <int piece = 0, class Start, class Rows>
  NETC_DEVICE auto start_piece(const Start &start, const Rows &row_of, int first_column) {
    const int lane = threadIdx.x % NETC_WARP;
    const auto cell_of = [&](int turn) {
      return netc_cell_of_result{row_of(piece % slabs * 64 + turn * turn_rows + lane / octets),
                                 first_column + piece / slabs * width + lane % octets * NETC_OCTET};
    };
    return netc_start_cells<Gemm>(start, cell_of, std::make_integer_sequence<int, turns>());
  }

  // The warp's threads trade a piece's tiles of sums for octets.
  NETC_DEVICE void trade_rounded(const float (*tiles)[4], char *staging, Piece &piece) {
    const int lane = threadIdx.x % NETC_WARP;
    __syncwarp();
    NETC_UNROLL for (int at = 0; at < octets; at += 2)
        netc_write_square(staging, 8 * at, netc_narrow_square(tiles + at));
    __syncwarp();
    NETC_UNROLL for (int turn = 0; turn < turns; turn++) {
      const int offset = netc_tile<16, false>::offset(turn * turn_rows + lane / octets, lane % octets);
      piece[turn] = netc_load<NETC_OCTET>((const netc_narrow *)(staging + offset));
    }
  }

  NETC_DEVICE void trade_floats(const float (*tiles)[4], char *staging, Piece &piece) {
    constexpr int round_rows = width == 64 ? 8 : 16; // as many as the staging holds
    const int lane = threadIdx.x % NETC_WARP;
    NETC_UNROLL for (int turn = 0; turn < turns; turn++) {
      const int row = turn * turn_rows;
      if (row % round_rows == 0) {
        __syncwarp();
        NETC_UNROLL for (int at = 0; at < round_rows / 8 * octets; at++) {
          const float *pair = &tiles[at % octets][(row / 8 + at / octets) * 2];
          const int offset = netc_staged_offset<width>(at / octets * 8 + lane / 4, at % octets, lane / 2 % 2);
          *(float2 *)(staging + offset + lane % 2 * 8) = {pair[0], pair[1]};
        }
        __syncwarp();
      }
      netc_read_staged<width>(staging, row % round_rows + lane / octets, lane % octets, piece[turn].elements);
    }
  }

  // Finishes each piece from this one on, which has been started.
  template <int piece, class Group, class Start, class Rows>
  __device__ __forceinline__ void finish_from(const Piece (&traded)[pieces], const Group &started,
                                              const Start &start, const Rows &row_of, int first_column) {
    const auto finish_own = [&] {
      NETC_UNROLL for (int turn = 0; turn < turns; turn++) {
        float product[NETC_OCTET];
        NETC_UNROLL for (int at = 0; at < NETC_OCTET; at++) product[at] = traded[piece][turn][at];
        if (started.members[turn].wanted)
          started.members[turn].finish(product, totals.sums[piece / slabs]);
      }
    };
    if constexpr (piece + 1 < pieces) {
      const Group following = start_piece<piece + 1>(start, row_of, first_column);
      finish_own();
      finish_from<piece + 1>(traded, following, start, row_of, first_column);
    } else {
      finish_own();
    }
  }

  template <int tiles, class Group, class Start, class Rows>
  __device__ __forceinline__ void finish(const float (*sums)[tiles][4], char *staging, const Group &first,
                                         const Start &start, const Rows &row_of, int first_column) {
    Piece traded[pieces];
    NETC_UNROLL for (int piece = 0; piece < pieces; piece++) {
      if constexpr (rounds)
        trade_rounded(sums[piece % slabs] + piece / slabs * octets, staging, traded[piece]);
      else
        trade_floats(sums[piece % slabs] + piece / slabs * octets, staging, traded[piece]);
    }
    finish_from<0>(traded, first, start, row_of, first_column);
  }
};

// The epilogue of a tile whose depth is split among the blocks of a cluster. Each block gets the others' sums
// for every splits-th group of eight rows, and finishes those.
template <class Gemm, int count> struct netc_cluster_epilogue {
  static constexpr int tile_rows = Gemm::tile_rows, tile_columns = Gemm::tile_columns, splits = Gemm::splits;
  static constexpr int threads = 2 * tile_rows, octets = tile_columns / NETC_OCTET,
                       own_rows = tile_rows / splits;
  static constexpr int turn_rows = threads / octets, turns = netc_ceil_div(own_rows, turn_rows);
  static constexpr int inbox_bytes = 4 * tile_rows * tile_columns, bytes = inbox_bytes + sizeof(uint64_t);
  netc_totals<count, tile_columns, tile_columns> totals;

  // Bytes that arrive before they are expected still count.
  NETC_DEVICE void open(char *inbox) {
    if (threadIdx.x == 0)
      netc_barrier_create((uint64_t *)(inbox + inbox_bytes));
    netc_sync_cluster();
    if (threadIdx.x == 0)
      netc_barrier_expect((uint64_t *)(inbox + inbox_bytes), inbox_bytes);
  }

  // `row_of` gives the result's row for each of the tile's.
  template <class Start, class Rows>
  NETC_DEVICE auto start_share(const Start &start, const Rows &row_of, int rank, int first_column) {
    const auto cell_of = [&](int turn) {
      const int own = (turn * turn_rows + threadIdx.x / octets) % own_rows;
      const int row = row_of((own / 8 * splits + rank) * 8 + own % 8);
      return netc_cell_of_result{row, first_column + int(threadIdx.x % octets * NETC_OCTET)};
    };
    return netc_start_cells<Gemm>(start, cell_of, std::make_integer_sequence<int, turns>());
  }

  // Neighbouring threads trade pairs, so that each sends four columns of one row.
  NETC_DEVICE void send(const float (&sums)[octets][4], char *inbox, int rank) {
    const int lane = threadIdx.x % NETC_WARP, lower = lane % 2, group = threadIdx.x / NETC_WARP * 2 + lower;
    const int row = rank * own_rows + group / splits * 8 + lane / 4;
    NETC_UNROLL for (int octet = 0; octet < octets; octet++) {
      const auto bits = [&](int at) { return __float_as_uint(sums[octet][at]); };
      const uint32_t first = netc_exchange(lower ? bits(0) : bits(2), 1);
      const uint32_t second = netc_exchange(lower ? bits(1) : bits(3), 1);
      netc_send_to_peer(
          group % splits, (uint4 *)(inbox + netc_staged_offset<tile_columns>(row, octet, lane / 2 % 2)),
          lower ? uint4{first, second, bits(2), bits(3)} : uint4{bits(0), bits(1), first, second},
          (uint64_t *)(inbox + inbox_bytes));
    }
  }

  template <class Group> __device__ __forceinline__ void finish(char *inbox, const Group &group) {
    netc_barrier_wait((uint64_t *)(inbox + inbox_bytes), 0);
    NETC_UNROLL for (int turn = 0; turn < turns; turn++) {
      if (!group.members[turn].wanted || turn * turn_rows + threadIdx.x / octets >= own_rows)
        continue;
      float product[NETC_OCTET] = {}, part[NETC_OCTET];
      NETC_UNROLL for (int rank = 0; rank < splits; rank++) {
        netc_read_staged<tile_columns>(inbox + rank * (inbox_bytes / splits),
                                       turn * turn_rows + threadIdx.x / octets, threadIdx.x % octets, part);
        NETC_UNROLL for (int at = 0; at < NETC_OCTET; at++) product[at] += part[at];
      }
      group.members[turn].finish(product, totals.sums[0]);
    }
  }
};

#endif
