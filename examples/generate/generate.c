// Continues a text with a trained character LSTM: generate WEIGHTS.safetensors PROMPT [CHARACTERS]
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "writer.h"

// All that the net remembers of the text so far, and what it expects next.
typedef struct {
  float h[WRITER_H_ELEMENTS], c[WRITER_C_ELEMENTS], chances[WRITER_CHANCES_ELEMENTS];
} Stream;

// The new state lands on the old one.
static int feed(writer_model *model, Stream *stream, uint8_t character) {
  const writer_inputs inputs = {.character = &character, .h = stream->h, .c = stream->c};
  const writer_outputs outputs = {.chances = stream->chances, .next_h = stream->h, .next_c = stream->c};
  putchar(character);
  return writer_predict(model, 1, &inputs, &outputs);
}

static uint8_t draw(const Stream *stream, unsigned short random_state[3]) {
  double left = erand48(random_state);
  int character = 0;
  while (character < WRITER_CHANCES_ELEMENTS - 1 && (left -= stream->chances[character]) > 0)
    character++;
  return (uint8_t)character;
}

static int generate(writer_model *model, const char *weights, const char *prompt, long count) {
  Stream stream = {0};
  unsigned short random_state[3] = {0, (unsigned short)clock(), (unsigned short)time(NULL)};
  int status = writer_load(model, weights);
  for (; status == WRITER_OK && *prompt; prompt++)
    status = feed(model, &stream, (uint8_t)*prompt);
  for (; status == WRITER_OK && count > 0; count--)
    status = feed(model, &stream, draw(&stream, random_state));
  putchar('\n');
  return status;
}

int main(int argc, char **argv) {
  if (argc < 3 || argc > 4 || !*argv[2]) {
    fprintf(stderr, "usage: generate WEIGHTS.safetensors PROMPT [CHARACTERS]\n");
    return 2;
  }
  writer_model *model;
  int status = writer_create(&model, NULL);
  if (status == WRITER_OK)
    status = generate(model, argv[1], argv[2], argc > 3 ? strtol(argv[3], NULL, 10) : 500);
  if (status != WRITER_OK)
    fprintf(stderr, "%s\n", writer_error(model));
  writer_destroy(model);
  return status != WRITER_OK;
}
