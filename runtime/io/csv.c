#include "csv.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "csv_layout.h"
#include "formats.h"
#include "grow.h"

// The first cell of some kind, for messages. `line` is 0 until there is one.
typedef struct {
  int64_t line;
  char text[41];
} Witness;

typedef struct {
  const netc_csv_request *request;
  netc_layout layout;
  netc_numbering numbering;
  void *elements;
  size_t capacity;
  int64_t rows;
  Witness number, word, point, comma;
  bool comma_is_decimal, point_is_decimal; // proved by a cell such as 1,5
  json_t *spellings;                       // of each class so far, by its name in lower case
  netc_problem *problem;
} Reader;

static void witness(Witness *first, int64_t line, const char *text) {
  if (first->line)
    return;
  first->line = line;
  snprintf(first->text, sizeof first->text, "%s", text);
}

static bool refuse_mixture(const Witness *one, const Witness *other, const char *what,
                           netc_problem *problem) {
  return NETC_REFUSE(problem, "it mixes %s: '%s' on line %" PRId64 ", '%s' on line %" PRId64, what, one->text,
                     one->line, other->text, other->line);
}

// A new class may be a gap in the data, or another spelling of a class. Single letters do differ by case.
static bool check_new_class(Reader *reader, const char *text) {
  const char *advice = "correct it, or pass --exact-classes";
  char folded[256];
  size_t length = 0;
  for (; text[length] && length < sizeof folded - 1; length++)
    folded[length] = (char)tolower((unsigned char)text[length]);
  if (length > 1 && netc_is_missing(text))
    return NETC_REFUSE(reader->problem, "'%s' looks like a missing value: %s", text, advice);
  if (length < 3 || text[length])
    return true;
  folded[length - (folded[length - 1] == '.')] = 0;
  const char *earlier = json_string_value(json_object_get(reader->spellings, folded));
  if (earlier)
    return NETC_REFUSE(reader->problem, "'%.40s' looks like the class '%.40s': %s", text, earlier, advice);
  json_object_set_new(reader->spellings, folded, json_string(text));
  return true;
}

static bool read_class(Reader *reader, const char *text, int64_t line, int64_t index) {
  size_t classes = json_object_size(reader->numbering.numbers);
  witness(&reader->word, line, text);
  return netc_number_class(&reader->numbering, text, (int32_t *)reader->elements + index, reader->problem) &&
         (json_object_size(reader->numbering.numbers) == classes || reader->request->hints.exact_classes ||
          check_new_class(reader, text));
}

static bool refuse_word(const char *text, netc_problem *problem) {
  return NETC_REFUSE(problem, "'%.40s' is not a number%s", text,
                     isdigit((unsigned char)text[*text == '-']) ? ": leave out units and thousands marks"
                                                                : "");
}

static bool read_cell(Reader *reader, const char *text, int64_t line, int64_t index) {
  netc_type type = reader->request->type;
  netc_number number;
  if (!*text)
    return NETC_REFUSE(reader->problem, "the cell is empty");
  if (type == NETC_TYPE_I32 && netc_is_known_class(&reader->numbering, text))
    return read_class(reader, text, line, index);
  if (!netc_parse_number(text, &number))
    return type == NETC_TYPE_I32 ? read_class(reader, text, line, index) : refuse_word(text, reader->problem);
  witness(&reader->number, line, text);
  if (number.mark)
    witness(number.mark == ',' ? &reader->comma : &reader->point, line, text);
  reader->comma_is_decimal |= number.mark == ',' && !number.may_group;
  reader->point_is_decimal |= number.mark == '.' && !number.may_group;
  if (isinf(number.value))
    return NETC_REFUSE(reader->problem, "%.40s is too large", text);
  if (!netc_check_number(number.value, type, reader->problem))
    return false;
  netc_store_number(reader->elements, type, index, number.value);
  return true;
}

static bool blame_cell(const Reader *reader, int64_t line, int column) {
  const char *name = reader->layout.header ? netc_cell_text(reader->layout.header, column) : "";
  return NETC_REFUSE(reader->problem, "line %" PRId64 ", column %d%s%.40s%s: %s", line, column,
                     *name ? " (" : "", name, *name ? ")" : "", reader->problem->text);
}

static bool read_record(void *context, const netc_record *record) {
  Reader *reader = context;
  const netc_layout *layout = &reader->layout;
  if (record->line < layout->first_line)
    return true;
  if (!netc_fits_table(layout, record))
    return NETC_REFUSE(reader->problem, "line %" PRId64 " has %d cell%s, but the table has %d column%s",
                       record->line, record->count, record->count == 1 ? "" : "s", layout->width,
                       layout->width == 1 ? "" : "s");
  int64_t first = reader->rows++ * layout->column_count;
  size_t bytes =
      (size_t)(first + layout->column_count) * (size_t)netc_element_of(reader->request->type).width;
  void *elements = netc_grow(reader->elements, &reader->capacity, bytes);
  if (!elements)
    return NETC_REFUSE(reader->problem, "out of memory at line %" PRId64 ": save it as .npy", record->line);
  reader->elements = elements;
  for (int at = 0; at < layout->column_count; at++)
    if (!read_cell(reader, netc_cell_text(record, layout->columns[at]), record->line, first + at))
      return blame_cell(reader, record->line, layout->columns[at]);
  return true;
}

// Whether some cell, perhaps in a column that is not read, uses this mark as only a decimal one is used.
static bool is_shown_decimal(const Reader *reader, char mark) {
  const netc_layout *layout = &reader->layout;
  for (int at = 0; layout->delimiter != mark && at < layout->sample.count; at++) {
    const netc_record *record = &layout->sample.records[at];
    netc_number number;
    for (int column = 0; record->line >= layout->first_line && column < record->count; column++)
      if (netc_parse_number(netc_cell_text(record, column), &number) && number.mark == mark &&
          !number.may_group)
        return true;
  }
  return mark == ',' ? reader->comma_is_decimal : reader->point_is_decimal;
}

static bool refuse_mark(const Witness *cell, const char *mark, netc_problem *problem) {
  return NETC_REFUSE(problem,
                     "line %" PRId64
                     ": the %s in '%s' could mark decimals or thousands: pass --decimal-%s, or save "
                     "numbers without thousands marks",
                     cell->line, mark, cell->text, mark);
}

// Semicolons come from countries where 1.200 may be a whole number.
static bool check_marks(const Reader *reader) {
  const Witness *point = &reader->point, *comma = &reader->comma;
  const netc_csv_hints *hints = &reader->request->hints;
  bool has_decimal_commas = hints->decimal_comma || is_shown_decimal(reader, ',');
  if (point->line && comma->line)
    return refuse_mixture(point, comma, "points and commas in numbers", reader->problem);
  if (point->line && has_decimal_commas && !hints->decimal_point)
    return NETC_REFUSE(reader->problem,
                       "line %" PRId64
                       ": '%s' has a point, but the file has decimal commas: save numbers without "
                       "thousands marks",
                       point->line, point->text);
  if (comma->line && hints->decimal_point)
    return NETC_REFUSE(reader->problem,
                       "line %" PRId64 ": '%s' has a comma: save numbers without thousands marks",
                       comma->line, comma->text);
  if (comma->line && !has_decimal_commas)
    return refuse_mark(comma, "comma", reader->problem);
  if (point->line && reader->layout.delimiter == ';' && !hints->decimal_point &&
      !is_shown_decimal(reader, '.'))
    return refuse_mark(point, "point", reader->problem);
  return true;
}

static bool read_table(Reader *reader, netc_bytes content, json_t **classes) {
  netc_problem *problem = reader->problem;
  if (!netc_find_layout(&reader->layout, content, reader->request, problem) ||
      !netc_walk_records(content, reader->layout.delimiter, true, read_record, reader, problem) ||
      !check_marks(reader))
    return false;
  if (!reader->rows)
    return NETC_REFUSE(problem, "it has no rows under its header");
  if (!reader->word.line)
    return true;
  if (reader->number.line)
    return refuse_mixture(&reader->number, &reader->word, "numbers and class names", problem);
  *classes =
      netc_settle_classes(&reader->numbering, reader->elements, reader->rows * reader->layout.column_count);
  return *classes || NETC_REFUSE(problem, "out of memory");
}

bool netc_parse_csv(netc_bytes content, const netc_csv_request *request, netc_array *array, json_t **classes,
                    netc_problem *problem) {
  Reader reader = {.request = request,
                   .numbering = netc_begin_numbering(request->known_classes),
                   .spellings = json_object(),
                   .problem = problem};
  *classes = NULL;
  bool read = read_table(&reader, netc_skip_byte_order_mark(content), classes);
  *array = (netc_array){.element = netc_element_of(request->type),
                        .rank = 2,
                        .shape = {reader.rows, reader.layout.column_count},
                        .bytes = reader.elements};
  netc_free_layout(&reader.layout);
  netc_end_numbering(&reader.numbering);
  json_decref(reader.spellings);
  return read;
}
