// How readers and writers explain a failure.
#ifndef NETC_IO_PROBLEM_H
#define NETC_IO_PROBLEM_H

#include <stdbool.h>

typedef struct {
  char text[1024];
} netc_problem;

// Sets the text. The arguments may include the text so far, to put it in context.
__attribute__((format(printf, 2, 3))) void netc_describe(netc_problem *problem, const char *format, ...);

// The same as a value, false, for the caller to return.
#define NETC_REFUSE(problem, ...) (netc_describe(problem, __VA_ARGS__), false)

#endif
