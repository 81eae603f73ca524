#include "problem.h"

#include <stdarg.h>
#include <stdio.h>

void netc_describe(netc_problem *problem, const char *format, ...) {
  netc_problem described;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(described.text, sizeof described.text, format, arguments);
  va_end(arguments);
  *problem = described;
}
