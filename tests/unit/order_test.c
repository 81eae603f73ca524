// The order in which training visits rows.
#include "core/order.h"
#include "harness.h"

TEST(order, each_epoch_visits_each_row_once) {
  const int64_t sizes[] = {1, 2, 3, 64, 65, 1000, 4097};
  for (int at = 0; at < COUNT_OF(sizes); at++) {
    const netc_order order = {.rows = sizes[at], .epoch_rows = sizes[at], .seed = 7, .shuffled = true};
    int *visits = NEW_ARRAY(test_arena, int, order.rows);
    for (int64_t position = 0; position < 2 * order.rows; position++)
      CU_ASSERT_FATAL(visits[netc_row_at(&order, position)]++ == position / order.rows);
  }
}

TEST(order, unshuffled_epochs_leave_out_the_last_rows) {
  const netc_order order = {.rows = 5, .epoch_rows = 4};
  CU_ASSERT_EQUAL(netc_row_at(&order, 3), 3);
  CU_ASSERT_EQUAL(netc_row_at(&order, 4), 0);
}

// With 89 degrees of freedom, chance exceeds a chi-square of 150 once in 20,000 times.
TEST(order, every_pair_of_rows_is_as_likely_to_come_first) {
  enum { ROWS = 10, PAIRS = ROWS * (ROWS - 1), EXPECTED = 200 };
  const netc_order order = {.rows = ROWS, .epoch_rows = 2, .shuffled = true};
  int counts[ROWS][ROWS] = {{0}};
  for (int64_t epoch = 0; epoch < PAIRS * EXPECTED; epoch++)
    counts[netc_row_at(&order, 2 * epoch)][netc_row_at(&order, 2 * epoch + 1)]++;
  double chi_square = 0;
  for (int first = 0; first < ROWS; first++)
    for (int second = 0; second < ROWS; second++) {
      const double excess = first == second ? 0 : counts[first][second] - EXPECTED;
      chi_square += excess * excess / EXPECTED;
    }
  CU_ASSERT(chi_square < 150);
}
