// The command `eval`.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "session.h"
#include "sweep.h"

// JSON has no words for what is not finite; these are the ones that Python and JavaScript use.
static void print_json(const double *means) {
  for (int measure = 0; measure < netc_measure_count(); measure++) {
    const double mean = means[measure];
    printf("%s\"%s\": ", measure ? ", " : "{", netc_measure_name(measure));
    if (isfinite(mean))
      printf("%.*g", strcmp(netc_description.precision, "f64") == 0 ? 17 : 9, mean);
    else
      fputs(isnan(mean) ? "NaN" : mean > 0 ? "Infinity" : "-Infinity", stdout);
  }
  puts("}");
}

static void print_lines(const double *means) {
  for (int measure = 0; measure < netc_measure_count(); measure++)
    printf("%s %.6g\n", netc_measure_name(measure), means[measure]);
}

bool netc_command_eval(netc_session *session) {
  double *means = calloc((size_t)netc_measure_count(), sizeof *means);
  if (!means)
    return NETC_REFUSE(session->problem, "out of memory");
  netc_feed feed;
  const bool is_done =
      netc_open_feed(&feed, session->model, &session->data, session->data.rows, session->problem) &&
      netc_measure(&feed, means, session->problem);
  if (is_done)
    (session->arguments->json ? print_json : print_lines)(means);
  netc_close_feed(&feed);
  free(means);
  return is_done;
}
