#include "csv_numbers.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_NUMBER_BYTES = 400, EXACT_DIGITS = 15 };

static const char typeset_minus[] = "\xe2\x88\x92"; // U+2212

// Returns how many digits there are, and appends them to `*value`, which wraps if they are many.
static size_t read_digits(const char *text, uint64_t *value) {
  size_t count = 0;
  for (; text[count] >= '0' && text[count] <= '9'; count++)
    *value = *value * 10 + (uint64_t)(text[count] - '0');
  return count;
}

static const char *skip_exponent(const char *text) {
  if (*text != 'e' && *text != 'E')
    return text;
  const char *power = text + 1 + (text[1] == '-' || text[1] == '+');
  size_t count = read_digits(power, &(uint64_t){0});
  return count ? power + count : text;
}

static double convert_slowly(const char *digits, size_t length, size_t whole) {
  char spelled[MOST_NUMBER_BYTES];
  memcpy(spelled, digits, length + 1);
  if (spelled[whole] == ',')
    spelled[whole] = '.';
  return strtod(spelled, NULL);
}

bool netc_parse_number(const char *text, netc_number *number) {
  static const double tens[EXACT_DIGITS + 1] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  bool is_typeset = *text == *typeset_minus && strncmp(text, typeset_minus, strlen(typeset_minus)) == 0;
  const char *digits = text + (is_typeset ? strlen(typeset_minus) : *text == '-' || *text == '+');
  uint64_t mantissa = 0;
  size_t whole = read_digits(digits, &mantissa);
  const char *mark = digits + whole;
  bool has_mark = *mark == '.' || *mark == ',';
  size_t fraction = has_mark ? read_digits(mark + 1, &mantissa) : 0;
  const char *exponent = mark + has_mark + fraction, *end = skip_exponent(exponent);
  if (*end || !(whole + fraction) || end - text >= MOST_NUMBER_BYTES)
    return false;
  if (!number)
    return true;
  // The quotient of two exact doubles is rounded once, as strtod's result is.
  double size = end == exponent && whole + fraction <= EXACT_DIGITS
                    ? (double)(int64_t)mantissa / tens[fraction]
                    : convert_slowly(digits, (size_t)(end - digits), whole);
  *number = (netc_number){
      .value = is_typeset || *text == '-' ? -size : size,
      .mark = has_mark ? *mark : '\0',
      .may_group = whole >= 1 && whole <= 3 && *digits != '0' && fraction == 3 && end == exponent,
  };
  return true;
}

bool netc_is_missing(const char *text) {
  static const char *const words[] = {"", "?", "-", "NA", "N/A", "#N/A", "NaN", "null", "inf", "-inf"};
  for (size_t at = 0; at < sizeof words / sizeof *words; at++)
    if (strcasecmp(text, words[at]) == 0)
      return true;
  return false;
}
