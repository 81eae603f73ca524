// Saves the weights of the file in its argument, or else the baked ones, to again.safetensors.
#include "reference.h"

int main(int argc, char **argv) {
  tiny_model *model = create((tiny_options){0});
  CHECK(argc == 1 || tiny_load(model, argv[1]) == TINY_OK);
  CHECK(train(model, 0, NULL) == TINY_OK && tiny_save(model, "again.safetensors") == TINY_OK);
  tiny_destroy(model);
}
