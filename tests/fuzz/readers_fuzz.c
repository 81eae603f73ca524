// A libFuzzer target for the reader that READER names.
#include "fuzz/readers.h"

#ifndef READER
#define READER read_csv_bytes
#endif

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  netc_problem problem = {""};
  if (!READER((netc_bytes){bytes, size}, &problem) && !*problem.text)
    abort(); // a refusal needs a reason
  return 0;
}
