// The watching threads hold a roll call a few times a second, and all act on its result alike.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include "watch.h"

#include <limits.h>
#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../app/console.h"
#include "../app/processes.h"

// After a failure, the processes that are about to meet it too get a few more calls, so that the first
// speaks.
enum { NAP_MICROSECONDS = 10000, NAPS_BETWEEN_CALLS = 20, CALLS_OF_GRACE = 5, DEFAULT_PATIENCE_SECONDS = 6 };

// A roll call gives the least of each answer.
enum { HAS_LEFT, FAILED_RANK, ANSWERS };
enum { NOBODY = INT_MAX };

static MPI_Comm watchers;
static pthread_t thread;
static const char *own_failure; // may be read once has_left is set
static atomic_bool has_left;

static long patience_seconds(void) {
  const char *text = getenv("NETC_PATIENCE");
  const long seconds = text ? strtol(text, NULL, 10) : 0;
  return seconds > 0 ? seconds : DEFAULT_PATIENCE_SECONDS;
}

// It counts naps rather than read a clock, so that a job may be suspended as a whole.
static void await_all(MPI_Request *request) {
  int is_done = 0;
  for (long naps = 0; MPI_Test(request, &is_done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !is_done; naps++) {
    if (naps / (1000000 / NAP_MICROSECONDS) >= patience_seconds())
      break;
    usleep(NAP_MICROSECONDS);
  }
  if (is_done)
    return;
  netc_tell(
      "error",
      "process %d: another process has died, or has not answered for %ld s; the last checkpoint is whole",
      netc_self.rank, patience_seconds());
  _exit(EXIT_FAILURE);
}

// A process that was stopped by another's fault leaves the explanation to that one.
static void call_roll(int answers[ANSWERS]) {
  answers[HAS_LEFT] = has_left;
  const bool speaks = answers[HAS_LEFT] && own_failure && !strstr(own_failure, NETC_FAULT_ELSEWHERE);
  answers[FAILED_RANK] = speaks ? netc_self.rank : NOBODY;
  MPI_Request request;
  MPI_Iallreduce(MPI_IN_PLACE, answers, ANSWERS, MPI_INT, MPI_MIN, watchers, &request);
  await_all(&request);
}

// A launcher ends the rest as soon as one exits, so none does before the message is out.
static void fail_together(int speaker) {
  if (speaker == netc_self.rank && netc_is_first())
    netc_tell("error", "%s", own_failure);
  else if (speaker == netc_self.rank)
    netc_tell("error", "process %d: %s", speaker, own_failure);
  MPI_Request request;
  MPI_Ibarrier(watchers, &request);
  await_all(&request);
  _exit(EXIT_FAILURE);
}

static void *watch(void *unused) {
  int answers[ANSWERS] = {0};
  for (int grace = CALLS_OF_GRACE; !answers[HAS_LEFT];) {
    for (int naps = 0; naps < NAPS_BETWEEN_CALLS && !has_left; naps++)
      usleep(NAP_MICROSECONDS);
    call_roll(answers);
    if (answers[FAILED_RANK] != NOBODY && (answers[HAS_LEFT] || --grace == 0))
      fail_together(answers[FAILED_RANK]);
  }
  return unused;
}

bool netc_start_watch(void) {
  MPI_Comm_dup(MPI_COMM_WORLD, &watchers);
  MPI_Comm_set_errhandler(watchers, MPI_ERRORS_RETURN);
  return pthread_create(&thread, NULL, watch, NULL) == 0;
}

void netc_end_watch(const char *failure) {
  own_failure = failure;
  has_left = true;
  pthread_join(thread, NULL);
  MPI_Comm_free(&watchers);
}
