// The executable's processes, on MPI.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include "../app/processes.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "team.h"
#include "watch.h"

// Processes that the launcher has not bound to cores of their own must not each start a thread on all.
static int share_of_cores(int neighbours) {
  cpu_set_t allowed;
  if (getenv("OMP_NUM_THREADS") || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
    return 0;
  const int share = (int)sysconf(_SC_NPROCESSORS_ONLN) / neighbours;
  return share < 1 ? 1 : share < CPU_COUNT(&allowed) ? share : CPU_COUNT(&allowed);
}

static void share_host(void) {
  MPI_Comm host;
  int local_rank, neighbours;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  MPI_Comm_rank(host, &local_rank);
  MPI_Comm_size(host, &neighbours);
  MPI_Comm_free(&host);
  netc_self.device = netc_device_of(local_rank);
  netc_self.threads = share_of_cores(neighbours);
}

bool netc_meet_processes(netc_problem *problem) {
  int support;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &support);
  MPI_Comm_rank(MPI_COMM_WORLD, &netc_self.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &netc_self.count);
  if (netc_self.count == 1)
    return true;
  if (support < MPI_THREAD_MULTIPLE || !netc_start_watch()) {
    fputs("error: cannot start the thread that watches the other processes; it needs MPI_THREAD_MULTIPLE\n",
          stderr);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }
  share_host();
  return netc_is_first() || freopen("/dev/null", "w", stdout) ||
         NETC_REFUSE(problem, "cannot open /dev/null");
}

void netc_leave_processes(const char *failure) {
  int has_met;
  MPI_Initialized(&has_met);
  if (has_met && netc_self.count > 1)
    netc_end_watch(failure);
  if (has_met)
    MPI_Finalize();
}

int netc_share_training(netc_model *model) {
  return netc_join(model, MPI_COMM_WORLD);
}

void netc_sum_over_processes(double *values, int count) {
  MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

double netc_most_of_processes(double value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return value;
}

bool netc_processes_agree(uint64_t fingerprint) {
  return netc_all_equal(MPI_COMM_WORLD, fingerprint);
}

char *netc_text_of_first(const char *text) {
  int bytes = text ? (int)strlen(text) + 1 : 0;
  MPI_Bcast(&bytes, 1, MPI_INT, 0, MPI_COMM_WORLD);
  if (!bytes)
    return NULL;
  char *copy = netc_is_first() && text ? strdup(text) : malloc((size_t)bytes);
  if (!copy)
    netc_end_watch("out of memory");
  MPI_Bcast(copy, bytes, MPI_CHAR, 0, MPI_COMM_WORLD);
  return copy;
}
