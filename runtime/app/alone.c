// processes.h without MPI. It is linked only where runtime/mpi/processes.c is not.
#include <string.h>

#include "processes.h"

bool netc_meet_processes(netc_problem *problem) {
  (void)problem;
  return true;
}

void netc_leave_processes(const char *failure) {
  (void)failure;
}

int netc_share_training(netc_model *model) {
  (void)model;
  return NETC_OK;
}

void netc_sum_over_processes(double *values, int count) {
  (void)values;
  (void)count;
}

double netc_most_of_processes(double value) {
  return value;
}

bool netc_processes_agree(uint64_t fingerprint) {
  (void)fingerprint;
  return true;
}

char *netc_text_of_first(const char *text) {
  return text ? strdup(text) : NULL;
}
