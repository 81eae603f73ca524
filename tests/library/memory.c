// Counts the library's allocations on the host, and makes each fail in turn. It is linked with --wrap.
#include <string.h>

#include "reference.h"

static long attempts, alive, failing_attempt = -1;

void *__real_malloc(size_t bytes), *__wrap_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t bytes), *__wrap_calloc(size_t count, size_t bytes);
void *__real_realloc(void *memory, size_t bytes), *__wrap_realloc(void *memory, size_t bytes);
void *__real_aligned_alloc(size_t alignment, size_t bytes),
    *__wrap_aligned_alloc(size_t alignment, size_t bytes);
void __real_free(void *memory), __wrap_free(void *memory);

static bool grants(bool is_new) {
  const bool is_granted = attempts++ != failing_attempt;
  alive += is_granted && is_new;
  return is_granted;
}

void *__wrap_malloc(size_t bytes) {
  return grants(true) ? __real_malloc(bytes) : NULL;
}

void *__wrap_calloc(size_t count, size_t bytes) {
  return grants(true) ? __real_calloc(count, bytes) : NULL;
}

void *__wrap_realloc(void *memory, size_t bytes) {
  return grants(!memory) ? __real_realloc(memory, bytes) : NULL;
}

void *__wrap_aligned_alloc(size_t alignment, size_t bytes) {
  return grants(true) ? __real_aligned_alloc(alignment, bytes) : NULL;
}

void __wrap_free(void *memory) {
  alive -= memory != NULL;
  __real_free(memory);
}

static void each_allocation_can_fail(void) {
  tiny_destroy(create((tiny_options){0}));
  const long count = attempts;
  CHECK(count > 0);
  for (failing_attempt = 0; failing_attempt < count; failing_attempt++) {
    char message[TINY_MESSAGE_BYTES];
    tiny_model *model;
    attempts = 0;
    CHECK(tiny_create(&model, &(tiny_options){.message = message}) == TINY_ERROR_MEMORY);
    CHECK(!model && strstr(message, "memory") && alive == 0);
  }
  failing_attempt = -1;
}

static void use_without_allocating(tiny_options options) {
  tiny_model *model = create(options);
  const Weights weights = get_weights(model);
  const long before = attempts;
  check_prediction(model, &weights, 0);
  CHECK(train(model, 0, NULL) == TINY_OK && attempts == before);
  tiny_destroy(model);
  CHECK(alive == 0);
}

int main(void) {
  each_allocation_can_fail();
  for (int cycle = 0; cycle < 1000; cycle++)
    use_without_allocating((tiny_options){0});

  static char arena[1 + TINY_ARENA_BYTES];
  memset(arena, 0xff, sizeof arena);
  use_without_allocating((tiny_options){.arena = arena + 1, .arena_bytes = TINY_ARENA_BYTES});
  tiny_model *model;
  CHECK(tiny_create(&model, &(tiny_options){.arena = arena, .arena_bytes = 100}) == TINY_ERROR_MEMORY);
}
