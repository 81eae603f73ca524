// `predict` without -o.
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <unistd.h>

#include "console.h"
#include "predictions.h"
#include "sweep.h"

// A row of up to FEW_CLASSES scores is shown whole, and a longer one by its TOP_OF_MANY best.
enum { FEW_CLASSES = 20, TOP_OF_MANY = 5 };

// A terminal gets only the ends of a long row.
enum { MOST_ON_TERMINAL = 100, ENDS_SHOWN = 4 };

typedef struct {
  const netc_session *session;
  const netc_program *program;
  bool is_terminal;
  int print_error;
} Printing;

static void print_class(json_t *classes, int64_t number) {
  const char *name = json_string_value(json_array_get(classes, (size_t)number));
  if (name)
    netc_put_text(name, stdout);
  else
    printf("class %" PRId64, number);
}

// Scores that are not probabilities already are taken for logits.
static double probability_of(netc_row row, int64_t index) {
  double sum = 0, ratios = 0;
  bool has_negative = false;
  for (int64_t at = 0; at < row.count; at++) {
    sum += netc_value_at(row, at);
    ratios += exp(netc_value_at(row, at) - netc_value_at(row, index));
    has_negative |= netc_value_at(row, at) < 0;
  }
  return !has_negative && fabs(sum - 1) < 1e-3 ? netc_value_at(row, index) : 1 / ratios;
}

static void print_best(netc_row row, json_t *classes, int64_t count) {
  for (int64_t rank = 0, best = -1; rank < count && (best = netc_next_best(row, best)) >= 0; rank++) {
    fputs(rank ? ", " : " ", stdout);
    print_class(classes, best);
    printf(" (%.1f%%)", 100 * probability_of(row, best));
  }
}

static void print_values(netc_row row, int64_t first, int64_t end) {
  for (int64_t at = first; at < end; at++)
    printf(netc_is_real(row.type) ? " %.6g" : " %.0f", netc_value_at(row, at));
}

static void print_ends(netc_row row, const netc_tensor *output) {
  print_values(row, 0, ENDS_SHOWN);
  printf(" ...");
  print_values(row, row.count - ENDS_SHOWN, row.count);
  printf("  %s", netc_format_shape(output->rank - output->batched, output->shape + output->batched).text);
}

static void print_output(const Printing *printing, const netc_tensor *output, const char *elements,
                         int64_t index) {
  const netc_row row = netc_row_of(output, elements, index);
  const int64_t count = row.count, top = printing->session->arguments->top;
  json_t *classes = netc_classes_of(printing->session, output);
  printf("%s:", output->name);
  if (netc_may_be_scores(output) && (top != NETC_NOT_GIVEN || (classes && count > FEW_CLASSES))) {
    print_best(row, classes, top == NETC_NOT_GIVEN ? TOP_OF_MANY : top);
    return;
  }
  if (printing->is_terminal && count > MOST_ON_TERMINAL)
    print_ends(row, output);
  else
    print_values(row, 0, count);
  if (classes && netc_is_real(output->type)) {
    printf("  ->");
    print_best(row, classes, 1);
  } else if (classes) {
    printf("  -> ");
    print_class(classes, (int64_t)netc_value_at(row, 0));
  }
}

static void print_row(const Printing *printing, const netc_harvest *harvest, int64_t index) {
  const netc_source *images = netc_find_image_rows(&printing->session->data);
  if (images)
    netc_put_text(images->album.paths[harvest->first_row + index], stdout);
  else
    printf("%" PRId64, harvest->first_row + index);
  for (int slot = 0; slot < printing->program->result_count; slot++)
    if (printing->program->results[slot].tensor->batched) {
      printf("  ");
      print_output(printing, printing->program->results[slot].tensor, harvest->results[slot], index);
    }
  puts("");
}

// Outputs without rows get a line of their own, after each batch.
static void print_batch(const Printing *printing, const netc_harvest *harvest, int64_t batch) {
  const netc_program *program = printing->program;
  const int64_t first = batch * netc_batch_rows();
  bool has_rows = false;
  for (int slot = 0; slot < program->result_count; slot++)
    has_rows |= program->results[slot].tensor->batched;
  for (int64_t index = first; has_rows && index < harvest->rows && index < first + netc_batch_rows(); index++)
    print_row(printing, harvest, index);
  for (int slot = 0; slot < program->result_count; slot++)
    if (!program->results[slot].tensor->batched) {
      print_output(printing, program->results[slot].tensor, harvest->results[slot], batch);
      puts("");
    }
}

static bool print_harvest(void *context, const netc_harvest *harvest, netc_problem *problem) {
  Printing *printing = context;
  netc_clear_status();
  for (int64_t batch = 0; batch * netc_batch_rows() < harvest->rows; batch++)
    print_batch(printing, harvest, batch);
  if (fflush(stdout) == 0 && !ferror(stdout))
    return true;
  printing->print_error = errno;
  return NETC_REFUSE(problem, "cannot print the result: %s", strerror(errno));
}

bool netc_print_predictions(const netc_session *session, netc_feed *feed, int64_t rows) {
  Printing printing = {.session = session,
                       .program = &netc_description.programs[NETC_PREDICT],
                       .is_terminal = isatty(STDOUT_FILENO)};
  return netc_sweep(feed, NETC_PREDICT, rows, print_harvest, &printing, session->problem) ||
         printing.print_error == EPIPE;
}
