// Sums between processes on the CPU, by MPI.
#include <string.h>

#include "../core/library.h"
#include "team.h"

enum { MOST_AT_ONCE = 1 << 30 }; // MPI counts in ints

int netc_device_of(int local_rank) {
  (void)local_rank;
  return 0;
}

int netc_open_link(netc_model *model, netc_team *team) {
  (void)model;
  (void)team;
  return NETC_OK;
}

int netc_use_link(netc_model *model) {
  (void)model;
  return NETC_OK;
}

void netc_close_link(netc_team *team) {
  (void)team;
}

void netc_all_reduce(netc_run *run, const netc_bucket *bucket, const netc_real *parts, netc_real *sums,
                     void *workspace) {
  (void)workspace;
  if (!run->team) {
    memcpy(sums, parts, (size_t)bucket->count * sizeof *sums);
    return;
  }
  const MPI_Datatype type = sizeof *sums == sizeof(double) ? MPI_DOUBLE : MPI_FLOAT;
  for (int64_t done = 0; done < bucket->count; done += MOST_AT_ONCE) {
    const int count = bucket->count - done < MOST_AT_ONCE ? (int)(bucket->count - done) : MOST_AT_ONCE;
    MPI_Allreduce(parts + done, sums + done, count, type, MPI_SUM, run->team->processes);
  }
}
