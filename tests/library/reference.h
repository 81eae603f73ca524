// What the programs that embed tiny.net share: their data, and the net computed by hand.
#ifndef TESTS_LIBRARY_REFERENCE_H
#define TESTS_LIBRARY_REFERENCE_H

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "tiny.h"

#define CHECK(condition) ((condition) ? (void)0 : give_up(__FILE__, __LINE__, #condition))

enum { FEATURES = TINY_X_PER_ROW, HIDDEN = 8, CLASSES = TINY_LOGITS_PER_ROW };

typedef struct {
  float hidden_weight[HIDDEN][FEATURES], hidden_bias[HIDDEN];
  float logits_weight[CLASSES][HIDDEN], logits_bias[CLASSES];
} Weights;

static inline void give_up(const char *file, int line, const char *condition) {
  fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
  exit(1);
}

static inline tiny_model *create(tiny_options options) {
  char message[TINY_MESSAGE_BYTES];
  tiny_model *model;
  options.message = message;
  if (tiny_create(&model, &options) != TINY_OK)
    give_up(__FILE__, __LINE__, message);
  return model;
}

static inline Weights get_weights(tiny_model *model) {
  Weights weights;
  CHECK(tiny_get_weight(model, "hidden.weight", weights.hidden_weight, HIDDEN * FEATURES) == TINY_OK);
  CHECK(tiny_get_weight(model, "hidden.bias", weights.hidden_bias, HIDDEN) == TINY_OK);
  CHECK(tiny_get_weight(model, "logits.weight", weights.logits_weight, CLASSES * HIDDEN) == TINY_OK);
  CHECK(tiny_get_weight(model, "logits.bias", weights.logits_bias, CLASSES) == TINY_OK);
  return weights;
}

static inline bool has_weights(tiny_model *model, const Weights *weights) {
  const Weights own = get_weights(model);
  bool is_same = true;
  for (size_t at = 0; at < sizeof own; at++)
    is_same = is_same && ((const char *)&own)[at] == ((const char *)weights)[at];
  return is_same;
}

static inline void fill_rows(float *x, int rows, int salt) {
  for (int at = 0; at < rows * FEATURES; at++)
    x[at] = (float)((at * 37 + salt * 11) % 101) / 25 - 2;
}

static inline float dot(const float *a, const float *b, int count, float sum) {
  for (int at = 0; at < count; at++)
    sum += a[at] * b[at];
  return sum;
}

static inline bool are_right(const Weights *weights, const float *x, const float *logits, int rows) {
  bool is_right = true;
  for (int row = 0; row < rows; row++, x += FEATURES, logits += CLASSES) {
    float hidden[HIDDEN];
    for (int at = 0; at < HIDDEN; at++)
      hidden[at] = fmaxf(dot(weights->hidden_weight[at], x, FEATURES, weights->hidden_bias[at]), 0);
    for (int at = 0; at < CLASSES; at++)
      is_right &= fabsf(dot(weights->logits_weight[at], hidden, HIDDEN, weights->logits_bias[at]) -
                        logits[at]) < 1e-5f;
  }
  return is_right;
}

// More rows than a batch, and not a whole number of batches; the row past them must stay as it was.
static inline void check_prediction(tiny_model *model, const Weights *weights, int salt) {
  enum { ROWS = TINY_BATCH + 3 };
  float x[ROWS * FEATURES], logits[(ROWS + 1) * CLASSES] = {[ROWS * CLASSES] = 42};
  fill_rows(x, ROWS, salt);
  CHECK(tiny_predict(model, ROWS, &(tiny_inputs){.x = x}, &(tiny_outputs){.logits = logits}) == TINY_OK);
  CHECK(are_right(weights, x, logits, ROWS) && logits[ROWS * CLASSES] == 42);
}

static inline int train(tiny_model *model, int32_t last_label, float *loss) {
  const int32_t labels[TINY_BATCH] = {0, 1, 2, last_label};
  float x[TINY_X_ELEMENTS];
  fill_rows(x, TINY_BATCH, 0);
  return tiny_train_step(model, &(tiny_inputs){.x = x, .label = labels}, loss);
}

#endif
