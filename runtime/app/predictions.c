#include "predictions.h"

#include <math.h>

int64_t netc_row_width(const netc_tensor *output) {
  return (int64_t)netc_tensor_count(output) / (output->batched ? netc_batch_rows() : 1);
}

netc_row netc_row_of(const netc_tensor *output, const void *elements, int64_t index) {
  const int64_t count = netc_row_width(output);
  return (netc_row){(const char *)elements + (size_t)(index * count) * netc_type_bytes(output->type),
                    output->type, count};
}

bool netc_may_be_scores(const netc_tensor *output) {
  const int64_t width = netc_row_width(output);
  return netc_is_real(output->type) && width > 1 && width == output->shape[output->rank > 1 ? 1 : 0];
}

// Scores go with a list of their own length, or as a net's only output with a shorter one. A lone int goes
// with the only list that there is.
json_t *netc_classes_of(const netc_session *session, const netc_tensor *output) {
  const bool is_only_output = netc_description.programs[NETC_PREDICT].result_count == 1;
  const int64_t width = netc_row_width(output);
  const bool is_label = !netc_is_real(output->type) && width == 1;
  json_t *found = NULL, *list;
  int fitting = 0;
  const char *input;
  json_object_foreach(session->classes, input, list) {
    const int64_t length = (int64_t)json_array_size(list);
    if (is_label || (netc_may_be_scores(output) && (length == width || (length < width && is_only_output)))) {
      found = list;
      fitting++;
    }
  }
  return fitting == 1 ? found : NULL;
}

bool netc_check_given_classes(const netc_session *session) {
  const netc_program *program = &netc_description.programs[NETC_PREDICT];
  const size_t count = json_array_size(json_object_iter_value(json_object_iter(session->classes)));
  for (int slot = 0; slot < program->result_count; slot++) {
    const netc_tensor *output = program->results[slot].tensor;
    if (netc_classes_of(session, output) &&
        (!netc_is_real(output->type) || netc_row_width(output) == (int64_t)count))
      return true;
  }
  return NETC_REFUSE(session->problem, "%s names %zu classes, and no output has that many scores",
                     session->arguments->classes, count);
}

int64_t netc_next_best(netc_row row, int64_t previous) {
  const double bound = previous < 0 ? INFINITY : netc_value_at(row, previous);
  int64_t best = -1;
  for (int64_t at = 0; at < row.count; at++) {
    const double value = netc_value_at(row, at);
    if ((value < bound || (value == bound && at > previous)) &&
        (best < 0 || value > netc_value_at(row, best)))
      best = at;
  }
  return best;
}
