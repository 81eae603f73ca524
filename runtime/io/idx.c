// IDX, the format of MNIST: two zeros, a type, a rank, the sizes and the elements, all big-endian.
#include "formats.h"

static netc_element element_of_code(unsigned char code) {
  switch (code) {
  case 0x08: return (netc_element){NETC_UNSIGNED, 1, true};
  case 0x09: return (netc_element){NETC_SIGNED, 1, true};
  case 0x0b: return (netc_element){NETC_SIGNED, 2, true};
  case 0x0c: return (netc_element){NETC_SIGNED, 4, true};
  case 0x0d: return (netc_element){NETC_IEEE, 4, true};
  case 0x0e: return (netc_element){NETC_IEEE, 8, true};
  default: return (netc_element){0};
  }
}

bool netc_is_idx(netc_bytes content) {
  return content.size >= 4 && !content.bytes[0] && !content.bytes[1] &&
         element_of_code(content.bytes[2]).width;
}

bool netc_parse_idx(netc_bytes content, netc_array *array, netc_problem *problem) {
  if (!netc_is_idx(content))
    return NETC_REFUSE(problem, "it is not an IDX file");
  *array = (netc_array){.element = element_of_code(content.bytes[2]), .rank = content.bytes[3]};
  size_t header_bytes = 4 + 4 * (size_t)array->rank;
  if (array->rank > NETC_MAX_RANK)
    return NETC_REFUSE(problem, "it has more than %d axes", NETC_MAX_RANK);
  if (content.size < header_bytes)
    return NETC_REFUSE(problem, "it is cut short within its header");
  for (size_t at = 4; at < header_bytes; at++)
    array->shape[at / 4 - 1] = array->shape[at / 4 - 1] << 8 | content.bytes[at];
  return netc_attach_elements(array, content, header_bytes, problem);
}
