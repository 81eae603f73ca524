#include "trial.h"

#include <stdio.h>
#include <time.h>

#include "cuda/contest.h"
#include "cuda/loops.cuh"
#include "cuda/start.cuh"
#include "cuda/support.h"

// Of the largest result: a unit in the last place of a 16-bit type, or the rounding of a long sum.
#if defined(NETC_F64)
static const double tolerance = 1e-12;
#elif defined(NETC_BF16)
static const double tolerance = 0x1p-7;
#elif defined(NETC_F16) || defined(NETC_TF32)
static const double tolerance = 0x1p-9;
#else
static const double tolerance = 3e-5;
#endif

enum { GUARD = 256, REPEATS = 10 }; // elements that follow a result or a workspace

// The linker sends the library's calls here.
static netc_call *intercepted;
extern "C" void __real_netc_cuda_call(netc_run *run, const netc_call *call);
extern "C" void __wrap_netc_cuda_call(netc_run *run, const netc_call *call) {
  if (intercepted)
    *intercepted = *call;
  else
    __real_netc_cuda_call(run, call);
  intercepted = nullptr;
}

// The largest difference, and the largest element of b, as the bits of floats, which order NaN last.
static __global__ void compare(const netc_narrow *a, const netc_narrow *b, int64_t count, unsigned *largest) {
  netc_follow_previous();
  unsigned difference = 0, size = 0;
  for (int64_t at = blockIdx.x * NETC_THREADS + threadIdx.x; at < count; at += gridDim.x * NETC_THREADS) {
    difference = max(difference, __float_as_uint(netc_get(a + at) - netc_get(b + at)) & INT32_MAX);
    size = max(size, __float_as_uint(netc_get(b + at)) & INT32_MAX);
  }
  atomicMax(&largest[0], difference);
  atomicMax(&largest[1], size);
}

static double host_milliseconds() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e3 + now.tv_nsec * 1e-6;
}

namespace {

class Trial {
public:
  // `call` has no tensors yet. The one at `result` has `count` elements.
  Trial(Rig *rig, netc_call call, int result, int64_t count, TrialReport report)
      : rig(rig), run(&rig->run), call(call), result(result), count(count), report(report) {
    for (int at = 0; at < NETC_MAX_TENSORS; at++)
      if (call.operand_elements[at]) {
        this->call.tensors[at] = allocate(call.operand_elements[at]);
        netc_cuda_make_up(run, (netc_narrow *)this->call.tensors[at], call.operand_elements[at]);
      }
    this->call.workspace = rig_allocate(rig, call.workspace_bytes + GUARD * sizeof(netc_narrow));
    right = allocate(count), first = allocate(count), second = allocate(count);
    largest = (unsigned *)allocate(4);
  }

  int wrong_engines() {
    const netc_family *const *last = call.families;
    while (last[1])
      last++;
    netc_engine plain = netc_first_engine(run, aimed_at(right), (*last)->name);
    netc_engine_destroy(&plain);
    if (report)
      describe();
    int wrong = 0;
    for (const netc_family *const *family = call.families; *family; family++)
      if (!report || family != last || call.terms < 1e9)
        wrong += try_family(*family);
    if (report)
      printf("\n");
    if (netc_device_wait(run))
      printf("%s\n", rig->message), wrong++;
    rewind_rig(rig);
    return wrong;
  }

private:
  Rig *rig;
  netc_run *run;
  netc_call call;
  int result;
  int64_t count;
  TrialReport report;
  netc_narrow *right, *first, *second;
  unsigned *largest;

  netc_narrow *allocate(int64_t elements) {
    return (netc_narrow *)rig_allocate(rig, (elements + GUARD) * sizeof(netc_narrow));
  }

  const netc_call *aimed_at(netc_narrow *tensor, int filling = 0xff) {
    cudaMemsetAsync(tensor, filling, count * sizeof *tensor, netc_cuda_stream(run));
    cudaMemsetAsync(call.workspace, filling, call.workspace_bytes, netc_cuda_stream(run));
    call.tensors[result] = tensor;
    return &call;
  }

  double distance(const netc_narrow *a, const netc_narrow *b) {
    float found[2] = {};
    cudaMemsetAsync(largest, 0, sizeof found, netc_cuda_stream(run));
    netc_start(run, compare, {{(unsigned)min(count / 4096 + 1, (int64_t)512), 1, 1}, NETC_THREADS}, a, b,
               count, largest);
    cudaStreamSynchronize(netc_cuda_stream(run));
    netc_cuda_copy(run, found, largest, sizeof found);
    return found[0] ? found[0] / found[1] : 0;
  }

  bool is_guard_whole(const void *guard) {
    char bytes[GUARD * sizeof(netc_narrow)] = {};
    netc_cuda_copy(run, bytes, guard, sizeof bytes);
    return bytes[0] == -1 && memcmp(bytes, bytes + 1, sizeof bytes - 1) == 0;
  }

  void describe() {
    printf("%s", call.operation);
    for (int at = 0; at < call.size_count; at++)
      printf(" %lld", (long long)((const int64_t *)call.problem)[at]);
    printf(":");
  }

  // The engine has made `first`.
  bool is_right(const netc_engine &engine) {
    engine.family->launch(run, aimed_at(second, 0x3c), &engine.recipe, engine.built);
    const double error = distance(first, right), change = distance(first, second);
    const bool has_strayed =
        !is_guard_whole(first + count) || !is_guard_whole((char *)call.workspace + call.workspace_bytes);
    if (error <= tolerance && change == 0 && !has_strayed)
      return true;
    const int64_t *words = engine.recipe.words;
    printf("\nWRONG in %s, ", netc_description.precision);
    describe();
    printf(" %s %lld %lld %lld %lld is off by %.2g, changes by %.2g%s\n", engine.family->name,
           (long long)words[0], (long long)words[1], (long long)words[2], (long long)words[3], error, change,
           has_strayed ? ", and writes past its memory" : "");
    return false;
  }

  int try_family(const netc_family *family) {
    const double start = host_milliseconds();
    netc_recipe recipes[NETC_MAX_RECIPES] = {};
    const int proposed = family->propose(run, &call, recipes);
    const double proposing = host_milliseconds() - start;
    int wrong = 0, best = -1;
    double times[NETC_MAX_RECIPES] = {};
    for (int at = 0; at < proposed; at++) {
      netc_engine engine = {family, recipes[at], nullptr};
      if (!netc_engine_try(run, aimed_at(first), &engine))
        continue;
      wrong += !is_right(engine);
      times[at] = report ? 1e3 * netc_engine_time(run, &call, &engine, REPEATS) : 0;
      best = best < 0 || times[at] < times[best] ? at : best;
      netc_engine_destroy(&engine);
    }
    if (report && best >= 0)
      printf(" | %s %.1f us (%d of %d; %.0f + %.0f ms)", family->name, times[best], best, proposed, proposing,
             host_milliseconds() - start - proposing);
    for (int at = 0; report == TRIAL_ALL_TIMES && at < proposed; at++)
      printf(" %.1f", times[at]);
    return wrong;
  }
};

} // namespace

int try_product(Rig *rig, netc_product product, TrialReport report) {
  product.workspace_bytes += netc_cuda_matmul_workspace(&product, sizeof(netc_narrow));
  netc_call call;
  intercepted = &call;
  netc_matmul(&rig->run, &product, nullptr, nullptr, nullptr, nullptr);
  return Trial(rig, call, 2, product.batches * product.m * product.n, report).wrong_engines();
}

int try_convolution(Rig *rig, netc_convolution conv, netc_conv_tensor result, TrialReport report) {
  const struct {
    decltype(&netc_conv) compute;
    decltype(&netc_cuda_conv_workspace) workspace;
    int64_t count;
  } ways[] = {{netc_conv_grad_data, netc_cuda_conv_grad_data_workspace, netc_conv_x_elements(&conv)},
              {netc_conv_grad_filter, netc_cuda_conv_grad_filter_workspace, netc_conv_w_elements(&conv)},
              {netc_conv, netc_cuda_conv_workspace, netc_conv_y_elements(&conv)}};
  conv.workspace_bytes += ways[result].workspace(&conv, sizeof(netc_narrow));
  netc_call call;
  intercepted = &call;
  ways[result].compute(&rig->run, &conv, nullptr, nullptr, nullptr, nullptr);
  return Trial(rig, call, result, ways[result].count, report).wrong_engines();
}

static netc_strides make_strides(int64_t rows, int64_t columns, bool transposed, int64_t gap) {
  return transposed ? netc_strides{columns * (rows + gap), 1, rows + gap}
                    : netc_strides{rows * (columns + gap), columns + gap, 1};
}

netc_product make_product(int64_t batches, int64_t m, int64_t n, int64_t k, int layout, int64_t gap) {
  return {batches, m, n, k, make_strides(m, k, layout & 1, gap), make_strides(k, n, layout & 2, gap)};
}

netc_convolution make_convolution(int64_t rows, int64_t size, int64_t channels, int64_t filters,
                                  int64_t kernel, int64_t stride, int64_t groups) {
  const int64_t pad = kernel / 2, out = (size + 2 * pad - kernel) / stride + 1;
  return {rows,
          channels,
          filters,
          groups ? groups : 1,
          {1, size, size},
          {1, out, out},
          {1, kernel, kernel},
          {1, stride, stride},
          {0, pad, pad},
          {1, 1, 1},
          !groups};
}
