// What the standalone executable asks of a target, to keep it supplied with data. Calls that return an int
// fail as those of device.h do.
#ifndef NETC_CORE_TRANSFER_H
#define NETC_CORE_TRANSFER_H

#include "device.h"
#include "order.h"

#ifdef __cplusplus
extern "C" {
#endif

// How many bytes of data may stay on the device for good.
size_t netc_room_for_data(netc_run *run);

// Enqueues a copy, within the device, of the rows at `count` positions of the order.
int netc_gather_rows(netc_run *run, void *to, const void *from, size_t row_bytes, const netc_order *order,
                     int64_t position, int64_t count);

// Two trays take turns: the host fills one while the device works on the other.
typedef struct {
  size_t bytes;
  char *host[2], *device[2];
  struct netc_tray_traffic *traffic; // the target's own
} netc_trays;

// Closing is safe after a failure, and on zeroed trays.
int netc_open_trays(netc_run *run, netc_trays *trays, size_t bytes);
void netc_close_trays(netc_run *run, netc_trays *trays);

// Brings a tray to the device, for the work that is enqueued until the next call. On return, the host may
// fill the other.
int netc_send_tray(netc_run *run, netc_trays *trays, int which);

#ifdef __cplusplus
}
#endif

#endif
