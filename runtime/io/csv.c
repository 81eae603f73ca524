#include "csv.h"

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
  bool comma_is_decimal; // proved by a cell such as 1,5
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

static bool read_class(Reader *reader, const char *text, int64_t line, int64_t index) {
  witness(&reader->word, line, text);
  return netc_number_class(&reader->numbering, text, (int32_t *)reader->elements + index, reader->problem);
}

static bool read_cell(Reader *reader, const char *text, int64_t line, int64_t index) {
  netc_type type = reader->request->type;
  netc_number number;
  if (!*text)
    return NETC_REFUSE(reader->problem, "the cell is empty");
  if (type == NETC_TYPE_I32 && netc_is_known_class(&reader->numbering, text))
    return read_class(reader, text, line, index);
  if (!netc_parse_number(text, &number))
    return type == NETC_TYPE_I32 ? read_class(reader, text, line, index)
                                 : NETC_REFUSE(reader->problem, "'%.40s' is not a number", text);
  witness(&reader->number, line, text);
  if (number.mark)
    witness(number.mark == ',' ? &reader->comma : &reader->point, line, text);
  reader->comma_is_decimal |= number.mark == ',' && !number.may_group;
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

// Other columns than those that are read may show what a comma means.
static bool shows_decimal_comma(const netc_layout *layout) {
  for (int at = 0; at < layout->sample.count; at++) {
    const netc_record *record = &layout->sample.records[at];
    netc_number number;
    for (int column = 0; record->line >= layout->first_line && column < record->count; column++)
      if (netc_parse_number(netc_cell_text(record, column), &number) && number.mark == ',' &&
          !number.may_group)
        return true;
  }
  return false;
}

static bool check_marks(const Reader *reader) {
  const Witness *point = &reader->point, *comma = &reader->comma;
  bool is_decimal = reader->request->hints.decimal_comma || reader->comma_is_decimal ||
                    (reader->layout.delimiter != ',' && shows_decimal_comma(&reader->layout));
  if (point->line && comma->line)
    return refuse_mixture(point, comma, "points and commas in numbers", reader->problem);
  if (point->line && is_decimal)
    return NETC_REFUSE(reader->problem,
                       "line %" PRId64
                       ": '%s' has a point, but the file has decimal commas: save numbers without "
                       "thousands marks",
                       point->line, point->text);
  if (comma->line && !is_decimal)
    return NETC_REFUSE(reader->problem,
                       "line %" PRId64 ": the comma in '%s' could mark decimals or thousands: pass "
                       "--decimal-comma, or save numbers without thousands marks",
                       comma->line, comma->text);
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
  Reader reader = {
      .request = request, .numbering = netc_begin_numbering(request->known_classes), .problem = problem};
  *classes = NULL;
  bool read = read_table(&reader, netc_skip_byte_order_mark(content), classes);
  *array = (netc_array){.element = netc_element_of(request->type),
                        .rank = 2,
                        .shape = {reader.rows, reader.layout.column_count},
                        .bytes = reader.elements};
  netc_free_layout(&reader.layout);
  netc_end_numbering(&reader.numbering);
  return read;
}
