#include "onnx/blocks.h"

#include <assert.h>
#include <stdbool.h>
#include <string.h>

// Each is a signature and a body, and calls only those above it. Defaults are those of ONNX's attributes.
static const char *const blocks[][2] = {
    {"sign(x)", "return where(x > 0, 1, where(x < 0, -1, x * 0))"},
    {"ceil(x)", "return -floor(-x)"},
    {"round(x)", "low = floor(x)\n"
                 "return low + (x - low > 0.5 or x - low == 0.5 and low % 2 == 1)"},
    {"reciprocal(x)", "return 1 / x"},
    {"tan(x)", "return sin(x) / cos(x)"},
    {"sinh(x)", "return (exp(x) + exp(-x)) / 2 * tanh(x)"},
    {"cosh(x)", "return (exp(x) + exp(-x)) / 2"},
    {"is_nan(x)", "return x != x"},
    {"is_inf(x, detect_negative=1, detect_positive=1)",
     "return detect_negative and x == -inf or detect_positive and x == inf"},
    {"fmod(a, b)", "return sign(a) * (abs(a) % abs(b))"},
    {"divide_truncating(a, b)", "return (a - fmod(a, b)) // b"},
    {"prelu(x, slope)", "return where(x < 0, slope * x, x)"},
    {"hardsigmoid(x, alpha=0.2, beta=0.5)", "return clamp(alpha * x + beta, 0, 1)"},
    {"selu(x, alpha=1.67326319, gamma=1.05070102)", "return gamma * elu(x, alpha)"},
    {"celu(x, alpha=1)", "return where(x > 0, x, alpha * (exp(minimum(x, 0) / alpha) - 1))"},
    {"softsign(x)", "return x / (1 + abs(x))"},
    {"thresholded_relu(x, alpha=1)", "return where(x > alpha, x, 0)"},
    {"shrink(x, bias=0, lambd=0.5)", "return where(x < -lambd, x + bias, where(x > lambd, x - bias, 0))"},
    {"argmin(x, axis)", "return argmax(-x, axis)"},
    {"hardmax(x, axis)",
     "places = reshape(arange(shape(x)[axis]), [-1] + [1, 1, 1, 1, 1, 1, 1][:len(shape(x)) - 1 - axis])\n"
     "return float(places == unsqueeze(argmax(x, axis), axis))"},
    {"l1_norm(x, axis=none, keepdims=false)", "return sum(abs(x), axis, keepdims)"},
    {"sum_of_squares(x, axis=none, keepdims=false)", "return sum(x * x, axis, keepdims)"},
    {"l2_norm(x, axis=none, keepdims=false)", "return sqrt(sum_of_squares(x, axis, keepdims))"},
    {"log_sum(x, axis=none, keepdims=false)", "return log(sum(x, axis, keepdims))"},
    {"log_sum_exp(x, axis=none, keepdims=false)",
     "greatest = stop_grad(max(x, axis, keepdims=true))\n"
     "shift = where(abs(greatest) == inf, 0, greatest)\n"
     "return log_sum(exp(x - shift), axis, keepdims) + sum(shift, axis, keepdims)"},
    {"inverse_deviation(x, axis, eps)", "centred = x - mean(x, axis, keepdims=true)\n"
                                        "return rsqrt(mean(centred * centred, axis, keepdims=true) + eps)"},
    {"normalize(x, axis, eps)",
     "return (x - mean(x, axis, keepdims=true)) * inverse_deviation(x, axis, eps)"},
    {"local_response_norm(x, size, alpha=0.0001, beta=0.75, bias=1)",
     "squares = pad(reshape(x * x, [shape(x)[0], 1, shape(x)[1], -1]), [[(size - 1) // 2, size // 2], [0, "
     "0]])\n"
     "return x / pow(bias + alpha * reshape(avgpool(squares, [size, 1], stride=1), shape(x)), beta)"},
    {"from_end(index, size)", "return where(index < 0, index + size, index)"},
    {"triangle(x, k, upper)", "offset = arange(shape(x)[-1]) - arange(shape(x)[-2])[:, none]\n"
                              "return where(if upper then offset >= k else offset <= k, x, 0)"},
    {"take_clamped(x, cells, axis)", "return take(x, clamp(cells, 0, shape(x)[axis] - 1), axis)"},
    {"resize_nearest(x, axis, count, step, start, unit)",
     "# Cell i comes from (step * i + start) / unit.\n"
     "return take_clamped(x, (step * arange(count) + start) // unit, axis)"},
    {"share_along(x, axis, shares)",
     "return x * reshape(shares, [-1] + [1, 1, 1, 1, 1, 1, 1][:len(shape(x)) - 1 - axis])"},
    {"resize_linear(x, axis, count, step, start, unit)",
     "# Cell i comes from (step * i + start) / unit.\n"
     "source = step * arange(count) + start\n"
     "low = take_clamped(x, source // unit, axis)\n"
     "return low + share_along(take_clamped(x, source // unit + 1, axis) - low, axis, source % unit / unit)"},
    {"add_cubic_tap(total, x, axis, source, unit, tap, a)",
     "d = abs(source % unit / unit - tap)\n"
     "shares = where(d <= 1, ((a + 2) * d - a - 3) * d * d + 1, a * (((d - 5) * d + 8) * d - 4))\n"
     "return total + share_along(take_clamped(x, source // unit + tap, axis), axis, shares)"},
    {"resize_cubic(x, axis, count, step, start, unit, a)",
     "# Cell i comes from (step * i + start) / unit.\n"
     "source = step * arange(count) + start\n"
     "return 0 |> for tap in -1..3 { add_cubic_tap(x, axis, source, unit, tap, a) }"},
    {"gru_step(states, inputs, t, r, bias, lengths)",
     "# The list holds the state, then the outputs so far.\n"
     "h = states[0]\n"
     "n = shape(h)[1]\n"
     "gates = sigmoid(inputs[:, t, :2 * n] + dense(h, 2 * n, weight=r[:2 * n], bias=bias[:2 * n]))\n"
     "fresh = tanh(inputs[:, t, 2 * n:] + dense(gates[:, :n] * h, n, weight=r[2 * n:], bias=bias[2 * n:]))\n"
     "next = fresh + gates[:, n:] * (h - fresh)\n"
     "is_real = lengths == none or lengths[:, none] > t\n"
     "return [where(is_real, next, h)] + states[1:] + [where(is_real, next, 0)[:, none]]"},
    {"gru_direction(x, h0, lengths, weights, backwards)",
     "inputs = dense(x, shape(weights[0])[0], weight=weights[0], bias=weights[2])\n"
     "count = shape(x)[1]\n"
     "states = [h0] |> for i in 0..count {\n"
     "  gru_step(inputs, if backwards then count - 1 - i else i, weights[1], weights[3], lengths)\n"
     "}\n"
     "return if backwards then flip(concat(states[1:]), 1) else concat(states[1:]), states[0][:, none]"},
    {"gru_both_ways(x, h0, lengths, weights)",
     "y, h = gru_direction(x, h0[:, 0], lengths, weights[:4], false)\n"
     "y_reverse, h_reverse = gru_direction(x, h0[:, 1], lengths, weights[4:], true)\n"
     "return concat([y, y_reverse], axis=2), concat([h, h_reverse])"},
    {"gru_reset_first(x, hidden, weights, bidirectional=false, lengths=none, h0=none)",
     "# Unlike `gru`, it applies the reset gate before the product. Its steps are unrolled.\n"
     "first = if h0 == none then zeros([shape(x)[0], 1 + bidirectional, hidden]) else h0\n"
     "return if bidirectional then gru_both_ways(x, first, lengths, weights)\n"
     "  else gru_direction(x, first[:, 0], lengths, weights, false)"},
};

static_assert(COUNT_OF(blocks) <= 64, "a BlockSet has a bit for each");

static size_t name_length(int block) {
  return strcspn(blocks[block][0], "(");
}

BlockSet block_named(const char *name) {
  for (int at = 0; at < COUNT_OF(blocks); at++)
    if (strlen(name) == name_length(at) && strncmp(name, blocks[at][0], name_length(at)) == 0)
      return (BlockSet)1 << at;
  return 0;
}

static bool calls(int caller, int callee) {
  return memmem(blocks[caller][1], strlen(blocks[caller][1]), blocks[callee][0], name_length(callee) + 1);
}

static void write_block(Writer *out, const char *signature, const char *body) {
  write_line(out, "block %s {", signature);
  for (size_t length; *body; body += length + (body[length] == '\n')) {
    length = strcspn(body, "\n");
    write_line(out, "  %.*s", (int)length, body);
  }
  write_line(out, "}");
  write_blank_line(out);
}

void write_blocks(Writer *out, BlockSet wanted) {
  for (int caller = COUNT_OF(blocks) - 1; caller >= 0; caller--)
    for (int callee = 0; callee < caller && wanted >> caller & 1; callee++)
      wanted |= (BlockSet)calls(caller, callee) << callee;
  for (int at = 0; at < COUNT_OF(blocks); at++)
    if (wanted >> at & 1)
      write_block(out, blocks[at][0], blocks[at][1]);
}
