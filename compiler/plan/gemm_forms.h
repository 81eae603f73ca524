// A product or convolution as runtime/cuda/gemm/problems.cuh sees it.
#ifndef PLAN_GEMM_FORMS_H
#define PLAN_GEMM_FORMS_H

#include "cuda/gemm/map.h"
#include "plan/gemm.h"

enum { MOST_ELEMENTS = 1 << 29 }; // of a template's tensor, so that offsets and coordinates fit an int

// How a window moves along one axis: see netc_forward_sweep.
typedef struct {
  int64_t count, size, taps, step, dilation, corner;
} AxisSweep;

typedef struct {
  bool across;
  int64_t elements;
  netc_map_shape map; // but for its lines; all zero where the copy engine cannot fetch the operand
} FormOperand;

typedef struct {
  const char *type;
  int64_t batches, rows, columns, depth;
  int64_t sets, result_rows; // of filters; a strided gradient has several batches for each
  int64_t groups;            // sets that share the rows, and lie side by side in each pixel
  int64_t line;              // elements in 128 bytes
  FormOperand a, b;
  bool swapped; // whether a is the op's second operand

  // Where an operand is made of windows: a, or b if they are swapped.
  int64_t channels, images;
  AxisSweep sweeps[3];
  bool looks_back;
} GemmForm;

// Returns false where the templates cannot take the problem.
bool find_gemm_form(Arena *arena, const GemmProblem *problem, int64_t element_bytes, GemmForm *form);

// How many pixels hold the windows of any `rows` neighbouring rows, or 0 where they are not in order.
int64_t form_stretch(const GemmForm *form, int64_t rows);

// The pixels from a window's lowest cell to its highest.
int64_t form_window_reach(const GemmForm *form);

// As a netc_conv_shape.
const char *conv_shape_text(Arena *arena, const netc_convolution *conv);

const char *map_text(Arena *arena, const netc_map_shape *map, int64_t lines);

static inline const char *truth(bool value) {
  return value ? "true" : "false";
}

#endif
