// Two nets in one program.
#include <cerrno>
#include <ctime>

#include "timer.h"
#include "tiny.h"

int main() {
  tiny_model *tiny;
  timer_model *timer;
  if (tiny_create(&tiny, nullptr) || timer_create_(&timer, nullptr))
    return 1;
  const float left[] = {5, 7}, right[] = {1, 2}, x[TINY_X_PER_ROW] = {1};
  const int32_t number = 10;
  const uint8_t bytes[TIMER_X_ELEMENTS] = {1, 255};
  float difference[2];
  int32_t sum[2], best = -1;
  timer_inputs inputs{};
  inputs.class__ = left, inputs.class_ = right, inputs.errno_ = &number, inputs.X = bytes;
  timer_outputs outputs{};
  outputs.x = difference, outputs.int_ = sum;
  const tiny_inputs tiny_in{x, nullptr};
  const tiny_outputs tiny_out{nullptr, &best};
  if (timer_predict(timer, 1, &inputs, &outputs) || tiny_predict(tiny, 1, &tiny_in, &tiny_out))
    return 2;
  tiny_destroy(tiny);
  timer_destroy(timer);
  return difference[0] == 4 && difference[1] == 5 && sum[1] == 265 && best >= 0 ? 0 : 3;
}
