// What range an input allows is found by trying, as a label, an id or a length out of range is a fault.
#include "mock_batch.h"

#include <math.h>
#include <stdlib.h>

#include "console.h"

enum { MOST_IDS = 1 << 24 };

static const double seconds_to_search = 1;

// Numbers from `low` up to but not including `high`; or for floats, normal ones where the two are equal.
typedef struct {
  double low, high;
} Range;

static double draw(const netc_tensor *input, Range range, uint64_t key) {
  const uint64_t bits = netc_scramble(key);
  if (range.low < range.high) {
    const double value = range.low + (range.high - range.low) * (double)(bits >> 11) * 0x1p-53;
    return netc_is_real(input->type) ? value : floor(value);
  }
  double sum = 0; // of four uniform numbers, which is close to normal
  for (int shift = 0; shift < 64; shift += 16)
    sum += (double)(bits >> shift & 0xffff) * 0x1p-16;
  return (sum - 2) * sqrt(3);
}

static int fill(const netc_mock_batch *batch, int slot, Range range) {
  const netc_tensor *input = &netc_description.inputs[slot];
  const size_t count = netc_tensor_count(input), bytes = netc_tensor_bytes(input);
  void *elements = malloc(bytes);
  if (!elements)
    return netc_fail(batch->model, NETC_ERROR_MEMORY, "out of memory");
  for (size_t at = 0; at < count; at++)
    netc_store_number(elements, input->type, (int64_t)at, draw(input, range, (uint64_t)slot << 48 | at));
  const int status = netc_device_copy(netc_run_of(batch->model), batch->inputs[slot], elements, bytes);
  free(elements);
  return status;
}

int netc_run_mock_batch(const netc_mock_batch *batch) {
  return netc_run_batch(batch->model, batch->kind, netc_description.batch, (const void *const *)batch->inputs,
                        NULL);
}

static int try_batch(const netc_mock_batch *batch) {
  const int status = netc_run_mock_batch(batch);
  return status == NETC_OK ? netc_sync(batch->model) : status;
}

static int fill_all(const netc_mock_batch *batch, Range reals, Range integers) {
  int status = NETC_OK;
  for (int slot = 0; status == NETC_OK && slot < netc_description.input_count; slot++)
    if (batch->inputs[slot])
      status = fill(batch, slot, netc_is_real(netc_description.inputs[slot].type) ? reals : integers);
  return status;
}

// Gives the input all values from `low` to the highest that it allows, or to the highest found in time. An
// int that allows any is no index, and gets small values.
static int widen(const netc_mock_batch *batch, int slot, int64_t low) {
  const bool is_byte = netc_description.inputs[slot].type == NETC_TYPE_U8;
  const double deadline = netc_now() + seconds_to_search;
  int64_t allowed = low, refused = is_byte ? UINT8_MAX + 1 : MOST_IDS;
  for (int64_t value = refused - 1; value > allowed;) {
    int status = fill(batch, slot, (Range){(double)value, (double)value + 1});
    status = status == NETC_OK ? try_batch(batch) : status;
    if (status != NETC_OK && status != NETC_ERROR_FAULT)
      return status;
    *(status == NETC_OK ? &allowed : &refused) = value;
    if (allowed > low && netc_now() > deadline)
      break;
    value = 2 * allowed + 1 < refused / 2 ? 2 * allowed + 1 : (allowed + refused) / 2;
  }
  return fill(batch, slot,
              (Range){(double)low, allowed == MOST_IDS - 1 ? (double)low + 2 : (double)allowed + 1});
}

static int find_values(const netc_mock_batch *batch) {
  const Range reals[] = {{0, 0}, {0.05, 0.95}};
  int status = NETC_ERROR_FAULT;
  int64_t low = 0;
  for (int attempt = 0; status == NETC_ERROR_FAULT && attempt < 4; attempt++) {
    low = attempt % 2;
    status = fill_all(batch, reals[attempt / 2], (Range){(double)low, (double)low + 1});
    status = status == NETC_OK ? try_batch(batch) : status;
  }
  for (int slot = 0; status == NETC_OK && slot < netc_description.input_count; slot++)
    if (batch->inputs[slot] && !netc_is_real(netc_description.inputs[slot].type))
      status = widen(batch, slot, low);
  return status;
}

bool netc_make_mock_batch(netc_mock_batch *batch, netc_model *model, netc_program_kind kind,
                          netc_problem *problem) {
  *batch =
      (netc_mock_batch){model, kind, calloc((size_t)netc_description.input_count + 1, sizeof(void *)), 0};
  if (!batch->inputs)
    return NETC_REFUSE(problem, "out of memory");
  int status = NETC_OK;
  for (int slot = 0; status == NETC_OK && slot < netc_description.input_count; slot++)
    if (netc_description.programs[kind].inputs[slot].used) {
      const size_t bytes = netc_tensor_bytes(&netc_description.inputs[slot]);
      status = netc_device_allocate(netc_run_of(model), bytes, &batch->inputs[slot]);
      batch->bytes += bytes;
    }
  status = status == NETC_OK ? find_values(batch) : status;
  return status == NETC_ERROR_FAULT ? NETC_REFUSE(problem, "on random data, %s", netc_error(model))
                                    : netc_succeeded(model, status, problem);
}

void netc_free_mock_batch(netc_mock_batch *batch) {
  for (int slot = 0; batch->inputs && slot < netc_description.input_count; slot++)
    netc_device_free(netc_run_of(batch->model), batch->inputs[slot]);
  free(batch->inputs);
}
