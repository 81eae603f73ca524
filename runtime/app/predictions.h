// A net's outputs for people and spreadsheets: a line for each row, with class names where they are known.
#ifndef NETC_APP_PREDICTIONS_H
#define NETC_APP_PREDICTIONS_H

#include "session.h"

bool netc_print_predictions(const netc_session *session, netc_feed *feed, int64_t rows);
bool netc_tabulate_predictions(const netc_session *session, netc_feed *feed, int64_t rows);

// One row of an output. An output without rows has one for each batch.
typedef struct {
  const void *elements;
  netc_type type;
  int64_t count;
} netc_row;

int64_t netc_row_width(const netc_tensor *output);
netc_row netc_row_of(const netc_tensor *output, const void *elements, int64_t index);

static inline double netc_value_at(netc_row row, int64_t index) {
  return netc_load_number(row.elements, row.type, index);
}

// Whether each row is a list of floats, which could be a score for each class.
bool netc_may_be_scores(const netc_tensor *output);

// The names of the classes that an output scores or chooses among, or NULL.
json_t *netc_classes_of(const netc_session *session, const netc_tensor *output);

// Refuses a list from --classes that suits no output.
bool netc_check_given_classes(const netc_session *session);

// The class that comes next in order of falling score, after `previous` unless that is -1; or -1.
int64_t netc_next_best(netc_row row, int64_t previous);

#endif
