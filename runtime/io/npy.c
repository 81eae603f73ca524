// NumPy's .npy. Its header is a Python dictionary: {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4),
// }
#include "formats.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_HEADER_BYTES = 4096 };

static const char magic[] = "\x93NUMPY";

bool netc_is_npy(netc_bytes content) {
  return content.size >= strlen(magic) && memcmp(content.bytes, magic, strlen(magic)) == 0;
}

// The text from the start of a key's value; empty where there is no such key.
static const char *value_of(const char *header, const char *key) {
  const char *found = strstr(header, key);
  return found ? found + strlen(key) + strspn(found + strlen(key), "'\": ") : "";
}

static bool parse_type(const char *text, netc_element *element, netc_problem *problem) {
  int length = (int)strcspn(text, "'\"");
  if (length == 3 && strchr("<>|=", text[0]) && strchr("buif", text[1]) && strchr("1248", text[2])) {
    netc_encoding integer = text[1] == 'i' ? NETC_SIGNED : NETC_UNSIGNED;
    *element = (netc_element){text[1] == 'f' ? NETC_IEEE : integer, text[2] - '0', text[0] == '>'};
    if (element->encoding != NETC_IEEE || element->width > 1)
      return true;
  }
  return NETC_REFUSE(problem, "its dtype '%.*s' is not a plain float, integer or bool", length, text);
}

static bool parse_shape(const char *text, netc_array *array) {
  if (*text != '(')
    return false;
  for (text += 1 + strspn(text + 1, " "); *text != ')'; text += strspn(text, "L, ")) {
    if (*text < '0' || *text > '9' || array->rank == NETC_MAX_RANK)
      return false;
    char *end;
    array->shape[array->rank++] = strtoll(text, &end, 10);
    text = end;
  }
  return true;
}

static bool parse_header(const char *header, netc_array *array, netc_problem *problem) {
  const char *order = value_of(header, "fortran_order");
  *array = (netc_array){.column_major = strncmp(order, "True", 4) == 0};
  if (!parse_type(value_of(header, "descr"), &array->element, problem))
    return false;
  if (!array->column_major && strncmp(order, "False", 5) != 0)
    return NETC_REFUSE(problem, "its header is damaged");
  return parse_shape(value_of(header, "shape"), array) ||
         NETC_REFUSE(problem, "its header gives no shape of up to %d axes", NETC_MAX_RANK);
}

bool netc_parse_npy(netc_bytes content, netc_array *array, netc_problem *problem) {
  if (!netc_is_npy(content))
    return NETC_REFUSE(problem, "it is not a .npy file");
  if (content.size < 12)
    return NETC_REFUSE(problem, "it is cut short within its header");
  int version = content.bytes[6];
  if (version < 1 || version > 3)
    return NETC_REFUSE(problem, "it is of the unknown .npy version %d", version);
  size_t length = 0, start = version == 1 ? 10 : 12;
  memcpy(&length, content.bytes + 8, start - 8);
  if (length > content.size - start)
    return NETC_REFUSE(problem, "it is cut short within its header");
  char header[MOST_HEADER_BYTES + 1] = {0};
  memcpy(header, content.bytes + start, length < MOST_HEADER_BYTES ? length : MOST_HEADER_BYTES);
  return parse_header(header, array, problem) &&
         netc_attach_elements(array, content, start + length, problem);
}
