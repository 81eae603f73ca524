#include "csv_layout.h"

#include <stdlib.h>
#include <string.h>

enum { SAMPLE_BYTES = 1 << 20, LEAST_SAMPLE_RECORDS = 8 };

static void *copy_of(const void *bytes, size_t size) {
  void *copy = malloc(size);
  return copy ? memcpy(copy, bytes, size) : NULL;
}

static bool keep_record(void *context, const netc_record *record) {
  netc_sample *sample = context;
  netc_record kept = *record;
  kept.text = copy_of(record->text, record->text_bytes);
  kept.starts = copy_of(record->starts, (size_t)record->count * sizeof *record->starts);
  if (!kept.text || !kept.starts) {
    free(kept.text);
    free(kept.starts);
    return false;
  }
  sample->records[sample->count++] = kept;
  sample->bytes += record->text_bytes;
  return sample->count < (sample->bytes < SAMPLE_BYTES ? NETC_SAMPLE_RECORDS : LEAST_SAMPLE_RECORDS);
}

static void clear_sample(netc_sample *sample) {
  for (int at = 0; at < sample->count; at++) {
    free(sample->records[at].text);
    free(sample->records[at].starts);
  }
  sample->count = 0;
  sample->bytes = 0;
}

// A fault only cuts the sample short: reading the whole file meets it again.
static void take_sample(netc_sample *sample, netc_bytes content, char delimiter, netc_problem *problem) {
  clear_sample(sample);
  netc_walk_records(content, delimiter, false, keep_record, sample, problem);
}

// A delimiter has to split at least half of the records. Of two that do, the right one leaves more of the
// text as numbers: "1,5;2,5" is two of them, or else 1, 5 and a word. Spaces also occur within words, so they
// count only between numbers.
static size_t rate_delimiter(const netc_sample *sample, char delimiter) {
  size_t split = 0, cells = 0, numbers = 0, number_bytes = 0;
  for (const netc_record *record = sample->records; record < sample->records + sample->count; record++) {
    split += record->count > 1;
    cells += (size_t)record->count;
    for (int column = 0; column < record->count; column++)
      if (netc_parse_number(netc_cell_text(record, column), NULL)) {
        numbers++;
        number_bytes += strlen(netc_cell_text(record, column));
      }
  }
  if (!split || 2 * split < (size_t)sample->count || (delimiter == ' ' && 2 * numbers <= cells))
    return 0;
  return 1 + number_bytes;
}

static char find_delimiter(netc_sample *sample, netc_bytes content, const netc_csv_hints *hints,
                           netc_problem *problem) {
  char best = hints->decimal_comma ? ';' : ',';
  size_t best_rating = 0;
  for (const char *delimiter = hints->decimal_comma ? "\t;|" : "\t;,|"; *delimiter; delimiter++) {
    take_sample(sample, content, *delimiter, problem);
    size_t rating = rate_delimiter(sample, *delimiter);
    best = rating > best_rating ? *delimiter : best;
    best_rating = rating > best_rating ? rating : best_rating;
  }
  if (best_rating)
    return best;
  take_sample(sample, content, ' ', problem);
  if (rate_delimiter(sample, ' '))
    return ' ';
  // Decimal commas beside commas as delimiters are in quotes, which split nothing.
  return memchr(content.bytes, '"', content.size) ? ',' : best;
}

static int count_alike(const netc_sample *sample, int cells) {
  int alike = 0;
  for (int at = 0; at < sample->count; at++)
    alike += sample->records[at].count == cells;
  return alike;
}

// The table's records are those with the most usual number of cells.
static int find_width(const netc_sample *sample) {
  int usual = 0, most_alike = 0, width = 1;
  for (int at = 0; at < sample->count; at++) {
    int cells = sample->records[at].count, alike = count_alike(sample, cells);
    if (alike > most_alike || (alike == most_alike && cells > usual)) {
      usual = cells;
      most_alike = alike;
    }
  }
  for (int at = 0; at < sample->count; at++)
    if (sample->records[at].count == usual && sample->records[at].extent > width)
      width = sample->records[at].extent;
  return width;
}

bool netc_find_layout(netc_layout *layout, netc_bytes content, const netc_csv_request *request,
                      netc_problem *problem) {
  *layout = (netc_layout){0};
  layout->delimiter = find_delimiter(&layout->sample, content, &request->hints, problem);
  netc_describe(problem, "it has no rows");
  take_sample(&layout->sample, content, layout->delimiter, problem);
  layout->width = find_width(&layout->sample);
  return layout->sample.count && netc_find_header(layout, request, problem) &&
         netc_choose_columns(layout, request->columns, problem);
}

void netc_free_layout(netc_layout *layout) {
  clear_sample(&layout->sample);
  free(layout->columns);
}
