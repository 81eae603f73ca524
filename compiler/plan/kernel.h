// A fused loop kernel, as data. For each value of the kept variable it makes one or more passes over the
// loop variable, handling several lanes at a time.
#ifndef PLAN_KERNEL_H
#define PLAN_KERNEL_H

#include "plan/domain.h"
#include "plan/scalar.h"

typedef struct {
  Buffer *buffer;
  const Scalar *index; // of the first lane
  const Scalar *value;
  bool in_loop; // once for each element of the domain, and not for each kept one
  int fault;    // where set, the value is a condition, and this is raised in the buffer where it fails
} Store;

// An axis of the loop, of which a turn takes `factor` positions: neighbours, or along rows, evenly spread.
typedef struct {
  int64_t size, factor; // both 0 where there is no such axis
} Tile;

// How a domain is visited. A kernel without reductions keeps a short run, and loops over the rest.
typedef struct {
  Domain domain;
  int64_t lanes;
  Tile tiles[2]; // from the innermost
} Sweep;

// On cuda a block has `width` threads along the lanes' variable and `height` along the other. On cpu it has
// `height` short rows, which are vectorised across, or else one k.
typedef struct {
  int64_t parts, part_length; // the runs into which the loop is cut
  int64_t width, height, blocks;
  int64_t batch;  // turns of the loop whose loads are made together
  bool backwards; // whether the first blocks take the last elements
} Grid;

typedef struct Kernel {
  Domain domain;
  NodeList members; // the stored values that it computes
  int64_t columns;  // of an epilogue on cpu: those of the product, which are its lanes

  // build_kernel sets the rest.
  Sweep sweep;
  Grid grid;
  LIST(Store) stores;
  ScalarList scalars; // all that the stores need, each after its operands
  int scalar_count;   // above every id
  int passes;
  BufferList reads, writes; // a buffer that is both is only among the second
  bool is_wide;             // whether an index can pass 31 bits
} Kernel;

// What a first look at a kernel shows about its innermost axis.
typedef struct {
  int64_t run;    // elements in a row that are neighbours in all that it reads
  int64_t period; // after which some operand repeats, or 0
  int64_t seams;  // guards change only at multiples of this, or at 0 never
  int reductions;
  bool has_narrow;
  bool has_windows; // whether it reads under conditions, or by coordinates beyond the innermost
} Survey;

void build_kernel(const Routine *routine, Kernel *kernel);

// The kernel's stores and scalars under another sweep, in `arena`.
Kernel try_sweep(const Routine *routine, Arena *arena, const Kernel *kernel, Sweep sweep);

// The same but for the grid, on a sweep that is given.
void build_kernel_on(const Routine *routine, Kernel *kernel, Sweep sweep);

// Each target decides how a kernel is swept, and then how it is spread over threads.
Sweep sweep_for_cuda(const Domain *domain, Survey survey, const Target *target);
Sweep sweep_for_cpu(const Kernel *kernel, Survey survey);
Sweep tile_windows(const Routine *routine, const Kernel *kernel, Sweep plain);
bool can_spread_columns(int64_t columns);
Grid grid_for_cuda(const Kernel *kernel);
Grid grid_for_cpu(const Kernel *kernel);

// The sweep of a kernel without reductions. `period` is a multiple of `lanes`.
Sweep sweep_of_map(int64_t count, int64_t period, int64_t lanes);

// Whether the lanes run along the loop, so that a reduction also combines them.
static inline bool sweep_is_along_rows(const Sweep *sweep) {
  return domain_innermost(&sweep->domain).reduced;
}

static inline int64_t sweep_kept_count(const Sweep *sweep) {
  return sweep->domain.kept / (sweep_is_along_rows(sweep) ? 1 : sweep->lanes);
}

static inline int64_t sweep_tile_size(const Sweep *sweep) {
  return max64(sweep->tiles[0].factor, 1) * max64(sweep->tiles[1].factor, 1);
}

static inline int64_t sweep_loop_count(const Sweep *sweep) {
  return sweep->domain.reduced / (sweep_is_along_rows(sweep) ? sweep->lanes : 1) / sweep_tile_size(sweep);
}

// On cpu, whether the lanes end within a vector, and are too many to be handled one by one.
static inline bool sweep_is_ragged(const Sweep *sweep) {
  return sweep->lanes % 8 && sweep->lanes > 4;
}

static inline bool kernel_reduces(const Kernel *kernel) {
  return kernel->domain.reduced > 1;
}

#endif
