#include "classes.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "formats.h"

enum { MOST_CLASSES = 1000000 };

// An accent may be saved with its letter or after it, as macOS does. Names are compared in the first form.
// The caller frees the result, which is NULL where the word is not UTF-8.
static char *composed(const char *word) {
  return (char *)utf8proc_NFC((const utf8proc_uint8_t *)word);
}

static bool add_number(netc_numbering *numbering, const char *word, json_int_t number) {
  char *name = composed(word);
  bool is_added = name && json_object_set_new(numbering->numbers, name, json_integer(number)) == 0;
  free(name);
  return is_added;
}

static json_t *find_number(const netc_numbering *numbering, const char *word) {
  json_t *found = json_object_get(numbering->numbers, word);
  char *name = found ? NULL : composed(word);
  found = name ? json_object_get(numbering->numbers, name) : found;
  free(name);
  return found;
}

netc_numbering netc_begin_numbering(json_t *known) {
  netc_numbering numbering = {known, json_object()};
  for (size_t at = 0; at < json_array_size(known); at++)
    add_number(&numbering, json_string_value(json_array_get(known, at)), (json_int_t)at);
  return numbering;
}

bool netc_is_known_class(const netc_numbering *numbering, const char *word) {
  return numbering->known && find_number(numbering, word);
}

bool netc_number_class(netc_numbering *numbering, const char *word, int32_t *number, netc_problem *problem) {
  json_t *found = find_number(numbering, word);
  *number = (int32_t)(found ? json_integer_value(found) : (json_int_t)json_object_size(numbering->numbers));
  if (found)
    return true;
  if (numbering->known)
    return NETC_REFUSE(problem, "'%.80s' is not one of the %d classes of training", word, *number);
  if (*number == MOST_CLASSES)
    return NETC_REFUSE(problem, "there are more classes than the limit of %d", MOST_CLASSES);
  return add_number(numbering, word, *number) ||
         NETC_REFUSE(problem, "the class name '%.80s' is not UTF-8", word);
}

static int compare_names(const void *first, const void *second) {
  return strcmp(*(const char *const *)first, *(const char *const *)second);
}

// Fills `final`, by the order in which the names were met, with their places in the list that it returns.
static json_t *sort_names(json_t *numbers, const char **names, int32_t *final) {
  size_t count = 0;
  for (void *at = json_object_iter(numbers); at; at = json_object_iter_next(numbers, at))
    names[count++] = json_object_iter_key(at);
  qsort(names, count, sizeof *names, compare_names);
  json_t *list = json_array();
  for (size_t at = 0; at < count; at++) {
    final[json_integer_value(json_object_get(numbers, names[at]))] = (int32_t)at;
    if (json_array_append_new(list, json_string(names[at])) != 0) {
      json_decref(list);
      return NULL;
    }
  }
  return list;
}

json_t *netc_settle_classes(netc_numbering *numbering, int32_t *labels, int64_t count) {
  if (numbering->known)
    return json_incref(numbering->known);
  size_t room = json_object_size(numbering->numbers) + 1;
  const char **names = calloc(room, sizeof *names);
  int32_t *final = calloc(room, sizeof *final);
  json_t *list = names && final ? sort_names(numbering->numbers, names, final) : NULL;
  for (int64_t at = 0; list && at < count; at++)
    labels[at] = final[labels[at]];
  free(names);
  free(final);
  return list;
}

void netc_end_numbering(netc_numbering *numbering) {
  json_decref(numbering->numbers);
}

static netc_bytes without_final_spaces(netc_bytes text) {
  while (text.size && isspace(text.bytes[text.size - 1]))
    text.size--;
  return text;
}

static bool add_lines(json_t *list, netc_bytes text, const char *path, netc_problem *problem) {
  for (size_t start = 0, length; start < text.size; start += length + 1) {
    const unsigned char *end = memchr(text.bytes + start, '\n', text.size - start);
    length = end ? (size_t)(end - text.bytes) - start : text.size - start;
    netc_bytes name = without_final_spaces((netc_bytes){text.bytes + start, length});
    size_t line = json_array_size(list) + 1;
    if (line > MOST_CLASSES)
      return NETC_REFUSE(problem, "%s has more classes than the limit of %d", path, MOST_CLASSES);
    if (!name.size || json_array_append_new(list, json_stringn((const char *)name.bytes, name.size)) != 0)
      return NETC_REFUSE(problem, "%s: line %zu is %s", path, line, name.size ? "not UTF-8" : "empty");
  }
  return true;
}

json_t *netc_read_class_names(const char *path, netc_problem *problem) {
  netc_file file;
  json_t *list = json_array();
  bool read = netc_open_file(&file, path, problem) &&
              add_lines(list, without_final_spaces(netc_skip_byte_order_mark(file.content)), path, problem);
  netc_close_file(&file);
  if (!read)
    json_decref(list);
  return read ? list : NULL;
}
