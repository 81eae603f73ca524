// Each program on cuda against the same on cpu in f64. Both targets draw the same random numbers.
#include "e2e/compare.h"

// A few dozen roundings of each precision.
static const double TOLERANCES[] = {[PRECISION_F64] = 1e-9,
                                    [PRECISION_F32] = 5e-5,
                                    [PRECISION_TF32] = 2e-2,
                                    [PRECISION_F16] = 2e-2,
                                    [PRECISION_BF16] = 1e-1};

static void compare_targets(const char *name, Precision precision) {
  LoadedNet *net = load_sample(name, (Target){.device = DEVICE_CUDA, .precision = precision}, &(Random){1});
  if (net)
    expect_same_programs(net, load_sample(name, (Target){.precision = PRECISION_F64}, &(Random){1}),
                         TOLERANCES[precision]);
}

// Without a GPU, this one is still compiled and linked.
TEST(targets, image_model_BF16) {
  compare_targets("image_model", PRECISION_BF16);
}

#define GPU_TEST(name, precision)                                                                            \
  TEST(targets, name##_##precision) {                                                                        \
    if (test_device() == DEVICE_CUDA)                                                                        \
      compare_targets(#name, PRECISION_##precision);                                                         \
    else                                                                                                     \
      skip_test("it is part of make test-gpu");                                                              \
  }

GPU_TEST(image_model, F16)
GPU_TEST(image_model, TF32)
GPU_TEST(image_model, F32)
GPU_TEST(elementwise, F32)
GPU_TEST(tensors, F32)
GPU_TEST(convolutions, F32)
GPU_TEST(sequences, F32)
GPU_TEST(sequences, F16)
GPU_TEST(sequence_kernels, F16)
GPU_TEST(sequence_kernels, TF32)
GPU_TEST(sequence_kernels, F32)
GPU_TEST(overlapped_layers, F32)
GPU_TEST(chains, F16)
GPU_TEST(small_products, F16)
GPU_TEST(small_products, F32)
GPU_TEST(large_products, F16)
GPU_TEST(large_products, F32)
GPU_TEST(window_geometries, F16)
GPU_TEST(grouped_products, F16)
GPU_TEST(grouped_products, F32)
GPU_TEST(windowed_groups, F16)
GPU_TEST(deep_products, F16)
GPU_TEST(deep_products, TF32)
GPU_TEST(deep_products, F32)
GPU_TEST(infinite_operands, F32)
GPU_TEST(wide_windows, F16)
GPU_TEST(wide_windows, F64)
GPU_TEST(wide_layers, F16)
GPU_TEST(second_order, F64)
