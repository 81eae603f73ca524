#include "csv_records.h"

#include <csv.h>
#include <inttypes.h>
#include <string.h>

#include "grow.h"

enum { MOST_RECORD_BYTES = 16 << 20, MOST_COLUMNS = 1 << 20, SEARCHED_BYTES = 512 };

typedef struct {
  netc_record record;
  size_t text_capacity, starts_capacity;
  int64_t line;       // the one being parsed
  size_t fed;         // bytes of the file since the last record ended
  bool merges_blanks; // whether cells are set off by spaces
  bool has_quoted_cell, stopped;
  netc_record_visitor *visit;
  void *context;
  netc_problem *problem;
} Walk;

static bool is_blank(char character) {
  return character == ' ' || character == '\t';
}

static bool append_cell(Walk *walk, const char *text, size_t length) {
  netc_record *record = &walk->record;
  if (record->count == MOST_COLUMNS)
    return NETC_REFUSE(walk->problem, "line %" PRId64 " has more cells than the limit of %d", record->line,
                       MOST_COLUMNS);
  char *grown_text = netc_grow(record->text, &walk->text_capacity, record->text_bytes + length + 1);
  record->text = grown_text ? grown_text : record->text;
  uint32_t *starts = netc_grow(record->starts, &walk->starts_capacity, (record->count + 1) * sizeof *starts);
  record->starts = starts ? starts : record->starts;
  if (!grown_text || !starts)
    return NETC_REFUSE(walk->problem, "out of memory");
  starts[record->count++] = (uint32_t)record->text_bytes;
  memcpy(record->text + record->text_bytes, text, length);
  record->text[record->text_bytes + length] = '\0';
  record->text_bytes += length + 1;
  record->extent = length ? record->count : record->extent;
  return true;
}

// `cell` is NULL where it is empty and not in quotes.
static void end_cell(void *cell, size_t length, void *context) {
  Walk *walk = context;
  if (walk->stopped || (!cell && walk->merges_blanks))
    return;
  const char *text = cell ? cell : "";
  for (; length && is_blank(*text); length--)
    text++;
  while (length && is_blank(text[length - 1]))
    length--;
  walk->has_quoted_cell = cell != NULL;
  walk->stopped = !append_cell(walk, text, length);
}

// A lone "" is how a table of one column spells an empty cell, so that is no blank line.
static void end_record(int terminator, void *context) {
  (void)terminator;
  Walk *walk = context;
  netc_record *record = &walk->record;
  if (!walk->stopped && (record->extent || (record->count == 1 && walk->has_quoted_cell)))
    walk->stopped = !walk->visit(walk->context, record);
  record->count = record->extent = 0;
  record->text_bytes = walk->fed = 0;
}

// The length of the first line with its ending: LF, CRLF or CR.
static size_t line_length(const unsigned char *text, size_t size) {
  for (size_t at = 0; at < size; at += SEARCHED_BYTES) {
    size_t span = size - at < SEARCHED_BYTES ? size - at : SEARCHED_BYTES;
    const unsigned char *feed = memchr(text + at, '\n', span);
    const unsigned char *end = memchr(text + at, '\r', feed ? (size_t)(feed - text) - at : span);
    if (end)
      return (size_t)(end - text) + (end + 1 < text + size && end[1] == '\n' ? 2 : 1);
    if (feed)
      return (size_t)(feed - text) + 1;
  }
  return size;
}

// The library counts no lines, so it is given one at a time.
static bool feed_line(struct csv_parser *parser, Walk *walk, const unsigned char *text, size_t length) {
  walk->line++;
  walk->record.line = walk->fed ? walk->record.line : walk->line;
  walk->fed += length;
  if (memchr(text, 0, length))
    return NETC_REFUSE(walk->problem, "line %" PRId64 " is not UTF-8 text: save the file as CSV in UTF-8",
                       walk->line);
  if (walk->fed > MOST_RECORD_BYTES)
    return NETC_REFUSE(walk->problem,
                       "line %" PRId64 " is past the limit of %d MiB, or opens a quote for good",
                       walk->record.line, MOST_RECORD_BYTES >> 20);
  if (csv_parse(parser, text, length, end_cell, end_record, walk) == length || walk->stopped)
    return !walk->stopped;
  return NETC_REFUSE(walk->problem, "line %" PRId64 ": %s", walk->record.line,
                     csv_error(parser) == CSV_EPARSE ? "a quote is out of place" : "out of memory");
}

static bool feed_lines(struct csv_parser *parser, Walk *walk, netc_bytes content) {
  for (size_t at = 0, length; at < content.size; at += length) {
    size_t rest = content.size - at;
    length = line_length(content.bytes + at, rest <= MOST_RECORD_BYTES ? rest : MOST_RECORD_BYTES + 1);
    if (!feed_line(parser, walk, content.bytes + at, length))
      return false;
  }
  if (csv_fini(parser, end_cell, end_record, walk) != 0)
    return NETC_REFUSE(walk->problem, "line %" PRId64 ": a quote is never closed", walk->record.line);
  return !walk->stopped;
}

bool netc_walk_records(netc_bytes content, char delimiter, bool strict, netc_record_visitor *visit,
                       void *context, netc_problem *problem) {
  Walk walk = {.merges_blanks = delimiter == ' ', .visit = visit, .context = context, .problem = problem};
  struct csv_parser parser;
  csv_init(&parser, CSV_EMPTY_IS_NULL | CSV_REPALL_NL | (strict ? CSV_STRICT | CSV_STRICT_FINI : 0));
  csv_set_delim(&parser, (unsigned char)delimiter);
  csv_set_blk_size(&parser, 1 << 16);
  bool ended = feed_lines(&parser, &walk, content);
  csv_free(&parser);
  free(walk.record.text);
  free(walk.record.starts);
  return ended;
}
