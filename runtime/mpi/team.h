// What a model keeps of its team, and what joining asks of the target: cpu.c and cuda.c each supply that.
#ifndef NETC_MPI_TEAM_H
#define NETC_MPI_TEAM_H

#include "../core/model.h"
#include "join.h"

typedef struct netc_team {
  MPI_Comm processes;
  int rank, size;
  void *link; // the target's own means of summing
} netc_team;

// The device for the process of this rank on its host.
int netc_device_of(int local_rank);

// Every process calls these together.
int netc_open_link(netc_model *model, netc_team *team);
int netc_use_link(netc_model *model); // once the model has its team
void netc_close_link(netc_team *team);

// Whether every process has given the same number.
static inline bool netc_all_equal(MPI_Comm processes, uint64_t number) {
  uint64_t bits[] = {number, ~number};
  MPI_Allreduce(MPI_IN_PLACE, bits, 2, MPI_UINT64_T, MPI_BOR, processes);
  return (bits[0] & bits[1]) == 0;
}

#endif
