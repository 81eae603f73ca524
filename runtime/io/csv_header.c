// Tells a CSV file's titles and header from its data. No line that may be data is passed over on a guess.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "csv_layout.h"

// What a record holds, against what the columns mostly do.
typedef struct {
  int filled;
  int numbers, words; // in columns of numbers
  int familiar;       // words that their own column has again below, or that are known classes
  const char *word;   // the first in a column of numbers
} Census;

typedef struct {
  const netc_layout *layout;
  const netc_csv_request *request;
  netc_numbering classes;
  const netc_record *end; // of the sample
  bool *is_numeric;       // for each column
} Table;

static bool holds_numbers(const Table *table, int column) {
  int numbers = 0, words = 0;
  for (const netc_record *record = table->layout->sample.records; record < table->end; record++) {
    const char *text = netc_cell_text(record, column);
    if (netc_fits_table(table->layout, record) && !netc_is_missing(text))
      *(netc_parse_number(text, NULL) ? &numbers : &words) += 1;
  }
  return numbers && numbers + 1 >= words;
}

static bool is_familiar(const Table *table, const netc_record *record, int column) {
  const char *text = netc_cell_text(record, column);
  while (++record < table->end)
    if (strcmp(netc_cell_text(record, column), text) == 0)
      return true;
  return netc_is_known_class(&table->classes, text);
}

static Census take_census(const Table *table, const netc_record *record) {
  Census census = {0};
  for (int column = 0; column < table->layout->width && column < record->count; column++) {
    const char *text = netc_cell_text(record, column);
    census.filled += *text != '\0';
    if (netc_is_missing(text))
      continue;
    if (!table->is_numeric[column])
      census.familiar += is_familiar(table, record, column);
    else if (netc_parse_number(text, NULL))
      census.numbers++;
    else if (!census.words++)
      census.word = text;
  }
  return census;
}

// A title is not shaped like the table, or is a line of words with another under it.
static bool is_title(const Table *table, const netc_record *record) {
  if (netc_names_a_column(record, table->request->columns))
    return false;
  if (!netc_fits_table(table->layout, record))
    return true;
  Census own = take_census(table, record), next = take_census(table, record + 1);
  bool is_padded = own.filled<table->layout->width, is_set_apart = record[1].line> record->line + 1;
  if (is_padded && 2 * own.filled <= table->layout->width && !own.numbers)
    return true;
  return (is_padded || is_set_apart) && !own.numbers && next.words && !next.numbers;
}

// pandas heads unnamed columns 0, 1, 2 and so on, which stands out above fractions.
static bool counts_columns(const Table *table, const netc_record *record) {
  int counted = 0;
  bool has_fraction = false;
  for (int column = 0; column < table->layout->width && record + 1 < table->end; column++) {
    netc_number own, below;
    if (!netc_parse_number(netc_cell_text(record, column), &own))
      continue;
    if (own.mark || own.value != counted++)
      return false;
    has_fraction |= netc_parse_number(netc_cell_text(record + 1, column), &below) && below.mark;
  }
  return counted > 1 && has_fraction;
}

static bool refuse_to_guess(const netc_record *record, const char *cell, netc_problem *problem) {
  return NETC_REFUSE(problem,
                     "line %" PRId64 " could be a header or data, as it has '%.40s' in a column of numbers: "
                     "pass --header or --no-header",
                     record->line, cell);
}

static bool judge_header(const Table *table, const netc_record *record, bool *is_header,
                         netc_problem *problem) {
  const netc_csv_request *request = table->request;
  *is_header = request->hints.header || netc_names_a_column(record, request->columns);
  if (*is_header)
    return true;
  if (counts_columns(table, record))
    return NETC_REFUSE(problem,
                       "line %" PRId64 " counts 0, 1, ... as a header may: pass --header or --no-header",
                       record->line);
  Census census = take_census(table, record);
  if (census.words && (census.numbers || census.familiar || strchr("0123456789+-.", *census.word)))
    return refuse_to_guess(record, census.word, problem);
  bool has_numbers = memchr(table->is_numeric, true, (size_t)table->layout->width);
  bool may_be_classes = request->type == NETC_TYPE_I32 && (census.familiar || record + 1 == table->end);
  *is_header = has_numbers ? census.words > 0 : !may_be_classes;
  return true;
}

static bool is_remark(const netc_record *record) {
  return *record->text == '#' || strncmp(record->text, "sep=", 4) == 0;
}

// Titles count as such only above a header. Without one they are taken as data, and refused as that.
static bool find_first_line(const Table *table, netc_layout *layout, netc_problem *problem) {
  const netc_record *first = layout->sample.records, *candidate = first;
  while (candidate + 1 < table->end && is_title(table, candidate))
    candidate++;
  bool is_header = false;
  if (!table->request->hints.no_header && !judge_header(table, candidate, &is_header, problem))
    return false;
  while (first < candidate && is_remark(first))
    first++;
  layout->header = is_header ? candidate : NULL;
  layout->first_line = is_header ? candidate->line + 1 : first->line;
  return true;
}

bool netc_find_header(netc_layout *layout, const netc_csv_request *request, netc_problem *problem) {
  Table table = {layout, request, netc_begin_numbering(request->known_classes),
                 layout->sample.records + layout->sample.count, calloc((size_t)layout->width, sizeof(bool))};
  for (int column = 0; table.is_numeric && column < layout->width; column++)
    table.is_numeric[column] = holds_numbers(&table, column);
  bool found =
      table.is_numeric ? find_first_line(&table, layout, problem) : NETC_REFUSE(problem, "out of memory");
  netc_end_numbering(&table.classes);
  free(table.is_numeric);
  return found;
}
