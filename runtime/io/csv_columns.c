// The columns that follow a CSV file's name: numbers, ranges of them, and names, set off by commas.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "csv_layout.h"
#include "grow.h"

enum { NO_COLUMN = -1, TWO_COLUMNS = -2 };

typedef struct {
  const char *text;
  int length;
} Item;

static int find_column(const netc_record *header, Item name) {
  int found = NO_COLUMN;
  for (int column = 0; header && column < header->extent; column++) {
    const char *text = netc_cell_text(header, column);
    if (strncmp(text, name.text, (size_t)name.length) == 0 && !text[name.length])
      found = found == NO_COLUMN ? column : TWO_COLUMNS;
  }
  return found;
}

// A name may hold commas where it stands last.
static Item first_item(const netc_record *header, const char *columns) {
  Item rest = {columns, (int)strlen(columns)};
  return find_column(header, rest) != NO_COLUMN ? rest : (Item){columns, (int)strcspn(columns, ",")};
}

// The text after an item, or NULL after the last.
static const char *after(Item item) {
  return item.text[item.length] ? item.text + item.length + 1 : NULL;
}

// Reads "3", "0-3", or "1-", which runs to the last column.
static bool parse_range(Item item, int width, long *first, long *last) {
  if (*item.text < '0' || *item.text > '9')
    return false;
  char *end;
  *first = *last = strtol(item.text, &end, 10);
  if (*end == '-')
    *last = *++end >= '0' && *end <= '9' ? strtol(end, &end, 10) : width - 1;
  return end == item.text + item.length;
}

bool netc_names_a_column(const netc_record *record, const char *columns) {
  while (columns) {
    Item item = first_item(record, columns);
    long first, last;
    bool is_place =
        parse_range(item, record->count, &first, &last) && (first < record->count || record->count < 2);
    if (item.length && !is_place && find_column(record, item) != NO_COLUMN)
      return true;
    columns = after(item);
  }
  return false;
}

static bool refuse_name(const netc_record *header, Item name, netc_problem *problem) {
  if (!header)
    return NETC_REFUSE(problem, "it has no header, so no column '%.*s'", name.length, name.text);
  netc_describe(problem, "it has no column '%.*s'; its header has", name.length, name.text);
  for (int column = 0; column < header->extent && column < 20; column++)
    netc_describe(problem, "%s%s '%.40s'", problem->text, column ? "," : "", netc_cell_text(header, column));
  return header->extent > 20 ? NETC_REFUSE(problem, "%s and more", problem->text) : false;
}

// A number is a column's place, and only past the last of those a name, such as a year.
static bool resolve_item(const netc_layout *layout, Item item, long *first, long *last,
                         netc_problem *problem) {
  bool is_range = parse_range(item, layout->width, first, last);
  if (is_range && *first <= *last && *last < layout->width)
    return true;
  *first = *last = item.length ? find_column(layout->header, item) : NO_COLUMN;
  if (*first == TWO_COLUMNS)
    return NETC_REFUSE(problem, "two columns are named '%.*s': choose by number", item.length, item.text);
  if (*first == NO_COLUMN && is_range)
    return NETC_REFUSE(problem, "its columns are 0-%d, which do not cover %.*s", layout->width - 1,
                       item.length, item.text);
  return *first != NO_COLUMN || refuse_name(layout->header, item, problem);
}

static bool add_columns(netc_layout *layout, size_t *capacity, long first, long last, netc_problem *problem) {
  int *columns =
      netc_grow(layout->columns, capacity, (layout->column_count + last - first + 1) * sizeof(int));
  if (!columns)
    return NETC_REFUSE(problem, "out of memory");
  layout->columns = columns;
  for (long column = first; column <= last; column++)
    columns[layout->column_count++] = (int)column;
  return true;
}

bool netc_choose_columns(netc_layout *layout, const char *columns, netc_problem *problem) {
  size_t capacity = 0;
  if (!columns)
    return add_columns(layout, &capacity, 0, layout->width - 1, problem);
  while (columns) {
    Item item = first_item(layout->header, columns);
    long first, last;
    if (!resolve_item(layout, item, &first, &last, problem) ||
        !add_columns(layout, &capacity, first, last, problem))
      return false;
    columns = after(item);
  }
  return true;
}
