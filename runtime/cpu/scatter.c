// Each task owns a band of the sums' last axis, and adds to it in the order of the values.
#include "../core/library.h"
#include "counts.h"
#include "parallel.h"

enum { BAND = 64 };

typedef struct {
  const netc_scattering *shape;
  const netc_real *values;
  const int32_t *index;
  netc_real *sums;
} Scatter;

static void scatter_band(const void *context, int64_t task, netc_real *scratch) {
  (void)scratch;
  const Scatter *scatter = context;
  int64_t inner = scatter->shape->inner, size = scatter->shape->size, count = scatter->shape->count;
  int64_t bands = netc_pieces(inner, BAND), outer = task / bands, first = task % bands * BAND;
  int64_t width = netc_lesser(BAND, inner - first);
  netc_real *restrict sums = scatter->sums + outer * size * inner + first;
  for (int64_t row = 0; row < size; row++)
    for (int64_t at = 0; at < width; at++)
      sums[row * inner + at] = 0;
  for (int64_t row = outer * count; row < (outer + 1) * count; row++) {
    const netc_real *values = scatter->values + row * inner + first;
    if (scatter->shape->shared_index)
      for (int64_t at = 0; at < width; at++)
        sums[scatter->index[row] * inner + at] += values[at];
    else
      for (int64_t at = 0; at < width; at++)
        sums[scatter->index[row * inner + first + at] * inner + at] += values[at];
  }
}

void netc_scatter(netc_run *run, const netc_scattering *scattering, const netc_real *values,
                  const int32_t *index, netc_real *sums, void *workspace) {
  (void)workspace;
  Scatter scatter = {scattering, values, index, sums};
  int64_t elements = scattering->outer * (scattering->count + scattering->size) * scattering->inner;
  netc_parallel(run, netc_threads_for(run, 16 * elements),
                scattering->outer * netc_pieces(scattering->inner, BAND), scatter_band, &scatter);
}
