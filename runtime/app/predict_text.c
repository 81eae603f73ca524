#include "predict_text.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <unistd.h>

#include "console.h"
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

// One row of an output.
typedef struct {
  const void *elements;
  netc_type type;
  int64_t count;
} Row;

static double value_at(Row row, int64_t index) {
  return netc_load_number(row.elements, row.type, index);
}

static int64_t row_elements(const netc_tensor *output) {
  return (int64_t)netc_tensor_count(output) / (output->batched ? netc_batch_rows() : 1);
}

static bool is_real(netc_type type) {
  return netc_is_float(netc_element_of(type));
}

static bool may_be_scores(const netc_tensor *output) {
  return is_real(output->type) && row_elements(output) > 1 &&
         row_elements(output) == output->shape[output->rank > 1 ? 1 : 0];
}

// Scores go with a list of their own length, or as a net's only output with a shorter one. A lone int goes
// with the only list that there is.
static json_t *classes_of(const Printing *printing, const netc_tensor *output) {
  json_t *lists = printing->session->classes, *found = NULL, *list;
  const bool is_only_output = printing->program->result_count == 1;
  const bool is_label = !is_real(output->type) && row_elements(output) == 1;
  int fitting = 0;
  const char *input;
  json_object_foreach(lists, input, list) {
    const int64_t length = (int64_t)json_array_size(list), width = row_elements(output);
    if (is_label || (may_be_scores(output) && (length == width || (length < width && is_only_output)))) {
      found = list;
      fitting++;
    }
  }
  return fitting == 1 ? found : NULL;
}

static void print_class(json_t *classes, int64_t number) {
  const char *name = json_string_value(json_array_get(classes, (size_t)number));
  if (name)
    netc_put_text(name, stdout);
  else
    printf("class %" PRId64, number);
}

// The class that comes next in order of falling score, after `previous` unless that is -1; or -1.
static int64_t next_best(Row row, int64_t previous) {
  const double bound = previous < 0 ? INFINITY : value_at(row, previous);
  int64_t best = -1;
  for (int64_t at = 0; at < row.count; at++) {
    const double value = value_at(row, at);
    if ((value < bound || (value == bound && at > previous)) && (best < 0 || value > value_at(row, best)))
      best = at;
  }
  return best;
}

// Scores that are not probabilities already are taken for logits.
static double probability_of(Row row, int64_t index) {
  double sum = 0, ratios = 0;
  bool has_negative = false;
  for (int64_t at = 0; at < row.count; at++) {
    sum += value_at(row, at);
    ratios += exp(value_at(row, at) - value_at(row, index));
    has_negative |= value_at(row, at) < 0;
  }
  return !has_negative && fabs(sum - 1) < 1e-3 ? value_at(row, index) : 1 / ratios;
}

static void print_best(Row row, json_t *classes, int64_t count) {
  for (int64_t rank = 0, best = -1; rank < count && (best = next_best(row, best)) >= 0; rank++) {
    fputs(rank ? ", " : " ", stdout);
    print_class(classes, best);
    printf(" (%.1f%%)", 100 * probability_of(row, best));
  }
}

static void print_values(Row row, int64_t first, int64_t end) {
  for (int64_t at = first; at < end; at++)
    printf(is_real(row.type) ? " %.6g" : " %.0f", value_at(row, at));
}

static void print_ends(Row row, const netc_tensor *output) {
  print_values(row, 0, ENDS_SHOWN);
  printf(" ...");
  print_values(row, row.count - ENDS_SHOWN, row.count);
  printf("  %s", netc_format_shape(output->rank - output->batched, output->shape + output->batched).text);
}

static void print_output(const Printing *printing, const netc_tensor *output, const char *elements,
                         int64_t index) {
  const int64_t count = row_elements(output), top = printing->session->arguments->top;
  const Row row = {elements + (size_t)(index * count) * netc_type_bytes(output->type), output->type, count};
  json_t *classes = classes_of(printing, output);
  printf("%s:", output->name);
  if (may_be_scores(output) && (top != NETC_NOT_GIVEN || (classes && count > FEW_CLASSES))) {
    print_best(row, classes, top == NETC_NOT_GIVEN ? TOP_OF_MANY : top);
    return;
  }
  if (printing->is_terminal && count > MOST_ON_TERMINAL)
    print_ends(row, output);
  else
    print_values(row, 0, count);
  if (classes && is_real(output->type)) {
    printf("  ->");
    print_best(row, classes, 1);
  } else if (classes) {
    printf("  -> ");
    print_class(classes, (int64_t)value_at(row, 0));
  }
}

static void print_row(const Printing *printing, const netc_harvest *harvest, int64_t index) {
  const netc_source *images = netc_find_images(&printing->session->data);
  if (images && images->input->batched)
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

// Puts the list of --classes in the place of those that came with the weights.
static bool adopt_classes(const Printing *printing, const char *path) {
  const netc_session *session = printing->session;
  json_t *list = netc_read_class_names(path, session->problem);
  json_object_clear(session->classes);
  if (!list || json_object_set_new(session->classes, "given", list) != 0)
    return false;
  for (int slot = 0; slot < printing->program->result_count; slot++) {
    const netc_tensor *output = printing->program->results[slot].tensor;
    if (classes_of(printing, output) &&
        (!is_real(output->type) || row_elements(output) == (int64_t)json_array_size(list)))
      return true;
  }
  return NETC_REFUSE(session->problem, "%s names %zu classes, and no output has that many scores", path,
                     json_array_size(list));
}

bool netc_print_outputs(const netc_session *session, netc_feed *feed, int64_t rows) {
  Printing printing = {.session = session,
                       .program = &netc_description.programs[NETC_PREDICT],
                       .is_terminal = isatty(STDOUT_FILENO)};
  if (session->arguments->classes && !adopt_classes(&printing, session->arguments->classes))
    return false;
  return netc_sweep(feed, NETC_PREDICT, rows, print_harvest, &printing, session->problem) ||
         printing.print_error == EPIPE;
}
