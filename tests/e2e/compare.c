#include "e2e/compare.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The high bits of a 64-bit linear congruence, from 0 to below 1.
static double random_fraction(Random *random) {
  random->state = random->state * 6364136223846793005U + 1442695040888963407U;
  return ldexp((double)(random->state >> 11), -53);
}

int random_below(Random *random, int limit) {
  return (int)(random_fraction(random) * limit);
}

double random_between(Random *random, double low, double high) {
  return low + random_fraction(random) * (high - low);
}

LoadedNet *load_text(const char *text, Precision precision) {
  return load_net(&(Recipe){.text = text, .target = {.device = test_device(), .precision = precision}});
}

void set_input(LoadedNet *net, const char *name, Values values) {
  Values input = net_input(net, name);
  CU_ASSERT_FATAL(values.count <= input.count);
  memcpy(input.values, values.values, (size_t)values.count * sizeof(double));
}

int32_t read_word(LoadedNet *net, netc_control word) {
  int32_t words[NETC_CONTROL_COUNT];
  CU_ASSERT_FATAL(NET_FUNCTION(net, netc_read_control)(net_model(net), words) == NETC_OK);
  return words[word];
}

void write_word(LoadedNet *net, netc_control word, int32_t value) {
  int32_t words[NETC_CONTROL_COUNT];
  CU_ASSERT_FATAL(NET_FUNCTION(net, netc_read_control)(net_model(net), words) == NETC_OK);
  words[word] = value;
  CU_ASSERT_FATAL(NET_FUNCTION(net, netc_write_control)(net_model(net), words) == NETC_OK);
}

void draw_inputs(LoadedNet *net, const char *text, Random *random) {
  const netc_net *description = net_description(net);
  for (int slot = 0; slot < description->input_count; slot++) {
    const netc_tensor *tensor = &description->inputs[slot];
    bool whole = tensor->type == NETC_TYPE_I32 || tensor->type == NETC_TYPE_U8;
    double low = whole ? 0 : -1, high = tensor->type == NETC_TYPE_U8 ? 256 : 1 + whole;
    const char *label = arena_printf(test_arena, "#! range %s ", tensor->name);
    char *range = strstr(text, label);
    if (range) {
      low = strtod(range + strlen(label), &range);
      high = strtod(range, NULL);
    }
    Values input = net_input(net, tensor->name);
    for (int64_t at = 0; at < input.count; at++) {
      double value = random_between(random, low, high);
      input.values[at] = whole ? floor(value) : (float)value;
    }
  }
}

typedef LIST(const char *) Names;

static Names weight_names(const LoadedNet *net) {
  const netc_net *description = net_description(net);
  Names names = {0};
  for (int at = 0; at < description->state_count; at++)
    if (description->states[at].is_weight)
      PUSH(test_arena, names, description->states[at].tensor.name);
  return names;
}

void shake_weights(LoadedNet *net, Random *random) {
  Names names = weight_names(net);
  EACH (name, names) {
    Values weight = read_state(net, name);
    double reach = fmin(0.2, 2 / sqrt((double)weight.count));
    for (int64_t at = 0; at < weight.count; at++)
      weight.values[at] = (float)(weight.values[at] + random_between(random, -reach, reach));
    write_state(net, name, weight.values);
  }
}

LoadedNet *load_sample(const char *name, Target target, Random *random) {
  const char *path = arena_printf(test_arena, "tests/e2e/nets/%s.net", name);
  LoadedNet *net = load_net(&(Recipe){.path = path, .target = target});
  if (!net)
    return NULL;
  char head[1024] = {0}; // which holds the inputs' ranges
  FILE *file = fopen(path, "r");
  CU_ASSERT_FATAL(file && fread(head, 1, sizeof head - 1, file) > 0);
  fclose(file);
  draw_inputs(net, head, random);
  shake_weights(net, random);
  return net;
}

void copy_data(LoadedNet *from, LoadedNet *to) {
  Names names = weight_names(to);
  EACH (name, names)
    write_state(to, name, read_state(from, name).values);
  const netc_net *description = net_description(to);
  for (int slot = 0; slot < description->input_count; slot++) {
    const char *name = description->inputs[slot].name;
    set_input(to, name, (Values){net_input(from, name).values, net_input(to, name).count});
  }
}

PRINTF_LIKE(1, 2) static bool fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  puts(arena_vprintf(test_arena, format, arguments));
  va_end(arguments);
  CU_FAIL("the values differ, as printed above");
  return false;
}

static bool expect_count(const char *name, Values got, Values wanted) {
  return got.count == wanted.count ||
         fail("%s has %lld elements, not %lld", name, (long long)got.count, (long long)wanted.count);
}

// 0 for two NaNs or two like infinities, and infinite for one.
static double distance(double a, double b) {
  if (a == b || (isnan(a) && isnan(b)))
    return 0;
  return isfinite(a) && isfinite(b) ? fabs(a - b) : INFINITY;
}

static double finite_size(double x) {
  return isfinite(x) ? fabs(x) : 0;
}

bool expect_values(const char *name, Values got, Values wanted, double tolerance) {
  if (!expect_count(name, got, wanted))
    return false;
  for (int64_t at = 0; at < got.count; at++)
    if (distance(got.values[at], wanted.values[at]) > tolerance * finite_size(wanted.values[at]))
      return fail("%s[%lld] is %.12g, not %.12g", name, (long long)at, got.values[at], wanted.values[at]);
  CU_PASS();
  return true;
}

bool expect_result(LoadedNet *net, const char *name, Values wanted, double tolerance) {
  return expect_values(name, net_result(net, name), wanted, tolerance);
}

bool expect_near(const char *name, Values got, Values wanted, double tolerance, double floor) {
  if (!expect_count(name, got, wanted))
    return false;
  double error = 0, size = 0;
  for (int64_t at = 0; at < got.count; at++) {
    error = hypot(error, distance(got.values[at], wanted.values[at]));
    size = hypot(size, finite_size(wanted.values[at]));
  }
  error /= fmax(size, floor * sqrt((double)got.count));
  if (error > tolerance)
    return fail("%s is off by %.2g, and the limit is %.2g", name, error, tolerance);
  CU_PASS();
  return true;
}

// A gradient that cancels, such as a bias's before a norm, is rounding noise of its terms.
static const double NOISE_FLOOR = 0.02;

bool expect_same_program(LoadedNet *net, LoadedNet *reference, netc_program_kind kind, double tolerance) {
  const netc_program *program = &net_description(reference)->programs[kind];
  if (!program->execute)
    return true;
  copy_data(reference, net);
  run_net(reference, kind);
  run_net(net, kind);
  bool same = true;
  for (int slot = 0; slot < program->result_count; slot++) {
    const char *name = program->results[slot].tensor->name;
    same &= expect_near(name, net_result(net, name), net_result(reference, name), tolerance, NOISE_FLOOR);
  }
  Names names = weight_names(reference);
  EACH (name, names)
    same &= expect_near(name, read_state(net, name), read_state(reference, name), tolerance, NOISE_FLOOR);
  return same || fail("that was in program %d", kind);
}

// The second training step reads what the first left, and the last prediction the weights of both.
bool expect_same_programs(LoadedNet *net, LoadedNet *reference, double tolerance) {
  const netc_program_kind kinds[] = {NETC_PREDICT, NETC_EVALUATE, NETC_GRADIENTS,
                                     NETC_TRAIN,   NETC_TRAIN,    NETC_PREDICT};
  for (int at = 0; at < COUNT_OF(kinds); at++)
    if (!expect_same_program(net, reference, kinds[at], tolerance))
      return false;
  return true;
}

// Every run draws the same random numbers.
static double run_loss(LoadedNet *net) {
  write_word(net, NETC_DRAW, 0);
  run_net(net, NETC_GRADIENTS);
  return net_result(net, "loss").values[0];
}

static double loss_after_move(LoadedNet *net, const char *name, const double *direction, double length) {
  Values kept = read_state(net, name), moved = read_state(net, name);
  for (int64_t at = 0; at < moved.count; at++)
    moved.values[at] += length * direction[at];
  write_state(net, name, moved.values);
  double loss = run_loss(net);
  write_state(net, name, kept.values);
  return loss;
}

// A step may cross a kink, so a miss is tried again with a shorter one. A wrong gradient misses every time.
static bool expect_gradient(LoadedNet *net, const char *name, Values gradient, Random *random) {
  static const double lengths[] = {1e-5, 1e-6, 1e-7, 1e-8};
  double *direction = NEW_ARRAY(test_arena, double, gradient.count), slope = 0, size = 0, found = 0;
  for (int64_t at = 0; at < gradient.count; at++) {
    direction[at] = random_between(random, -1, 1);
    slope += direction[at] * gradient.values[at];
    size = hypot(size, gradient.values[at]);
  }
  for (int at = 0; at < COUNT_OF(lengths); at++) {
    double above = loss_after_move(net, name, direction, lengths[at]);
    found = (above - loss_after_move(net, name, direction, -lengths[at])) / (2 * lengths[at]);
    if (fabs(found - slope) <= 1e-6 * size + 1e-14 * (1 + fabs(above)) / lengths[at]) {
      CU_PASS();
      return true;
    }
  }
  return fail("the gradient of %s gives a slope of %.9g, and finite differences %.9g", name, slope, found);
}

bool expect_gradients(LoadedNet *net, Random *random) {
  const netc_program *program = &net_description(net)->programs[NETC_GRADIENTS];
  bool right = true;
  for (int slot = 0; slot < program->result_count; slot++) {
    const char *name = program->results[slot].tensor->name;
    if (strncmp(name, "grad.", strlen("grad.")) != 0)
      continue;
    run_loss(net);
    right &= expect_gradient(net, name + strlen("grad."), net_result(net, name), random);
  }
  return right;
}
