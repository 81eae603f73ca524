// Which of the two scatters serves a problem, and with how much workspace.
#ifndef NETC_CUDA_SCATTER_SIZES_H
#define NETC_CUDA_SCATTER_SIZES_H

#include "../../core/library.h"

enum {
  NETC_FEW_SCATTERED = 32,   // so few values for each column are quicker to search for each sum by itself
  NETC_SCATTER_SEGMENT = 32, // so many sorted rows with one destination are added up ahead
};

// Searching reads the whole index for each thousand sums, which suits a small table.
static inline bool netc_scatter_sorts(const netc_scattering *scatter) {
  enum { MOST_SUMS = 1 << 19, MOST_COLUMNS = 1024 };
  int64_t columns = scatter->outer * (scatter->shared_index ? 1 : scatter->inner);
  return scatter->count > NETC_FEW_SCATTERED &&
         (scatter->outer * scatter->size * scatter->inner > MOST_SUMS || columns > MOST_COLUMNS);
}

// A sorted scatter moves `rows` rows of `width` values, each with an index of its own, to `targets` such
// rows.
typedef struct {
  int64_t rows, targets, width;
  size_t keys_bytes, starts_bytes,
      segments_bytes; // the workspace has two copies of the keys, then the others
} netc_sorting;

static inline netc_sorting netc_sorting_of(const netc_scattering *scatter, size_t real_bytes) {
  int64_t width = scatter->shared_index ? scatter->inner : 1,
          columns = scatter->outer * scatter->inner / width;
  int64_t rows = columns * scatter->count, targets = columns * scatter->size;
  netc_sorting sorting = {rows,
                          targets,
                          width,
                          (size_t)rows * sizeof(uint64_t),
                          (size_t)(targets / 4 + 1) * 4 * sizeof(int32_t),
                          (size_t)(rows / NETC_SCATTER_SEGMENT * width) * real_bytes};
  return sorting;
}

static inline size_t netc_cuda_scatter_workspace(const netc_scattering *scatter, size_t narrow_bytes) {
  netc_sorting sorting = netc_sorting_of(scatter, narrow_bytes == 8 ? 8 : 4);
  return netc_scatter_sorts(scatter) ? 2 * sorting.keys_bytes + sorting.starts_bytes + sorting.segments_bytes
                                     : 0;
}

#ifdef __cplusplus
extern "C" {
#endif

void netc_sorted_scatter(netc_run *run, const netc_scattering *scatter, const netc_narrow *values,
                         const int32_t *index, netc_real *sums, void *workspace);

#ifdef __cplusplus
}
#endif

#endif
