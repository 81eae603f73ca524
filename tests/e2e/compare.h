// Random data, and the ways in which tests judge a net: against numbers, finite differences or another net.
// Each check prints what is wrong, fails the test, and returns false.
#ifndef TESTS_E2E_COMPARE_H
#define TESTS_E2E_COMPARE_H

#include "e2e/harness.h"

#define VALUES(...) ((Values){(double[]){__VA_ARGS__}, COUNT_OF(((double[]){__VA_ARGS__}))})

typedef struct {
  uint64_t state;
} Random;

int random_below(Random *random, int limit);
double random_between(Random *random, double low, double high);

// Loads a net's text on test_device(). As load_net does, it may return NULL.
LoadedNet *load_text(const char *text, Precision precision);

void set_input(LoadedNet *net, const char *name, Values values);
int32_t read_word(LoadedNet *net, netc_control word);
void write_word(LoadedNet *net, netc_control word, int32_t value);

// Floats are from -1 to 1 and ints are 0 or 1, unless the text has a line `#! range NAME LOW HIGH`.
void draw_inputs(LoadedNet *net, const char *text, Random *random);

// Loads tests/e2e/nets/NAME.net, with drawn inputs and shaken weights. It too may return NULL.
LoadedNet *load_sample(const char *name, Target target, Random *random);

// Moves every weight a little, since those that start at 0 or 1 would hide mistakes.
void shake_weights(LoadedNet *net, Random *random);

// Copies the weights, and as much of each input as `to` has room for.
void copy_data(LoadedNet *from, LoadedNet *to);

// Each element is within `tolerance` of the wanted one, relative to that. NaN and infinities must match.
bool expect_values(const char *name, Values got, Values wanted, double tolerance);
bool expect_result(LoadedNet *net, const char *name, Values wanted, double tolerance);

// The same in the 2-norm of the whole tensor. Its elements count as having a size of at least `floor`.
bool expect_near(const char *name, Values got, Values wanted, double tolerance, double floor);

// Runs one program of both nets on the same data, and compares the results and then the weights.
bool expect_same_program(LoadedNet *net, LoadedNet *reference, netc_program_kind kind, double tolerance);
bool expect_same_programs(LoadedNet *net, LoadedNet *reference, double tolerance);

// Compares each weight's gradient with the loss's central difference in a random direction. Needs f64.
bool expect_gradients(LoadedNet *net, Random *random);

#endif
