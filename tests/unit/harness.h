// Declares CUnit tests that register themselves: TEST(suite, name) { CU_ASSERT(...); }
#ifndef TESTS_HARNESS_H
#define TESTS_HARNESS_H

#include <CUnit/CUnit.h>

#include "support/arena.h"

// Made anew for each test.
extern Arena *test_arena;

void register_test(const char *suite, const char *name, void (*body)(void));

// Counts the running test as skipped. It should then return.
void skip_test(const char *reason);

// Calls `clean_up` when the running test has ended, however it ends; the last one given comes first.
void at_test_end(void (*clean_up)(void *context), void *context);

// Fails the running test with a message, and ends it.
_Noreturn void abandon_test(const char *format, ...) PRINTF_LIKE(1, 2);

// CUnit's own forms of these do not tell compilers and analysers that the test ends.
#undef CU_ASSERT_FATAL
#undef CU_ASSERT_EQUAL_FATAL
#undef CU_ASSERT_PTR_NOT_NULL_FATAL
#define CU_ASSERT_FATAL(value) ((value) ? (void)0 : abandon_test("%s:%d: %s", __FILE__, __LINE__, #value))
#define CU_ASSERT_EQUAL_FATAL(actual, expected) CU_ASSERT_FATAL((actual) == (expected))
#define CU_ASSERT_PTR_NOT_NULL_FATAL(pointer) CU_ASSERT_FATAL((pointer) != NULL)

#define TEST(suite, name)                                                                                    \
  static void suite##_##name(void);                                                                          \
  __attribute__((constructor)) static void register_##suite##_##name(void) {                                 \
    register_test(#suite, #name, suite##_##name);                                                            \
  }                                                                                                          \
  static void suite##_##name(void)

#endif
