// Eight threads with a model each. Half have weights of their own, which they train; half share one copy.
#include <pthread.h>

#include "reference.h"

enum { THREADS = 8, CALLS = 10000 };

static void *work(void *context) {
  const tiny_options *options = context;
  tiny_model *model = create(*options);
  Weights weights = get_weights(model);
  for (int call = 0; call < CALLS; call++) {
    check_prediction(model, &weights, call);
    if (!options->share && call % 1000 == 0) {
      CHECK(train(model, 0, NULL) == TINY_OK);
      weights = get_weights(model);
    }
  }
  tiny_destroy(model);
  return NULL;
}

int main(void) {
  tiny_model *frozen = create((tiny_options){0});
  CHECK(tiny_freeze(frozen) == TINY_OK);
  pthread_t threads[THREADS];
  tiny_options options[THREADS];
  for (int at = 0; at < THREADS; at++) {
    options[at] = (tiny_options){.seed = (uint64_t)at, .share = at % 2 ? frozen : NULL};
    CHECK(pthread_create(&threads[at], NULL, work, &options[at]) == 0);
  }
  for (int at = 0; at < THREADS; at++)
    CHECK(pthread_join(threads[at], NULL) == 0);
  tiny_destroy(frozen);
}
