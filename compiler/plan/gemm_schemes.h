// Works out a kernel of each scheme from the few sizes that are free. Each returns false where it cannot fit.
#ifndef PLAN_GEMM_SCHEMES_H
#define PLAN_GEMM_SCHEMES_H

#include "plan/gemm_forms.h"

typedef struct {
  Arena *arena;
  const Target *target;
  GemmForm form;
  bool settled_b;
  bool has_library; // whether cuDNN or cuBLASLt would take the problem
  int tensors;
} GemmTask;

typedef struct {
  int64_t rows, columns; // of a tile
  int64_t residents;     // blocks on a multiprocessor
  int64_t splits, parts; // of the depth; 0 stands for 1

  int64_t teams; // of the streamed scheme
  bool keeps_b, bulk;
} Tiling;

bool size_tiled(const GemmTask *task, Tiling tiling, Gemm *gemm);
bool size_windowed(const GemmTask *task, Tiling tiling, Gemm *gemm);
bool size_gathered(const GemmTask *task, Tiling tiling, Gemm *gemm);
bool size_streamed(const GemmTask *task, Tiling tiling, Gemm *gemm);

// Whether the tiled scheme has single precision on warpgroup products: see runtime/cuda/gemm/split.cuh.
bool splits_on_warpgroups(const GemmTask *task);

// The tiles that cover the result.
int64_t count_tiles(const GemmForm *form, Tiling tiling);

#endif
