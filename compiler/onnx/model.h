// Reads an ONNX file, and the tensors that are stored in it or beside it.
#ifndef ONNX_MODEL_H
#define ONNX_MODEL_H

#include "io/array.h"
#include "io/file.h"
#include "onnx/onnx.pb-c.h"
#include "support/diagnostics.h"
#include "support/map.h"

typedef Onnx__TensorProto__DataType DataType;
#define DATA(name) ONNX__TENSOR_PROTO__DATA_TYPE__##name

typedef struct {
  Arena *arena;
  const char *path;
  const Onnx__GraphProto *graph;
  int64_t opset;
  Map files_by_path;
  LIST(netc_file *) files; // of external data
} Model;

// These return false after reporting why not. Closing is safe either way.
bool open_model(Model *model, Arena *arena, Diagnostics *diagnostics, const char *path);
bool decode_model(Model *model, Arena *arena, Diagnostics *diagnostics, const char *path, netc_bytes content);
void close_model(Model *model);

bool is_default_domain(const char *domain);

// The name of an element type, and whether netc has a type that holds its values.
const char *data_type_name(int32_t type);
bool is_supported_type(int32_t type);
bool is_float_type(DataType type);

// Returns NULL, or what is wrong with the tensor. The array lasts until the model is closed.
const char *read_stored(Model *model, const Onnx__TensorProto *tensor, netc_array *array);

#endif
