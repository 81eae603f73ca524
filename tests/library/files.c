// Trains, and saves to trained.safetensors. With an argument, it instead checks that those weights are baked
// in.
#include <string.h>

#include "reference.h"

int main(int argc, char **argv) {
  tiny_model *model = create((tiny_options){0}), *other = create((tiny_options){.seed = 7});
  const char *path = argc > 1 ? argv[1] : "trained.safetensors";
  if (argc == 1)
    CHECK(train(model, 0, NULL) == TINY_OK && tiny_save(model, path) == TINY_OK);
  const Weights weights = get_weights(model);
  CHECK(tiny_load(other, path) == TINY_OK && has_weights(other, &weights));
  CHECK(tiny_load(other, "absent.safetensors") == TINY_ERROR_FILE && strstr(tiny_error(other), "absent"));
  CHECK(tiny_save(other, "absent/folder") == TINY_ERROR_FILE);
  check_prediction(other, &weights, 0);
  check_prediction(model, &weights, 0);
  tiny_destroy(model);
  tiny_destroy(other);
}
