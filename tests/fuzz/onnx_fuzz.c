// Any bytes are refused, or translated, without a fault.
#include <string.h>

#include "onnx/translate.h"
#include "programs/programs.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  if (memmem(bytes, size, "location", strlen("location"))) // it would read this machine's files
    return 0;
  Arena *arena = arena_create();
  Diagnostics *diagnostics = diagnostics_create(arena);
  Model model;
  if (decode_model(&model, arena, diagnostics, "fuzzed.onnx", (netc_bytes){bytes, size})) {
    Guesses guesses = {.has_rows = size % 2, .batch = 2, .image_size = 8, .other_size = 4};
    FrontOptions options = {.path = "model.net", .text = translate_model(arena, &model, &guesses).text};
    if (options.text)
      build_programs(arena, diagnostics, &options, &(Target){0});
  }
  close_model(&model);
  arena_destroy(arena);
  return 0;
}
