#include "array.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "files are read and written on little-endian machines only"
#endif

static const int64_t most_elements = INT64_C(1) << 56;

netc_element netc_element_of(netc_type type) {
  static const netc_element elements[] = {
      [NETC_TYPE_F32] = {.encoding = NETC_IEEE, .width = 4},
      [NETC_TYPE_F64] = {.encoding = NETC_IEEE, .width = 8},
      [NETC_TYPE_I32] = {.encoding = NETC_SIGNED, .width = 4},
      [NETC_TYPE_U8] = {.encoding = NETC_UNSIGNED, .width = 1},
  };
  return elements[type];
}

bool netc_is_float(netc_element element) {
  return element.encoding != NETC_UNSIGNED && element.encoding != NETC_SIGNED;
}

int64_t netc_count(int rank, const int64_t *shape) {
  int64_t count = 1;
  for (int axis = 0; axis < rank; axis++)
    if (shape[axis] < 0 || __builtin_mul_overflow(count, shape[axis], &count) || count > most_elements)
      return -1;
  return count;
}

netc_shape_text netc_format_shape(int rank, const int64_t *shape) {
  netc_shape_text result = {"["};
  size_t length = 1;
  for (int axis = 0; axis < rank; axis++)
    length += (size_t)snprintf(result.text + length, sizeof result.text - length, "%s%" PRId64,
                               axis ? ", " : "", shape[axis]);
  result.text[length] = ']';
  return result;
}

netc_array netc_array_of(const netc_tensor *tensor, const void *elements) {
  netc_array array = {.element = netc_element_of(tensor->type), .rank = tensor->rank, .bytes = elements};
  memcpy(array.shape, tensor->shape, sizeof array.shape);
  return array;
}

bool netc_check_number(double value, netc_type type, netc_problem *problem) {
  if (netc_is_real(type))
    return type == NETC_TYPE_F64 || !isinf((float)value) || isinf(value) ||
           NETC_REFUSE(problem, "%g is too large for a 32-bit float", value);
  if (type == NETC_TYPE_U8 && (value < 0 || value > UINT8_MAX))
    return NETC_REFUSE(problem, "%.15g does not fit a byte (0 to 255)", value);
  if (!(value >= INT32_MIN && value <= INT32_MAX))
    return NETC_REFUSE(problem, "%.15g does not fit a 32-bit int", value);
  return value == (int32_t)value || NETC_REFUSE(problem, "%.9g is not a whole number", value);
}

void netc_store_number(void *elements, netc_type type, int64_t index, double value) {
  switch (type) {
  case NETC_TYPE_F32: ((float *)elements)[index] = (float)value; break;
  case NETC_TYPE_F64: ((double *)elements)[index] = value; break;
  case NETC_TYPE_I32: ((int32_t *)elements)[index] = (int32_t)value; break;
  case NETC_TYPE_U8: ((uint8_t *)elements)[index] = (uint8_t)value; break;
  }
}

// A float of 8 or 16 bits. E4M3 gives up its infinities, and all NaNs but one, for more range.
static double small_float(uint64_t bits, int exponent_bits, int fraction_bits, bool has_infinity) {
  int top = (1 << exponent_bits) - 1, unit = 1 << fraction_bits;
  int exponent = (int)(bits >> fraction_bits) & top, fraction = (int)bits & (unit - 1);
  double size =
      ldexp(exponent ? unit + fraction : fraction, (exponent ? exponent : 1) - top / 2 - fraction_bits);
  if (exponent == top && (has_infinity || fraction == unit - 1))
    size = fraction ? NAN : INFINITY;
  return bits >> (exponent_bits + fraction_bits) ? -size : size;
}

static inline uint64_t read_bits(netc_element element, const unsigned char *bytes) {
  uint64_t bits = 0;
  switch (element.width) { // constant sizes make these plain loads
  case 1: return *bytes;
  case 2: memcpy(&bits, bytes, 2); break;
  case 4: memcpy(&bits, bytes, 4); break;
  default: memcpy(&bits, bytes, 8); break;
  }
  return element.big_endian ? __builtin_bswap64(bits) >> (64 - 8 * element.width) : bits;
}

static inline double decode(netc_element element, const unsigned char *bytes) {
  union {
    uint64_t bits;
    float f32;
    double f64;
  } number = {read_bits(element, bytes)};
  int spare = 64 - 8 * element.width;
  switch (element.encoding) {
  case NETC_UNSIGNED: return (double)number.bits;
  case NETC_SIGNED: return (double)((int64_t)(number.bits << spare) >> spare);
  case NETC_BFLOAT: return small_float(number.bits, 8, 7, true);
  case NETC_E4M3: return small_float(number.bits, 4, 3, false);
  case NETC_E5M2: return small_float(number.bits, 5, 2, true);
  case NETC_IEEE: break;
  }
  if (element.width == 2)
    return small_float(number.bits, 5, 10, true);
  return element.width == 4 ? number.f32 : number.f64;
}

double netc_load_number(const void *elements, netc_type type, int64_t index) {
  netc_element element = netc_element_of(type);
  return decode(element, (const unsigned char *)elements + index * element.width);
}

// Where a column-major array keeps the element that has this index in row-major order.
static int64_t column_major_place(const netc_array *array, int64_t index) {
  int64_t place = 0;
  for (int axis = array->rank - 1; axis >= 0; axis--) {
    place = place * array->shape[axis] + index % array->shape[axis];
    index /= array->shape[axis];
  }
  return place;
}

int64_t netc_convert(const netc_array *array, int64_t first, int64_t count, netc_type type, void *elements,
                     netc_problem *problem) {
  netc_element from = array->element, to = netc_element_of(type);
  if (from.encoding == to.encoding && from.width == to.width && (!from.big_endian || from.width == 1) &&
      !array->column_major) {
    memcpy(elements, array->bytes + first * from.width, (size_t)(count * from.width));
    return count;
  }
  bool is_float = netc_is_float(to);
  for (int64_t at = 0; at < count; at++) {
    int64_t place = array->column_major ? column_major_place(array, first + at) : first + at;
    double value = decode(from, array->bytes + place * from.width);
    if (!(is_float && fabs(value) <= FLT_MAX) && !netc_check_number(value, type, problem))
      return at;
    netc_store_number(elements, type, at, value);
  }
  return count;
}
