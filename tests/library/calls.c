// The calls of an emitted library, but for load and save, on either target.
#include <string.h>

#include "reference.h"

static void refuses_wrong_calls(tiny_model *model) {
  float values[CLASSES + 1] = {0};
  CHECK(tiny_predict(model, 1, NULL, NULL) == TINY_ERROR_ARGUMENT && strstr(tiny_error(model), "'x'"));
  CHECK(tiny_predict(model, -1, &(tiny_inputs){.x = values}, NULL) == TINY_ERROR_ARGUMENT);
  CHECK(tiny_predict(model, 0, NULL, NULL) == TINY_OK);
  CHECK(tiny_predict(NULL, 1, NULL, NULL) == TINY_ERROR_ARGUMENT && *tiny_error(NULL));
  CHECK(tiny_get_weight(model, "bias", values, CLASSES) == TINY_ERROR_ARGUMENT);
  CHECK(strstr(tiny_error(model), "'bias'"));
  CHECK(tiny_set_weight(model, "logits.bias", values, CLASSES + 1) == TINY_ERROR_ARGUMENT);
}

static void sees_new_weights(tiny_model *model) {
  Weights weights = get_weights(model);
  check_prediction(model, &weights, 1);
  weights.hidden_weight[3][2] += 1;
  CHECK(tiny_set_weight(model, "hidden.weight", weights.hidden_weight, HIDDEN * FEATURES) == TINY_OK);
  check_prediction(model, &weights, 2);
}

static void learns(tiny_model *model) {
  float first, last;
  CHECK(train(model, 0, &first) == TINY_OK);
  for (int step = 0; step < 100; step++)
    CHECK(train(model, 0, NULL) == TINY_OK);
  CHECK(train(model, 0, &last) == TINY_OK && last < first / 2);
  const Weights weights = get_weights(model);
  check_prediction(model, &weights, 3);
}

static void survives_a_bad_label(tiny_model *model) {
  const Weights before = get_weights(model);
  float loss;
  CHECK(train(model, CLASSES, &loss) == TINY_ERROR_FAULT && strstr(tiny_error(model), "cross_entropy"));
  CHECK(has_weights(model, &before));
  CHECK(train(model, 0, &loss) == TINY_OK && !has_weights(model, &before));
}

// Destroys the model.
static void shares_weights(tiny_model *model) {
  const Weights weights = get_weights(model);
  tiny_model *other;
  CHECK(tiny_create(&other, &(tiny_options){.share = model}) == TINY_ERROR_ARGUMENT && !other);
  CHECK(tiny_freeze(model) == TINY_OK);
  other = create((tiny_options){.share = model});
  CHECK(train(other, 0, NULL) == TINY_ERROR_ARGUMENT);
  CHECK(tiny_set_weight(model, "logits.bias", weights.logits_bias, CLASSES) == TINY_ERROR_ARGUMENT);
  tiny_destroy(model);
  check_prediction(other, &weights, 4);
  tiny_destroy(other);
}

int main(void) {
  tiny_model *model = create((tiny_options){.seed = 1}), *twin = create((tiny_options){.seed = 1});
  tiny_model *stranger = create((tiny_options){.seed = 2});
  const Weights fresh = get_weights(model);
  CHECK(has_weights(twin, &fresh) && !has_weights(stranger, &fresh));
  refuses_wrong_calls(model);
  sees_new_weights(model);
  learns(model);
  survives_a_bad_label(model);
  shares_weights(model);
  CHECK(has_weights(twin, &fresh));
  tiny_destroy(twin);
  tiny_destroy(stranger);
  tiny_destroy(NULL);
}
