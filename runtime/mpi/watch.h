// A thread that ends this process when another has failed, died or stopped answering. The main thread may
// then be waiting for a sum that will never come, and not every launcher would end it.
#ifndef NETC_MPI_WATCH_H
#define NETC_MPI_WATCH_H

#include <stdbool.h>

bool netc_start_watch(void);

// As netc_leave_processes in app/processes.h.
void netc_end_watch(const char *failure);

#endif
