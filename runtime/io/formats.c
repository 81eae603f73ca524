#include "formats.h"

#include <string.h>

bool netc_attach_elements(netc_array *array, netc_bytes content, size_t header_bytes, netc_problem *problem) {
  int64_t count = netc_count(array->rank, array->shape);
  netc_shape_text shape = netc_format_shape(array->rank, array->shape);
  if (count < 0)
    return NETC_REFUSE(problem, "its header gives the impossible shape %s", shape.text);
  size_t needed = (size_t)(count * array->element.width), found = content.size - header_bytes;
  if (found != needed)
    return NETC_REFUSE(problem, "it is %s: the shape %s needs %zu bytes, and there are %zu",
                       found < needed ? "cut short" : "too long", shape.text, needed, found);
  array->bytes = content.bytes + header_bytes;
  return true;
}

netc_bytes netc_skip_byte_order_mark(netc_bytes content) {
  size_t mark = content.size >= 3 && memcmp(content.bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
  return (netc_bytes){content.bytes + mark, content.size - mark};
}
