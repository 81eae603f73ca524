// Names the garment in each 28x28 PGM picture: classify shoe.pgm ...
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "fashion.h"

static const char *const garments[FASHION_LOGITS_PER_ROW] = {
    "T-shirt", "trousers", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "ankle boot"};

// The next number of a PGM header, which may follow comments.
static long read_number(FILE *file) {
  char word[8];
  while (fscanf(file, " %1[#]", word) == 1)
    while (!feof(file) && !ferror(file) && getc(file) != '\n')
      continue;
  return fscanf(file, "%7[0-9]", word) == 1 ? strtol(word, NULL, 10) : -1;
}

static bool read_picture(const char *path, uint8_t pixels[FASHION_IMAGE_PER_ROW]) {
  FILE *file = fopen(path, "rb");
  if (!file)
    return false;
  bool is_read = getc(file) == 'P';
  const long header[] = {5, FASHION_IMAGE_DIM3, FASHION_IMAGE_DIM2, 255}; // kind, width, height, white
  for (int at = 0; at < 4; at++)
    is_read = is_read && read_number(file) == header[at];
  is_read = is_read && getc(file) != EOF && fread(pixels, FASHION_IMAGE_PER_ROW, 1, file) == 1;
  fclose(file);
  return is_read;
}

static bool classify(fashion_model *model, const char *path) {
  uint8_t pixels[FASHION_IMAGE_PER_ROW];
  float logits[FASHION_LOGITS_PER_ROW];
  if (!read_picture(path, pixels)) {
    fprintf(stderr, "cannot read %s as a binary PGM picture of 28x28 bytes\n", path);
    return false;
  }
  const fashion_inputs inputs = {.image = pixels};
  const fashion_outputs outputs = {.logits = logits};
  if (fashion_predict(model, 1, &inputs, &outputs) != FASHION_OK) {
    fprintf(stderr, "%s\n", fashion_error(model));
    return false;
  }
  int best = 0;
  for (int garment = 1; garment < FASHION_LOGITS_PER_ROW; garment++)
    best = logits[garment] > logits[best] ? garment : best;
  printf("%s: %s\n", path, garments[best]);
  return true;
}

int main(int argc, char **argv) {
  if (argc < 2) {
    fprintf(stderr, "usage: classify PICTURE.pgm...\n");
    return 2;
  }
  char message[FASHION_MESSAGE_BYTES];
  const fashion_options options = {.threads = 1, .message = message}; // one picture is too little to share
  fashion_model *model;
  if (fashion_create(&model, &options) != FASHION_OK) {
    fprintf(stderr, "%s\n", message);
    return 1;
  }
  bool is_well = true;
  for (int at = 1; at < argc; at++)
    is_well = classify(model, argv[at]) && is_well;
  fashion_destroy(model);
  return !is_well;
}
