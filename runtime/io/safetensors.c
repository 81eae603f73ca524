#include "safetensors.h"

#include <stdlib.h>
#include <string.h>

enum { LENGTH_BYTES = 8, MOST_HEADER_BYTES = 16 << 20 };

static const char metadata_key[] = "__metadata__";

static const struct {
  const char *name;
  netc_encoding encoding;
  int width;
} dtypes[] = {
    {"F64", NETC_IEEE, 8},     {"F32", NETC_IEEE, 4},     {"F16", NETC_IEEE, 2},
    {"BF16", NETC_BFLOAT, 2},  {"F8_E4M3", NETC_E4M3, 1}, {"F8_E5M2", NETC_E5M2, 1},
    {"I64", NETC_SIGNED, 8},   {"I32", NETC_SIGNED, 4},   {"I16", NETC_SIGNED, 2},
    {"I8", NETC_SIGNED, 1},    {"U64", NETC_UNSIGNED, 8}, {"U32", NETC_UNSIGNED, 4},
    {"U16", NETC_UNSIGNED, 2}, {"U8", NETC_UNSIGNED, 1},  {"BOOL", NETC_UNSIGNED, 1},
};

// One tensor's member of the header.
typedef struct {
  const char *dtype;
  json_t *shape;
  json_int_t begin, end;
} Entry;

static bool unpack_entry(json_t *member, Entry *entry) {
  return json_unpack(member, "{s:s, s:o, s:[II!]}", "dtype", &entry->dtype, "shape", &entry->shape,
                     "data_offsets", &entry->begin, &entry->end) == 0 &&
         json_is_array(entry->shape) && entry->begin >= 0 && entry->begin <= entry->end;
}

static int compare_places(const void *first, const void *second) {
  const Entry *a = first, *b = second;
  if (a->begin != b->begin)
    return a->begin < b->begin ? -1 : 1;
  return (a->end > b->end) - (a->end < b->end);
}

// The format has the tensors fill the data exactly, which exposes most damage. Returns what is wrong.
static const char *check_places(const netc_safetensors *file, Entry *entries) {
  size_t count = 0, filled = 0;
  for (void *at = json_object_iter(file->tensors); at; at = json_object_iter_next(file->tensors, at))
    if (!unpack_entry(json_object_iter_value(at), &entries[count++]))
      return "its header describes a tensor wrongly";
  qsort(entries, count, sizeof *entries, compare_places);
  for (size_t at = 0; at < count; at++) {
    if ((size_t)entries[at].begin != filled)
      return "its tensors overlap or leave gaps";
    filled = (size_t)entries[at].end;
  }
  if (filled == file->data.size)
    return NULL;
  return filled > file->data.size ? "it is cut short" : "it goes on after its last tensor";
}

static bool parse_header(netc_safetensors *file, netc_bytes content, netc_problem *problem) {
  uint64_t length;
  if (content.size <= LENGTH_BYTES || content.bytes[LENGTH_BYTES] != '{')
    return NETC_REFUSE(problem, "%s is not a safetensors file", file->path);
  memcpy(&length, content.bytes, sizeof length);
  if (length > content.size - LENGTH_BYTES)
    return NETC_REFUSE(problem, "%s is damaged: it is cut short within its header", file->path);
  if (length > MOST_HEADER_BYTES)
    return NETC_REFUSE(problem, "%s: its header is past the limit of %d MiB", file->path,
                       MOST_HEADER_BYTES >> 20);
  json_error_t error;
  file->tensors =
      json_loadb((const char *)content.bytes + LENGTH_BYTES, length, JSON_REJECT_DUPLICATES, &error);
  file->data = (netc_bytes){content.bytes + LENGTH_BYTES + length, content.size - LENGTH_BYTES - length};
  return file->tensors || NETC_REFUSE(problem, "%s is damaged: in its header, %s", file->path, error.text);
}

bool netc_parse_safetensors(netc_safetensors *file, const char *path, netc_bytes content,
                            netc_problem *problem) {
  *file = (netc_safetensors){.path = path};
  if (!parse_header(file, content, problem))
    return false;
  json_t *metadata = json_object_get(file->tensors, metadata_key);
  file->metadata = json_is_object(metadata) ? json_incref(metadata) : json_object();
  json_object_del(file->tensors, metadata_key);
  Entry *entries = calloc(json_object_size(file->tensors) + 1, sizeof *entries);
  if (!entries)
    return NETC_REFUSE(problem, "out of memory reading %s", path);
  const char *damage = check_places(file, entries);
  free(entries);
  return !damage || NETC_REFUSE(problem, "%s is damaged: %s", path, damage);
}

bool netc_open_safetensors(netc_safetensors *file, const char *path, netc_problem *problem) {
  netc_file mapped;
  *file = (netc_safetensors){0};
  bool parsed =
      netc_open_file(&mapped, path, problem) && netc_parse_safetensors(file, path, mapped.content, problem);
  file->file = mapped;
  return parsed;
}

void netc_close_safetensors(netc_safetensors *file) {
  json_decref(file->tensors);
  json_decref(file->metadata);
  netc_close_file(&file->file);
  *file = (netc_safetensors){0};
}

static const char format_key[] = "netc.format", format_version[] = "1";

json_t *netc_new_metadata(void) {
  return json_pack("{s:s}", format_key, format_version);
}

bool netc_check_format(const netc_safetensors *file, netc_problem *problem) {
  const char *version = json_string_value(json_object_get(file->metadata, format_key));
  return !version || strcmp(version, format_version) == 0 ||
         NETC_REFUSE(problem, "%s is in format %.20s, from a later netc; this one reads format %s",
                     file->path, version, format_version);
}

bool netc_has_array(const netc_safetensors *file, const char *name) {
  return json_object_get(file->tensors, name) != NULL;
}

bool netc_find_array(const netc_safetensors *file, const char *name, netc_array *array,
                     netc_problem *problem) {
  Entry entry;
  if (!unpack_entry(json_object_get(file->tensors, name), &entry))
    return NETC_REFUSE(problem, "%s has no tensor '%s'", file->path, name);
  if (json_array_size(entry.shape) > NETC_MAX_RANK)
    return NETC_REFUSE(problem, "%s: '%s' has more than %d axes", file->path, name, NETC_MAX_RANK);
  *array = (netc_array){.rank = (int)json_array_size(entry.shape), .bytes = file->data.bytes + entry.begin};
  for (size_t at = 0; at < sizeof dtypes / sizeof *dtypes; at++)
    if (strcmp(entry.dtype, dtypes[at].name) == 0)
      array->element = (netc_element){.encoding = dtypes[at].encoding, .width = dtypes[at].width};
  if (!array->element.width)
    return NETC_REFUSE(problem, "%s: '%s' has the unsupported type %s", file->path, name, entry.dtype);
  for (int axis = 0; axis < array->rank; axis++) {
    json_t *size = json_array_get(entry.shape, (size_t)axis);
    array->shape[axis] = json_is_integer(size) ? json_integer_value(size) : -1;
  }
  if (netc_count(array->rank, array->shape) * array->element.width != entry.end - entry.begin)
    return NETC_REFUSE(problem, "%s is damaged: the shape of '%s' does not match its size", file->path, name);
  return true;
}

bool netc_read_weight(const netc_safetensors *file, const netc_tensor *weight, void *elements,
                      netc_problem *problem) {
  netc_array array;
  if (!netc_has_array(file, weight->name))
    return NETC_REFUSE(problem, "%s lacks the weight '%s'", file->path, weight->name);
  if (!netc_find_array(file, weight->name, &array, problem))
    return false;
  if (array.rank != weight->rank ||
      memcmp(array.shape, weight->shape, (size_t)array.rank * sizeof *array.shape) != 0)
    return NETC_REFUSE(problem, "%s: the weight '%s' is %s, but the net's is %s", file->path, weight->name,
                       netc_format_shape(array.rank, array.shape).text,
                       netc_format_shape(weight->rank, weight->shape).text);
  if (!netc_is_float(array.element) && netc_is_float(netc_element_of(weight->type)))
    return NETC_REFUSE(problem, "%s: the weight '%s' holds integers, not floats", file->path, weight->name);
  int64_t count = netc_count(array.rank, array.shape);
  return !elements || netc_convert(&array, 0, count, weight->type, elements, problem) == count ||
         NETC_REFUSE(problem, "%s: in the weight '%s', %s", file->path, weight->name, problem->text);
}

static json_t *describe_tensor(const netc_tensor *tensor, size_t offset) {
  static const char *const names[] = {
      [NETC_TYPE_F32] = "F32", [NETC_TYPE_F64] = "F64", [NETC_TYPE_I32] = "I32", [NETC_TYPE_U8] = "U8"};
  json_t *shape = json_array();
  for (int axis = 0; axis < tensor->rank; axis++)
    if (json_array_append_new(shape, json_integer(tensor->shape[axis])) != 0) {
      json_decref(shape);
      return NULL;
    }
  return json_pack("{s:s, s:o, s:[II]}", "dtype", names[tensor->type], "shape", shape, "data_offsets",
                   (json_int_t)offset, (json_int_t)offset + (json_int_t)netc_tensor_bytes(tensor));
}

// The widest types come first, so that every tensor is aligned. Returns NULL when out of memory.
static json_t *build_header(const netc_tensor *tensors, int count, json_t *metadata, size_t *offsets) {
  json_t *header = json_object();
  bool whole = !json_object_size(metadata) || json_object_set(header, metadata_key, metadata) == 0;
  size_t offset = 0;
  for (int width = 8; width > 0; width /= 2)
    for (int at = 0; at < count; at++)
      if (netc_element_of(tensors[at].type).width == width) {
        whole &= json_object_set_new(header, tensors[at].name, describe_tensor(&tensors[at], offset)) == 0;
        offsets[at] = offset;
        offset += netc_tensor_bytes(&tensors[at]);
      }
  if (whole)
    return header;
  json_decref(header);
  return NULL;
}

bool netc_write_header(netc_draft *draft, const netc_tensor *tensors, int count, json_t *metadata,
                       size_t *offsets, netc_problem *problem) {
  json_t *header = build_header(tensors, count, metadata, offsets);
  char *text = json_dumps(header, JSON_COMPACT);
  json_decref(header);
  if (!text)
    return NETC_REFUSE(problem, "out of memory writing %s", draft->path);
  uint64_t length = strlen(text), padded = (length + 7) / 8 * 8;
  for (int at = 0; at < count; at++)
    offsets[at] += LENGTH_BYTES + padded;
  bool written = netc_write_draft(draft, 0, &padded, LENGTH_BYTES, problem) &&
                 netc_write_draft(draft, LENGTH_BYTES, text, length, problem) &&
                 netc_write_draft(draft, LENGTH_BYTES + length, "       ", padded - length, problem);
  free(text);
  return written;
}

bool netc_write_safetensors(const char *path, const netc_tensor *tensors, int count, json_t *metadata,
                            netc_supplier *supply, void *context, netc_problem *problem) {
  netc_draft draft;
  if (!netc_begin_draft(&draft, path, problem))
    return false;
  size_t *offsets = calloc((size_t)count + 1, sizeof *offsets);
  bool written = offsets ? netc_write_header(&draft, tensors, count, metadata, offsets, problem)
                         : NETC_REFUSE(problem, "out of memory writing %s", path);
  for (int at = 0; written && at < count; at++) {
    const void *elements = supply(context, at, problem);
    written =
        elements && netc_write_draft(&draft, offsets[at], elements, netc_tensor_bytes(&tensors[at]), problem);
  }
  free(offsets);
  return netc_end_draft(&draft, written, problem);
}
