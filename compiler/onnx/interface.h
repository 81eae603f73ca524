// A model's inputs, and the constants that stand for their symbolic sizes.
#ifndef ONNX_INTERFACE_H
#define ONNX_INTERFACE_H

#include "driver/files.h"
#include "onnx/tensor.h"

// What an import has to guess, as the model does not say.
typedef struct {
  bool has_rows;      // whether the first input's first axis is taken for the batch, whatever it is called
  int64_t batch;      // the default of a symbolic batch
  int64_t image_size; // of a symbolic height or width
  int64_t other_size;
  TextList defines; // each "name=value"; they come before the guesses
} Guesses;

typedef struct {
  Importer *in;
  const Guesses *guesses;
  const Onnx__TensorShapeProto__Dimension *rows; // the size that is `batch`, or NULL
  bool guessed_rows;                             // whether the model has another name for it
  Map constants;                                 // by the model's names for them
  Map names;                                     // those that the constants have in the net
} Interface;

// `inputs` are the graph's that are not initializers.
Interface start_interface(Importer *in, const Guesses *guesses, Onnx__ValueInfoProto *const *inputs,
                          int count);

Tensor *declare_input(Interface *interface, const Onnx__ValueInfoProto *input, const char *name);

// Refuses a definition that names no constant.
void check_defines(Interface *interface);

#endif
