// Walks a model's graph, and gives the .net text and the weights.
#ifndef ONNX_TRANSLATE_H
#define ONNX_TRANSLATE_H

#include "onnx/faults.h"
#include "onnx/interface.h"

typedef struct {
  Faults faults; // where there are any, nothing below but the constants is set
  TextList constants;
  const char *text;
  SavedWeights weights;
  LIST(const Tensor *) outputs;
  bool guessed_rows; // whether the net has a `batch` that the model does not call so
} Translation;

Translation translate_model(Arena *arena, Model *model, const Guesses *guesses);

#endif
