// All engines of products and convolutions agree, and scatter is right. A real card gets larger problems.
#include <string.h>

#include "core/real.h"
#include "cuda/scatter/sizes.h"
#include "trial.h"
#include "unit/harness.h"

static const size_t spare_workspace = 1 << 20;
static uint32_t random_state;

static int64_t between(int64_t low, int64_t high) {
  random_state = random_state * 1664525 + 1013904223;
  return low + (random_state >> 8) % (high - low + 1);
}

// Every other problem has its sizes in whole vectors, as the fastest engines need.
static int64_t size_up_to(int64_t most, int turn) {
  return turn % 2 ? between(1, most) : 8 * between(1, (most + 7) / 8);
}

TEST(cuda_library, engines_agree_on_products) {
  Rig *rig = open_rig(NULL, NULL);
  const int turns = is_emulated() ? 16 : 48, most = is_emulated() ? 90 : 700;
  for (int turn = 0; turn < turns; turn++) {
    int64_t sizes[] = {size_up_to(most, turn), size_up_to(most, turn), size_up_to(2 * most, turn)};
    if (turn % 5 == 4)
      sizes[turn % 3] = 1;
    netc_product product = make_product(turn % 3 ? 1 : 2, sizes[0], sizes[1], sizes[2], turn / 2,
                                        between(0, 1) * (turn % 2 ? 3 : 8));
    product.b.batch *= between(0, 1);
    product.workspace_bytes = spare_workspace;
    CU_ASSERT_EQUAL(try_product(rig, product, TRIAL_QUIET), 0);
  }
  close_rig(rig);
}

// The padding after an axis is the same as before it, or else whatever its sizes leave.
static void draw_axis(netc_convolution *conv, int axis, int64_t most, bool is_usual) {
  conv->kernel[axis] = between(1, axis ? 4 : 2);
  conv->stride[axis] = between(0, 1) ? 1 : between(2, 3);
  conv->dilation[axis] = between(0, 3) ? 1 : 2;
  conv->pad[axis] = between(0, 2);
  const int64_t reach = (conv->kernel[axis] - 1) * conv->dilation[axis] + 1;
  conv->in[axis] = reach + between(0, most);
  const int64_t after = is_usual ? conv->pad[axis] : between(0, 3);
  conv->out[axis] = (conv->in[axis] + conv->pad[axis] + after - reach) / conv->stride[axis] + 1;
}

TEST(cuda_library, engines_agree_on_convolutions) {
  Rig *rig = open_rig(NULL, NULL);
  const int turns = is_emulated() ? 14 : 42, most = is_emulated() ? 3 : 14;
  for (int turn = 0; turn < turns; turn++) {
    const int64_t groups = turn % 5 == 3 ? between(2, 4) : 1;
    netc_convolution conv =
        make_convolution(between(1, most), 1, groups * size_up_to(5 * most / groups, turn),
                         groups * size_up_to(5 * most / groups, turn), 1, 1, groups);
    conv.per_row = turn % 7 == 6;
    conv.workspace_bytes = spare_workspace;
    for (int axis = turn % 6 == 5 ? 0 : turn % 6 == 4 ? 2 : 1; axis < 3; axis++)
      draw_axis(&conv, axis, axis ? most : 2, turn % 3);
    for (int result = 0; result < 3; result++)
      CU_ASSERT_EQUAL(try_convolution(rig, conv, result, TRIAL_QUIET), 0);
  }
  close_rig(rig);
}

// In tf32, one of cuDNN 9.14's engines writes past this result.
TEST(cuda_library, narrow_groups_stay_within_their_gradient) {
  Rig *rig = open_rig(NULL, NULL);
  const netc_convolution conv = {3,         12,        12,        3,         {1, 8, 4}, {1, 3, 2},
                                 {1, 2, 1}, {1, 3, 3}, {0, 1, 0}, {1, 1, 1}, false,     4 * spare_workspace};
  CU_ASSERT_EQUAL(try_convolution(rig, conv, NETC_CONV_W, TRIAL_QUIET), 0);
  close_rig(rig);
}

// Every precision holds these powers of two, and their sums, exactly.
static netc_narrow power_of_two(int power) {
#if defined(NETC_BF16)
  return (netc_narrow){(127 + power) << 7};
#elif defined(NETC_F16)
  return (netc_narrow){(15 + power) << 10};
#else
  return 1 << power;
#endif
}

static void *upload(Rig *rig, const void *host, size_t bytes) {
  void *copy = rig_allocate(rig, bytes);
  netc_cuda_copy(&rig->run, copy, host, bytes);
  return copy;
}

static void check_scatter(Rig *rig, netc_scattering shape) {
  const int64_t count = shape.outer * shape.count * shape.inner;
  const size_t bytes = shape.outer * shape.size * shape.inner * sizeof(netc_real);
  netc_narrow *values = arena_allocate(test_arena, count * sizeof *values);
  int32_t *index = arena_allocate(test_arena, count * sizeof *index);
  netc_real *right = arena_allocate(test_arena, bytes), *found = arena_allocate(test_arena, bytes);
  for (int64_t at = 0; at < count; at++) {
    const int power = (int)between(0, 7);
    values[at] = power_of_two(power);
    index[at] = (int32_t)(between(0, 3) ? between(0, shape.size - 1) : shape.size / 2);
    const int64_t target =
        at / shape.inner / shape.count * shape.size + index[shape.shared_index ? at / shape.inner : at];
    right[target * shape.inner + at % shape.inner] += 1 << power;
  }
  netc_real *sums = rig_allocate(rig, bytes);
  void *workspace = rig_allocate(rig, netc_cuda_scatter_workspace(&shape, sizeof(netc_narrow)));
  netc_scatter(&rig->run, &shape, upload(rig, values, count * sizeof *values),
               upload(rig, index, count * sizeof *index), sums, workspace);
  cudaStreamSynchronize(netc_cuda_stream(&rig->run));
  CU_ASSERT(netc_cuda_copy(&rig->run, found, sums, bytes) && memcmp(found, right, bytes) == 0);
  rewind_rig(rig);
}

TEST(cuda_library, scatter_sums_repeated_indices) {
  Rig *rig = open_rig(NULL, NULL);
  for (int shared = 0; shared < 2; shared++) {
    check_scatter(rig, (netc_scattering){2, 5, 7, 150, shared, 0});
    check_scatter(rig, (netc_scattering){2, 2500, 9, 3, shared, 0});
    check_scatter(rig, (netc_scattering){1, 300, 1501, shared ? 150 : 2, shared, 0});
  }
  close_rig(rig);
}

TEST(cuda_library, sorted_scatter_sums_repeated_indices) {
  const netc_scattering shapes[] = {{1, 9001, 4100, 132, true, 0},
                                    {3, 411, 60001, 3, true, 0},
                                    {1, 1024, 530000, 1, true, 0},
                                    {210, 37, 2, 5, false, 0}};
  Rig *rig = open_rig(NULL, NULL);
  for (size_t at = 0; at < sizeof shapes / sizeof *shapes; at++) {
    CU_ASSERT(netc_scatter_sorts(&shapes[at]));
    check_scatter(rig, shapes[at]);
  }
  close_rig(rig);
}
