// The processes that run one command together. runtime/mpi/processes.c implements this for a build with
// --mpi, and alone.c for any other. All processes make each call, in the same order.
#ifndef NETC_APP_PROCESSES_H
#define NETC_APP_PROCESSES_H

#include "../core/model.h"
#include "../io/problem.h"

typedef struct {
  int rank, count;
  int device, threads; // this one's share of its host, as netc_options has them
} netc_process;

extern netc_process netc_self;

// The first process alone prints and saves.
static inline bool netc_is_first(void) {
  return netc_self.rank == 0;
}

bool netc_meet_processes(netc_problem *problem);

// Waits for the others. `failure` is this one's, or NULL. Where any of several has failed, one of them says
// why and all exit; so this returns only if none has, or there is no other.
void netc_leave_processes(const char *failure);

// Makes the model's training steps sum over the processes. Returns a netc_status.
int netc_share_training(netc_model *model);

void netc_sum_over_processes(double *values, int count);
double netc_most_of_processes(double value);
bool netc_processes_agree(uint64_t fingerprint);

// Returns a copy of the first process's text, to be freed; or NULL where it has none.
char *netc_text_of_first(const char *text);

#endif
