// A libFuzzer target for .net text: the front end, and for a net that it accepts, every later stage.
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/order.h"
#include "driver/stages.h"
#include "emit/sources.h"
#include "programs/programs.h"

// Larger nets add time and no new paths.
enum { MOST_PLANNED_NODES = 2000 };

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t most, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t most);

typedef struct {
  size_t start, length;
} Word;

static bool is_in_word(uint8_t byte) {
  return isalnum(byte) || byte == '_';
}

static Word word_at(const uint8_t *bytes, size_t size, size_t place) {
  Word word = {place, 0};
  while (word.start && is_in_word(bytes[word.start - 1]))
    word.start--;
  while (word.start + word.length < size && is_in_word(bytes[word.start + word.length]))
    word.length++;
  return word;
}

// Changed bytes seldom get past the parser, so most mutations change a whole name or number.
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t most, unsigned seed) {
  static const char *const numbers[] = {"0",     "1",    "2",    "3",     "7",          "64",
                                        "-1",    "0.5",  "inf",  "65536", "2147483647", "9223372036854775807",
                                        "batch", "none", "true", "[]",    "[1]"};
  const uint64_t choice = netc_scramble(seed), other = netc_scramble(choice);
  if (!size || choice % 4 == 0)
    return LLVMFuzzerMutate(bytes, size, most);
  const Word old = word_at(bytes, size, choice / 4 % size), copied = word_at(bytes, size, other % size);
  const bool is_number = old.length && isdigit(bytes[old.start]);
  const char *text = is_number ? numbers[other % COUNT_OF(numbers)] : (const char *)bytes + copied.start;
  const size_t length = is_number ? strlen(text) : copied.length;
  char replacement[32];
  if (!old.length || !length || length >= sizeof replacement || size - old.length + length > most)
    return size;
  snprintf(replacement, sizeof replacement, "%.*s", (int)length, text);
  memmove(bytes + old.start + length, bytes + old.start + old.length, size - old.start - old.length);
  memcpy(bytes + old.start, replacement, length);
  return size - old.length + length;
}

static bool is_small(const Net *net) {
  for (const Program *program = net->programs; program < net->programs + NETC_PROGRAM_COUNT; program++)
    if (program->graph && program->graph->nodes.count > MOST_PLANNED_NODES)
      return false;
  return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  const Target targets[] = {
      {.device = DEVICE_CPU, .precision = PRECISION_F32, .arch = "x86-64-v3"},
      {.device = DEVICE_CUDA, .precision = PRECISION_F16, .arch = "sm_90a", .compute_capability = 90}};
  if (memmem(bytes, size, "import", strlen("import"))) // it would read any file of the machine
    return 0;
  Arena *arena = arena_create();
  Diagnostics *diagnostics = diagnostics_create(arena);
  const Target *target = &targets[size % COUNT_OF(targets)];
  const FrontOptions options = {.path = "fuzz.net",
                                .text = arena_printf(arena, "%.*s", (int)size, (const char *)bytes),
                                .with_training = true};
  Net *net = build_programs(arena, diagnostics, &options, target);
  if (!net && !diagnostics->error_count)
    abort(); // a refusal needs a reason
  if (net && is_small(net))
    emit_programs(optimize_and_plan(net, target), "netc");
  arena_destroy(arena);
  return 0;
}
