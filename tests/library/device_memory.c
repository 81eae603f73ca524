// Makes each allocation of a cuda library's `create` fail in turn. It is linked with --wrap and with the
// emulator, whose memory, streams, events and graphs then fail too, and which reports those that leak.
#include <string.h>

#include "reference.h"

static long attempts, failing_attempt = -1;

void *__real_calloc(size_t count, size_t bytes), *__wrap_calloc(size_t count, size_t bytes);
void *__real_realloc(void *memory, size_t bytes), *__wrap_realloc(void *memory, size_t bytes);

void *__wrap_calloc(size_t count, size_t bytes) {
  return attempts++ == failing_attempt ? NULL : __real_calloc(count, bytes);
}

void *__wrap_realloc(void *memory, size_t bytes) {
  return attempts++ == failing_attempt ? NULL : __real_realloc(memory, bytes);
}

int main(void) {
  tiny_model *model = create((tiny_options){0});
  const long count = attempts;
  const Weights weights = get_weights(model);
  const long before = attempts;
  check_prediction(model, &weights, 0);
  CHECK(train(model, 0, NULL) == TINY_OK && attempts == before);
  tiny_destroy(model);

  for (failing_attempt = 0; failing_attempt < count; failing_attempt++) {
    char message[TINY_MESSAGE_BYTES];
    attempts = 0;
    CHECK(tiny_create(&model, &(tiny_options){.message = message}) == TINY_ERROR_MEMORY);
    CHECK(!model && (strstr(message, "memory") || strstr(message, "MiB")));
  }
}
