#include "onnx/faults.h"

#include <string.h>

typedef struct Fault {
  const char *message, *first_node;
  int count;
} Fault;

static const char *node_label(const Onnx__NodeProto *node) {
  return node->name && *node->name ? node->name : node->n_output ? node->output[0] : "";
}

void add_fault(Faults *faults, const Onnx__NodeProto *node, const char *format, ...) {
  Arena *arena = faults->arena;
  va_list arguments;
  va_start(arguments, format);
  const char *message = arena_vprintf(arena, format, arguments);
  va_end(arguments);
  if (node)
    message =
        arena_printf(arena, "%.100s%s%.100s: %s", is_default_domain(node->domain) ? "" : node->domain,
                     is_default_domain(node->domain) ? "" : ".", node->op_type ? node->op_type : "", message);
  void **slot = map_text_slot(arena, &faults->by_message, message);
  if (!*slot) {
    *slot = arena_copy(arena, &(Fault){message, node ? node_label(node) : NULL, 0}, sizeof(Fault));
    PUSH(arena, faults->list, *slot);
  }
  ((Fault *)*slot)->count++;
}

void report_faults(const Faults *faults, Diagnostics *diagnostics, const char *path) {
  EACH (fault, faults->list) {
    const char *more = fault->count > 1 ? arena_printf(faults->arena, " and %d more", fault->count - 1) : "";
    const char *nodes =
        fault->first_node ? arena_printf(faults->arena, " (node '%.200s'%s)", fault->first_node, more) : "";
    report_error(diagnostics, (Span){0}, "%s: %s%s", path, fault->message, nodes);
  }
}

// Finds a word in a list of words, and returns what follows it there: a separator, `=`, or the end. Or NULL.
static const char *after_word(const char *list, char separator, const char *word) {
  size_t length = strlen(word);
  for (; list && length > 0; list = strchr(list, separator), list = list ? list + 1 : NULL)
    if (strncmp(list, word, length) == 0 &&
        (list[length] == separator || list[length] == '=' || !list[length]))
      return list + length;
  return NULL;
}

static bool check_attribute(Faults *faults, const Onnx__NodeProto *node, const Operator *row,
                            const Onnx__AttributeProto *attribute) {
  const char *name = attribute->name ? attribute->name : "";
  const char *rest =
      strpbrk(name, " =") || attribute->ref_attr_name ? NULL : after_word(row->attributes, ' ', name);
  if (!rest) {
    add_fault(faults, node, "attribute `%.100s` is not supported", name);
    return false;
  }
  const char *choices = arena_printf(faults->arena, "%.*s", (int)strcspn(rest, " "), rest);
  const char *value = attribute_text(faults->arena, attribute);
  if (!*choices || (!strchr(value, '|') && after_word(choices + 1, '|', value)))
    return true;
  add_fault(faults, node, "attribute `%s=%s` is not supported, only `%s%s`", name, value, name, choices);
  return false;
}

const Operator *const operator_tables[] = {
    elementwise_operators, constant_operators, shape_operators, reduction_operators, product_operators,
    window_operators,      resize_operators,   norm_operators,  recurrent_operators, NULL};

static const Operator *operator_named(const char *name) {
  for (const Operator *const *table = operator_tables; *table; table++)
    for (const Operator *row = *table; row->name; row++)
      if (strcmp(row->name, name) == 0)
        return row;
  return NULL;
}

const Operator *find_operator(Faults *faults, const Onnx__NodeProto *node) {
  const Operator *row =
      node->op_type && is_default_domain(node->domain) ? operator_named(node->op_type) : NULL;
  bool is_supported = row != NULL;
  if (!row)
    add_fault(faults, node, "the operator is not supported");
  for (size_t at = 0; row && at < node->n_attribute; at++)
    is_supported &= check_attribute(faults, node, row, node->attribute[at]);
  return is_supported ? row : NULL;
}
