// A card's nominal rates, for the floors in a profile.
#include "../core/real.h"
#include "context.h"

// For each multiprocessor and cycle. Tensor cores sum in single precision, and serve f64 where they can.
static const struct {
  int compute_capability, f64, f32, tf32, mixed;
} operations[] = {
    {80, 128, 128, 1024, 2048}, {86, 4, 256, 512, 1024}, {89, 4, 256, 512, 1024}, {90, 256, 256, 2048, 4096}};

#if defined(NETC_F64)
#define PRECISION f64
#elif defined(NETC_TF32)
#define PRECISION tf32
#elif defined(NETC_MIXED)
#define PRECISION mixed
#else
#define PRECISION f32
#endif

static double attribute(const netc_device *device, enum cudaDeviceAttr which) {
  int value = 0;
  return cudaDeviceGetAttribute(&value, which, device->ordinal) == cudaSuccess ? value : 0;
}

netc_peaks netc_device_peaks(netc_run *run) {
  const netc_device *device = run->device;
  const double transfers = 2 * 1e3 * attribute(device, cudaDevAttrMemoryClockRate); // the clocks are in kHz
  const double cycles = 1e3 * attribute(device, cudaDevAttrClockRate) * device->multiprocessors;
  netc_peaks peaks = {.bytes_per_second = transfers * attribute(device, cudaDevAttrGlobalMemoryBusWidth) / 8};
  for (size_t i = 0; i < sizeof operations / sizeof *operations; i++)
    if (operations[i].compute_capability == device->compute_capability)
      peaks.flops_per_second = cycles * operations[i].PRECISION;
  return peaks;
}
