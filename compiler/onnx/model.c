#include "onnx/model.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "driver/files.h"

enum { NEWEST_OPSET = 21, MAX_DECODER_STACK = 1 << 20, MAX_GROWTH = 64 << 20 };

typedef struct {
  Arena *arena;
  uintptr_t stack;
  size_t allowance;
} Decoder;

// protobuf-c allocates at each level of its recursion, so here a file that nests without end can be stopped.
static void *allocate_for_decoder(void *context, size_t bytes) {
  Decoder *decoder = context;
  if (decoder->stack - (uintptr_t)__builtin_frame_address(0) > MAX_DECODER_STACK ||
      bytes > decoder->allowance)
    return NULL;
  decoder->allowance -= bytes;
  return arena_allocate(decoder->arena, bytes);
}

static void keep_in_arena(void *context, void *memory) {
  (void)context;
  (void)memory;
}

static const Onnx__ModelProto *decode(Arena *arena, netc_bytes content) {
  Decoder decoder = {arena, (uintptr_t)__builtin_frame_address(0), MAX_GROWTH + 16 * content.size};
  ProtobufCAllocator allocator = {allocate_for_decoder, keep_in_arena, &decoder};
  return onnx__model_proto__unpack(&allocator, content.size, content.bytes);
}

bool is_default_domain(const char *domain) {
  return !domain || !*domain || strcmp(domain, "ai.onnx") == 0;
}

bool decode_model(Model *model, Arena *arena, Diagnostics *diagnostics, const char *path,
                  netc_bytes content) {
  *model = (Model){.arena = arena, .path = path};
  const Onnx__ModelProto *proto = content.size <= INT32_MAX ? decode(arena, content) : NULL;
  if (!proto || !proto->graph || proto->n_opset_import == 0)
    return REFUSE(diagnostics, "%s is not an ONNX model, or is truncated or corrupt", path);
  model->graph = proto->graph;
  for (size_t at = 0; at < proto->n_opset_import; at++)
    if (is_default_domain(proto->opset_import[at]->domain))
      model->opset = proto->opset_import[at]->version;
  return model->opset <= NEWEST_OPSET ||
         REFUSE(diagnostics,
                "%s uses opset %" PRId64 ", and the newest that is supported is %d: export it for that", path,
                model->opset, NEWEST_OPSET);
}

bool open_model(Model *model, Arena *arena, Diagnostics *diagnostics, const char *path) {
  *model = (Model){0};
  netc_file file;
  netc_problem problem;
  if (!netc_open_file(&file, path, &problem))
    return REFUSE(diagnostics, "%s", problem.text);
  bool is_decoded = decode_model(model, arena, diagnostics, path, file.content);
  netc_close_file(&file);
  return is_decoded;
}

void close_model(Model *model) {
  EACH (file, model->files)
    netc_close_file(file);
}

static const struct {
  const char *name;
  netc_element element; // of width 0 where the type is not supported
} data_types[] = {
    [DATA(UNDEFINED)] = {"undefined", {0}},
    [DATA(FLOAT)] = {"float", {NETC_IEEE, .width = 4}},
    [DATA(UINT8)] = {"uint8", {NETC_UNSIGNED, .width = 1}},
    [DATA(INT8)] = {"int8", {NETC_SIGNED, .width = 1}},
    [DATA(UINT16)] = {"uint16", {NETC_UNSIGNED, .width = 2}},
    [DATA(INT16)] = {"int16", {NETC_SIGNED, .width = 2}},
    [DATA(INT32)] = {"int32", {NETC_SIGNED, .width = 4}},
    [DATA(INT64)] = {"int64", {NETC_SIGNED, .width = 8}},
    [DATA(STRING)] = {"string", {0}},
    [DATA(BOOL)] = {"bool", {NETC_UNSIGNED, .width = 1}},
    [DATA(FLOAT16)] = {"float16", {NETC_IEEE, .width = 2}},
    [DATA(DOUBLE)] = {"double", {NETC_IEEE, .width = 8}},
    [DATA(UINT32)] = {"uint32", {NETC_UNSIGNED, .width = 4}},
    [DATA(UINT64)] = {"uint64", {NETC_UNSIGNED, .width = 8}},
    [DATA(COMPLEX64)] = {"complex64", {0}},
    [DATA(COMPLEX128)] = {"complex128", {0}},
    [DATA(BFLOAT16)] = {"bfloat16", {0}},
};

const char *data_type_name(int32_t type) {
  return type >= 0 && type < COUNT_OF(data_types) ? data_types[type].name : "an 8-bit float or 4-bit type";
}

bool is_supported_type(int32_t type) {
  return type >= 0 && type < COUNT_OF(data_types) && data_types[type].element.width > 0;
}

bool is_float_type(DataType type) {
  return data_types[type].element.encoding == NETC_IEEE;
}

static const char *external_entry(const Onnx__TensorProto *tensor, const char *key) {
  for (size_t at = 0; at < tensor->n_external_data; at++)
    if (tensor->external_data[at]->key && strcmp(tensor->external_data[at]->key, key) == 0)
      return tensor->external_data[at]->value;
  return NULL;
}

// Links are followed before the place is judged, so neither they nor `..` lead out of the model's folder.
static const char *open_external(Model *model, const char *location, netc_bytes *content) {
  Arena *arena = model->arena;
  const char *folder = absolute_path(arena, folder_of(arena, model->path));
  const char *path =
      folder && *location != '/' ? absolute_path(arena, join_path(arena, folder, location)) : "";
  if (!path)
    return arena_printf(arena, "its data is in '%s', which cannot be read: %s", location, strerror(errno));
  if (!*path || !starts_with(path, arena_printf(arena, "%s%s", folder, ends_with(folder, "/") ? "" : "/")))
    return arena_printf(arena, "its data is in '%s', which is outside the model's folder", location);
  void **slot = map_text_slot(arena, &model->files_by_path, path);
  if (!*slot) {
    netc_file *file = NEW(arena, netc_file);
    netc_problem problem;
    if (!netc_open_file(file, path, &problem))
      return arena_printf(arena, "%s", problem.text);
    PUSH(arena, model->files, file);
    *slot = file;
  }
  *content = ((const netc_file *)*slot)->content;
  return NULL;
}

// Leaves *count alone where there is no text.
static bool read_count(const char *text, size_t *count) {
  if (text)
    *count = strtoull(text, NULL, 10);
  return !text || (*text && !text[strspn(text, "0123456789")]);
}

// `content` comes with the size that the tensor needs.
static const char *read_external(Model *model, const Onnx__TensorProto *tensor, netc_bytes *content) {
  const char *location = external_entry(tensor, "location");
  size_t offset = 0;
  if (!location || !read_count(external_entry(tensor, "offset"), &offset) ||
      !read_count(external_entry(tensor, "length"), &content->size))
    return "the place of its external data is missing or corrupt";
  netc_bytes file = {0};
  const char *problem = open_external(model, location, &file);
  if (problem)
    return problem;
  if (offset > file.size || content->size > file.size - offset)
    return arena_printf(model->arena, "its data runs past the end of '%s', which may be truncated", location);
  content->bytes = file.bytes + offset;
  return NULL;
}

// The types under 32 bits keep each element's bits in an int32.
static netc_bytes narrow_words(Arena *arena, const Onnx__TensorProto *tensor, size_t width) {
  unsigned char *bytes = arena_allocate(arena, tensor->n_int32_data * width);
  for (size_t at = 0; at < tensor->n_int32_data * width; at++)
    bytes[at] = (unsigned char)((uint32_t)tensor->int32_data[at / width] >> (8 * (at % width)));
  return (netc_bytes){bytes, tensor->n_int32_data * width};
}

#define FIELD_BYTES(tensor, field)                                                                           \
  ((netc_bytes){(const unsigned char *)(tensor)->field, (tensor)->n_##field * sizeof *(tensor)->field})

static netc_bytes typed_field(Arena *arena, const Onnx__TensorProto *tensor, netc_element *element) {
  switch (tensor->data_type) {
  case DATA(FLOAT): return FIELD_BYTES(tensor, float_data);
  case DATA(DOUBLE): return FIELD_BYTES(tensor, double_data);
  case DATA(INT64): return FIELD_BYTES(tensor, int64_data);
  case DATA(UINT32):
  case DATA(UINT64): element->width = sizeof(uint64_t); return FIELD_BYTES(tensor, uint64_data);
  default: return narrow_words(arena, tensor, (size_t)element->width);
  }
}

const char *read_stored(Model *model, const Onnx__TensorProto *tensor, netc_array *array) {
  if (!is_supported_type(tensor->data_type))
    return arena_printf(model->arena, "its type, %s, is not supported", data_type_name(tensor->data_type));
  if (tensor->segment)
    return "tensors in segments are not supported";
  if (tensor->n_dims > NETC_MAX_RANK)
    return arena_printf(model->arena, "it has over %d axes", NETC_MAX_RANK);
  *array = (netc_array){.element = data_types[tensor->data_type].element, .rank = (int)tensor->n_dims};
  bool fits = true;
  for (int axis = 0; axis < array->rank; axis++) {
    array->shape[axis] = tensor->dims[axis];
    fits &= tensor->dims[axis] >= 0 && tensor->dims[axis] <= INT32_MAX;
  }
  int64_t count = netc_count(array->rank, array->shape);
  if (!fits || count < 0 || count > INT32_MAX)
    return "its shape is corrupt, or too large";
  netc_bytes content = {NULL, (size_t)count * (size_t)array->element.width};
  const char *problem = NULL;
  if (tensor->data_location == ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL)
    problem = read_external(model, tensor, &content);
  else if (tensor->has_raw_data)
    content = (netc_bytes){tensor->raw_data.data, tensor->raw_data.len};
  else
    content = typed_field(model->arena, tensor, &array->element);
  array->bytes = content.bytes ? content.bytes : (const unsigned char *)"";
  if (!problem && content.size != (size_t)count * (size_t)array->element.width)
    problem = "its data does not fit its shape, so the file is corrupt";
  return problem;
}
