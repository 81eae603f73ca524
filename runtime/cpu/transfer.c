// On the CPU a tray is already where it is needed.
#include "../core/transfer.h"

#include <string.h>

size_t netc_room_for_data(netc_run *run) {
  (void)run;
  return (size_t)1 << 29;
}

int netc_gather_rows(netc_run *run, void *to, const void *from, size_t row_bytes, const netc_order *order,
                     int64_t position, int64_t count) {
  (void)run;
  for (int64_t at = 0; at < count; at++)
    memcpy((char *)to + (size_t)at * row_bytes,
           (const char *)from + (size_t)netc_row_at(order, position + at) * row_bytes, row_bytes);
  return NETC_OK;
}

int netc_open_trays(netc_run *run, netc_trays *trays, size_t bytes) {
  void *memory = NULL;
  const int status = netc_device_allocate(run, 2 * bytes, &memory);
  *trays = (netc_trays){.bytes = bytes};
  for (int which = 0; memory && which < 2; which++)
    trays->host[which] = trays->device[which] = (char *)memory + (size_t)which * bytes;
  return status;
}

void netc_close_trays(netc_run *run, netc_trays *trays) {
  netc_device_free(run, trays->host[0]);
  *trays = (netc_trays){0};
}

int netc_send_tray(netc_run *run, netc_trays *trays, int which) {
  (void)run, (void)trays, (void)which;
  return NETC_OK;
}
