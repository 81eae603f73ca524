// Prints a net's outputs for a person: a line for each row, with class names where they are known.
#ifndef NETC_APP_PREDICT_TEXT_H
#define NETC_APP_PREDICT_TEXT_H

#include "session.h"

bool netc_print_outputs(const netc_session *session, netc_feed *feed, int64_t rows);

#endif
