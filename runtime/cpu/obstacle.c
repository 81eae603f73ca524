// Compares the instructions that this build may use with those that the processor has.
#include "../core/device.h"

#define REQUIRE(feature)                                                                                     \
  if (!__builtin_cpu_supports(feature))                                                                      \
  return "this processor lacks " feature                                                                     \
         ", which the net was built to use; build it again with another --arch"

#ifdef __x86_64__
// The check itself keeps to the instructions that every x86-64 processor has.
__attribute__((target("no-sse3,no-bmi,no-bmi2")))
#endif
const char *
netc_device_obstacle(int device) {
  (void)device;
#ifdef __x86_64__
  __builtin_cpu_init();
#ifdef __SSE4_2__
  REQUIRE("sse4.2");
#endif
#ifdef __AVX__
  REQUIRE("avx");
#endif
#ifdef __AVX2__
  REQUIRE("avx2");
#endif
#ifdef __FMA__
  REQUIRE("fma");
#endif
#ifdef __BMI2__
  REQUIRE("bmi2");
#endif
#ifdef __AVX512F__
  REQUIRE("avx512f");
#endif
#ifdef __AVX512VL__
  REQUIRE("avx512vl");
#endif
#ifdef __AVX512VBMI__
  REQUIRE("avx512vbmi");
#endif
#ifdef __AVX512VBMI2__
  REQUIRE("avx512vbmi2");
#endif
#endif
  return NULL;
}
