// Runs the front end on a piece of text.
#ifndef TESTS_FRONT_HARNESS_H
#define TESTS_FRONT_HARNESS_H

#include "front/front.h"
#include "harness.h"

typedef struct {
  bool succeeded;
  Traces traces;
  const Diagnostics *diagnostics;
} Traced;

Traced try_trace(const FrontOptions *options);

// Wraps statements in a net that has x [2, 3], image [2, 4, 6, 6], steps [2, 5, 3] and the ints ids [2].
// `items` go before it, on its first line, and the statements start on the second.
const char *sample_net(const char *items, const char *statements);

// The text must be valid, and give valid graphs.
Traces trace_text(const char *text);

// The text must be refused, first for this line and with these words.
void expect_error(const char *text, int line, const char *words);

void expect_same_text(const char *actual, const char *expected);

#endif
