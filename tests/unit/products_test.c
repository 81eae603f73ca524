// Which dense layers become chains, and what the product templates are told about their windows.
#include "graph/chain.h"
#include "harness.h"
#include "plan/gemm_forms.h"
#include "programs/programs.h"

static const Target hopper = {DEVICE_CUDA, PRECISION_BF16, "sm_90a", .compute_capability = 90};

// The lengths of a program's chains, as digits in turn. The statements have x [batch, 3] to read.
static int chain_lengths(const char *statements, const Target *target, netc_program_kind kind) {
  const char *text = arena_printf(
      test_arena, "const batch = 40\nnet sample {\ninput x: float[batch, 3]\n%s\nloss y\n}\n", statements);
  FrontOptions options = {.path = "sample.net", .text = text, .with_training = true};
  const Net *net = build_programs(test_arena, diagnostics_create(test_arena), &options, target);
  CU_ASSERT_PTR_NOT_NULL_FATAL(net);
  int lengths = 0;
  EACH (node, net->programs[kind].graph->nodes)
    if (node->op == OP_CHAIN)
      lengths = 10 * lengths + node->attr.chain->count;
  return lengths;
}

static int predicting(const char *statements) {
  return chain_lengths(statements, &hopper, NETC_PREDICT);
}

TEST(products, layers_chain_through_arithmetic_with_constants) {
  CU_ASSERT_EQUAL(predicting("output y = sin(30 * dense(x, 20)) |> dense(7, bias=false) |> mish |> dense(1)"),
                  3);
  CU_ASSERT_EQUAL(predicting("z = dense(x, 20); output y = where(z > 0, z, z * z) |> dense(1)"), 2);
}

TEST(products, a_chain_ends_where_a_layer_is_wide_or_has_another_reader) {
  CU_ASSERT_EQUAL(predicting("output y = x |> dense(8) |> dense(8) |> dense(129) |> dense(8)"), 2);
  CU_ASSERT_EQUAL(predicting("output h = x |> dense(8) |> dense(8); output y = h |> dense(8) |> dense(8)"),
                  22);
  CU_ASSERT_EQUAL(predicting("h = dense(x, 8) |> tanh; output y = h + dense(h, 8)"), 0);
  CU_ASSERT_EQUAL(predicting("output y = x |> dense(8) |> layernorm |> dense(8)"), 0);
}

TEST(products, chains_are_cut_to_fit_their_gradients_and_need_16_bits) {
  const char *deep = "output y = x |> for i in 0..9 { dense(64) |> mish }";
  CU_ASSERT_EQUAL(predicting(deep), 9);
  CU_ASSERT_EQUAL(chain_lengths(deep, &hopper, NETC_GRADIENTS), 44);
  Target single = hopper;
  single.precision = PRECISION_F32;
  CU_ASSERT_EQUAL(chain_lengths(deep, &single, NETC_PREDICT), 0);
}

// The pixel at the corner of a row's window, but for the padding.
static int64_t window_start(const GemmForm *form, int64_t row) {
  int64_t pixel = 0, pitch = 1;
  for (int axis = 2; axis >= 0; axis--) {
    pixel += row % form->sweeps[axis].count * form->sweeps[axis].step * pitch;
    row /= form->sweeps[axis].count;
    pitch *= form->sweeps[axis].size;
  }
  return pixel + row * pitch;
}

static netc_convolution numbered_convolution(uint32_t number) {
  netc_convolution conv = {.rows = 3, .channels = 8, .filters = 8, .groups = 1};
  for (int axis = 0; axis < 3; axis++) {
    number = number * 1664525 + 1013904223;
    conv.kernel[axis] = 1 + (number >> 8) % 3;
    conv.stride[axis] = 1 + (number >> 12) % 3;
    conv.dilation[axis] = 1 + (number >> 16) % 2;
    conv.pad[axis] = (number >> 20) % conv.kernel[axis];
    conv.in[axis] = 5 + (number >> 24) % 5;
    int64_t spare = conv.in[axis] + 2 * conv.pad[axis] - (conv.kernel[axis] - 1) * conv.dilation[axis] - 1;
    conv.out[axis] = spare / conv.stride[axis] + 1;
  }
  return conv;
}

TEST(products, a_stretch_holds_every_window_of_its_tile) {
  enum { TILE = 64 };
  int tried = 0, strays = 0;
  for (uint32_t number = 0; number < 600; number++) {
    GemmProblem problem = {number % 2 ? OP_CONV : OP_CONV_GRAD_DATA,
                           .conv = numbered_convolution(number * 2654435761U)};
    GemmForm form;
    int64_t stretch = find_gemm_form(test_arena, &problem, 2, &form) ? form_stretch(&form, TILE) : 0;
    tried += stretch > 0;
    for (int64_t first = 0; stretch && first < form.rows; first++)
      for (int64_t row = first; row < min64(first + TILE, form.rows); row++) {
        int64_t distance = window_start(&form, row) - window_start(&form, first);
        strays += distance < 0 || distance + form_window_reach(&form) >= stretch;
      }
  }
  CU_ASSERT(tried > 100);
  CU_ASSERT_EQUAL(strays, 0);
}
