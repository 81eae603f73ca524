// What a net is compiled for.
#ifndef SUPPORT_TARGET_H
#define SUPPORT_TARGET_H

#include <stdbool.h>

typedef enum { DEVICE_CPU, DEVICE_CUDA } Device;
typedef enum { PRECISION_F32, PRECISION_F64, PRECISION_TF32, PRECISION_BF16, PRECISION_F16 } Precision;

typedef struct {
  Device device;
  Precision precision;
  const char *arch;       // as given to --arch, or this machine's
  int compute_capability; // on cuda, the oldest card that `arch` serves: 80, 90, ...
  bool mpi;               // training sums over several processes
  bool unoptimized;       // no algebra and no fusion: the baseline that tests compare the optimiser with
} Target;

static inline const char *device_name(Device device) {
  return device == DEVICE_CUDA ? "cuda" : "cpu";
}

static inline const char *precision_name(Precision precision) {
  static const char *const names[] = {"f32", "f64", "tf32", "bf16", "f16"};
  return names[precision];
}

// Whether products and activations have 16 bits. The CPU is fastest in 32, and uses those instead.
static inline bool target_is_narrow(const Target *target) {
  return target->device == DEVICE_CUDA &&
         (target->precision == PRECISION_BF16 || target->precision == PRECISION_F16);
}

#endif
