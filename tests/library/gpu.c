// A cuda library with the caller's stream and device pointers. It prints the milliseconds of a predict call.
#include <cuda_runtime_api.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

#include "reference.h"

enum { PLACES = 64, PLACE_BYTES = 256 };

static cudaStream_t stream;
static char *inputs, *outputs; // PLACES places for a batch, on the device

static tiny_inputs input_at(int place) {
  return (tiny_inputs){.x = (const float *)(inputs + place * PLACE_BYTES)};
}

static int predict_at(tiny_model *model, int place) {
  const tiny_inputs in = input_at(place);
  return tiny_predict(model, TINY_BATCH, &in,
                      &(tiny_outputs){.logits = (float *)(outputs + place * PLACE_BYTES)});
}

static void copy(void *to, const void *from, size_t bytes) {
  CHECK(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream) == cudaSuccess);
  CHECK(cudaStreamSynchronize(stream) == cudaSuccess);
}

static void hold_stream(void *is_released) {
  while (!atomic_load((atomic_bool *)is_released))
    continue;
}

// The calls are made while the stream is held, so one that waited would never return.
static void only_enqueues(tiny_model *model) {
  const Weights weights = get_weights(model);
  float x[PLACES][TINY_X_ELEMENTS], logits[TINY_LOGITS_ELEMENTS];
  for (int place = 0; place < PLACES; place++) {
    fill_rows(x[place], TINY_BATCH, place);
    copy(inputs + place * PLACE_BYTES, x[place], sizeof x[place]);
  }
  atomic_bool is_released = false;
  CHECK(cudaLaunchHostFunc(stream, hold_stream, &is_released) == cudaSuccess);
  for (int place = 0; place < PLACES; place++)
    CHECK(predict_at(model, place) == TINY_OK);
  const tiny_inputs in = input_at(0);
  CHECK(tiny_predict(model, 1, &in, &(tiny_outputs){.logits = (float *)outputs}) == TINY_OK); // a short batch
  atomic_store(&is_released, true);
  for (int place = 0; place < PLACES; place++) {
    copy(logits, outputs + place * PLACE_BYTES, sizeof logits);
    CHECK(are_right(&weights, x[place], logits, TINY_BATCH));
  }
}

static void reports_a_fault_later(tiny_model *model) {
  const int32_t labels[TINY_BATCH] = {0, CLASSES};
  const Weights before = get_weights(model);
  copy(outputs, labels, sizeof labels);
  tiny_inputs in = input_at(0);
  in.label = (const int32_t *)outputs;
  CHECK(tiny_train_step(model, &in, NULL) == TINY_OK);
  CHECK(tiny_sync(model) == TINY_ERROR_FAULT && has_weights(model, &before));
}

static size_t free_bytes(void) {
  size_t free, total;
  CHECK(cudaMemGetInfo(&free, &total) == cudaSuccess);
  return free;
}

static void leaks_nothing(void) {
  size_t before = 0;
  for (int cycle = 0; cycle <= 1000; cycle++) {
    tiny_model *model = create((tiny_options){0});
    CHECK(predict_at(model, 0) == TINY_OK);
    tiny_destroy(model);
    before = cycle ? before : free_bytes();
  }
  CHECK(free_bytes() >= before);
}

static double milliseconds(void) {
  struct timespec now;
  timespec_get(&now, TIME_UTC);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

// The best of several rounds, as other programs may be using the machine.
static void time_calls(tiny_model *model, const char *title, int places) {
  enum { ROUNDS = 10, CALLS = 2000 };
  double best = INFINITY;
  for (int round = 0; round < ROUNDS; round++) {
    const double start = milliseconds();
    for (int call = 0; call < CALLS; call++)
      CHECK(predict_at(model, call % places) == TINY_OK);
    CHECK(tiny_sync(model) == TINY_OK);
    best = fmin(best, (milliseconds() - start) / CALLS);
  }
  printf("%s: %.5f ms\n", title, best);
}

int main(void) {
  char message[TINY_MESSAGE_BYTES] = "";
  tiny_model *model;
  CHECK(tiny_create(&model, &(tiny_options){.device = 9999, .message = message}) == TINY_ERROR_DEVICE);
  printf("without a device: %s\n", message);
  if (cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) != cudaSuccess)
    return 0;
  CHECK(cudaMalloc((void **)&inputs, 2 * PLACES * PLACE_BYTES) == cudaSuccess);
  outputs = inputs + PLACES * PLACE_BYTES;
  model = create((tiny_options){.stream = stream});
  only_enqueues(model);
  reports_a_fault_later(model);
  time_calls(model, "same pointers", 1);
  time_calls(model, "two sets in turn", 2);
  time_calls(model, "new pointers", PLACES);
  tiny_destroy(model);
  leaks_nothing();
  CHECK(cudaFree(inputs) == cudaSuccess && cudaStreamDestroy(stream) == cudaSuccess);
}
