// What the model asks of a target. runtime/cpu and runtime/cuda each implement it.
#ifndef NETC_CORE_DEVICE_H
#define NETC_CORE_DEVICE_H

#include "model.h"
#include "run.h"

#ifdef __cplusplus
extern "C" {
#endif

// Why this machine cannot run the net on that device (no driver, no GPU, the wrong architecture), as constant
// text, or NULL where it can. netc_create asks before it opens the device.
const char *netc_device_obstacle(int device);

// The calls below return a netc_status, and explain a failure in the `message` given here. This one sets
// run->device and run->threads; netc_device_close is safe after it has failed.
int netc_device_open(netc_run *run, const netc_options *options, char message[NETC_MESSAGE_BYTES]);
void netc_device_close(netc_run *run);

int netc_device_allocate(netc_run *run, size_t bytes, void **memory); // aligned to NETC_ALIGNMENT
void netc_device_free(netc_run *run, void *memory);
size_t netc_device_own_bytes(const netc_run *run); // what it has allocated for itself

// Whether this points into memory that kernels can use. The model sees to its alignment.
bool netc_device_reaches(netc_run *run, const void *pointer);

// These are ordered with the programs. Either side of a copy may be on the host, and is then free to be
// used as soon as the call returns.
int netc_device_copy(netc_run *run, void *to, const void *from, size_t bytes);
int netc_device_zero(netc_run *run, void *memory, size_t bytes);
int netc_device_wait(netc_run *run);

// Does what a program's first run would need besides: tuning and recording, on the ports' staging.
int netc_device_rehearse(netc_run *run, netc_program_kind kind, bool prepare);

// Enqueues a program on run->inputs and run->results, with its `prepare` first where that is asked for.
int netc_device_execute(netc_run *run, netc_program_kind kind, bool prepare);
int netc_device_prepare(netc_run *run, netc_program_kind kind); // only that, where it is not NULL
int netc_device_profile(netc_run *run, netc_program_kind kind, double *milliseconds);

// The device's nominal rates: of its memory, and of products in the net's precision. 0 where it is not known.
typedef struct {
  double bytes_per_second, flops_per_second;
} netc_peaks;

netc_peaks netc_device_peaks(netc_run *run);

// What was chosen by timing so far, as text for netc_options.choices. It lasts until the next program runs.
const char *netc_device_choices(netc_run *run);

#ifdef __cplusplus
}
#endif

#endif
