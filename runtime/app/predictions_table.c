// `predict -o FILE.csv`: a column for each element of each output, and one for its class where those are
// known.
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "console.h"
#include "predictions.h"
#include "sweep.h"

typedef struct {
  const netc_session *session;
  const netc_program *program;
  const netc_source *images; // whose paths name the rows, or NULL
  FILE *out;
} Table;

// An apostrophe keeps a spreadsheet from running the text as a formula.
static void write_text_cell(FILE *out, const char *text) {
  fputs(*text && strchr("=+-@\t\r", *text) ? "\"'" : "\"", out);
  for (; *text; text++)
    fprintf(out, *text == '"' ? "\"%c" : "%c", *text);
  fputc('"', out);
}

static void write_header(const Table *table) {
  fputs(table->images ? "file" : "row", table->out);
  for (int slot = 0; slot < table->program->result_count; slot++) {
    const netc_tensor *output = table->program->results[slot].tensor;
    const int64_t width = netc_row_width(output);
    for (int64_t at = 0; at < width; at++)
      fprintf(table->out, width > 1 ? ",%s.%" PRId64 : ",%s", output->name, at);
    if (netc_classes_of(table->session, output))
      fprintf(table->out, ",%s.name", output->name);
  }
  fputc('\n', table->out);
}

static void write_output(const Table *table, const netc_tensor *output, netc_row row) {
  for (int64_t at = 0; at < row.count; at++)
    fprintf(table->out, ",%.*g", row.type == NETC_TYPE_F32 ? 9 : 17, netc_value_at(row, at));
  json_t *classes = netc_classes_of(table->session, output);
  if (!classes)
    return;
  const int64_t chosen = netc_is_real(row.type) ? netc_next_best(row, -1) : (int64_t)netc_value_at(row, 0);
  const char *name = json_string_value(json_array_get(classes, (size_t)chosen));
  fputc(',', table->out);
  write_text_cell(table->out, name ? name : "");
}

static bool check_stream(const Table *table, bool is_sound) {
  return is_sound || NETC_REFUSE(table->session->problem, "cannot write %s: %s",
                                 table->session->arguments->output, strerror(errno));
}

static bool write_harvest(void *context, const netc_harvest *harvest, netc_problem *problem) {
  const Table *table = context;
  for (int64_t index = 0; index < harvest->rows; index++) {
    if (table->images)
      write_text_cell(table->out, table->images->album.paths[harvest->first_row + index]);
    else
      fprintf(table->out, "%" PRId64, harvest->first_row + index);
    for (int slot = 0; slot < table->program->result_count; slot++) {
      const netc_tensor *output = table->program->results[slot].tensor;
      const int64_t own_index = output->batched ? index : index / netc_batch_rows();
      write_output(table, output, netc_row_of(output, harvest->results[slot], own_index));
    }
    fputc('\n', table->out);
  }
  return check_stream(table, fflush(table->out) == 0 && !ferror(table->out)) &&
         netc_may_go_on(table->session->arguments->output, problem);
}

bool netc_tabulate_predictions(const netc_session *session, netc_feed *feed, int64_t rows) {
  Table table = {session, &netc_description.programs[NETC_PREDICT], netc_find_image_rows(&session->data),
                 NULL};
  netc_draft draft;
  netc_defer_interrupts();
  if (!netc_begin_draft(&draft, session->arguments->output, session->problem))
    return false;
  table.out = fdopen(dup(draft.descriptor), "w");
  bool is_written = check_stream(&table, table.out != NULL);
  if (table.out) {
    write_header(&table);
    is_written = netc_sweep(feed, NETC_PREDICT, rows, write_harvest, &table, session->problem);
    fclose(table.out);
  }
  return netc_end_draft(&draft, is_written, session->problem);
}
