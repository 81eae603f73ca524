#include <stdlib.h>

#include "../core/fingerprint.h"
#include "../core/model_parts.h"
#include "team.h"

static uint64_t fingerprint_of_step(void) {
  const netc_program *program = &netc_description.programs[NETC_TRAIN];
  uint64_t print = netc_fingerprint(0, netc_description.precision, strlen(netc_description.precision));
  for (const netc_step *step = program->steps; step && step < program->steps + program->step_count; step++)
    print = netc_fingerprint_word(netc_fingerprint(print, step->operations, strlen(step->operations)),
                                  (uint64_t)step->bytes);
  return print;
}

// What this process can find out alone.
static int make_ready(netc_model *model, int32_t *words, uint64_t *print) {
  if (model->run.team)
    return netc_fail(model, NETC_ERROR_ARGUMENT, "the model has already joined a team");
  NETC_TRY(netc_read_control(model, words));
  *print = netc_fingerprint(0, words + NETC_STEP, (NETC_LOSS_SCALE + 1 - NETC_STEP) * sizeof *words);
  return netc_fingerprint_states(model, print);
}

// Each refusal is made by all processes or by none, so that none is left waiting.
static int check_team(netc_model *model, MPI_Comm processes, int own_status, uint64_t print) {
  const bool all_ready = netc_all_equal(processes, own_status == NETC_OK);
  NETC_TRY(own_status);
  if (!all_ready)
    return netc_fail(model, NETC_ERROR_ARGUMENT, "another process could not join");
  if (!netc_all_equal(processes, fingerprint_of_step()))
    return netc_fail(model, NETC_ERROR_ARGUMENT, "the processes do not all run the same build");
  if (!netc_all_equal(processes, print))
    return netc_fail(
        model, NETC_ERROR_ARGUMENT,
        "the processes do not all start from the same weights and step: give each the same seed or file");
  return NETC_OK;
}

static void leave(netc_team *team) {
  netc_close_link(team);
  MPI_Comm_free(&team->processes);
  free(team);
}

int netc_join(netc_model *model, MPI_Comm processes) {
  if (!model)
    return NETC_ERROR_ARGUMENT;
  int32_t words[NETC_CONTROL_COUNT] = {0};
  uint64_t print = 0;
  netc_team *team = calloc(1, sizeof *team);
  int status = team ? make_ready(model, words, &print) : netc_fail(model, NETC_ERROR_MEMORY, "out of memory");
  status = check_team(model, processes, status, print);
  if (status != NETC_OK || !team) {
    free(team);
    return status;
  }
  MPI_Comm_dup(processes, &team->processes);
  MPI_Comm_set_errhandler(team->processes, MPI_ERRORS_ARE_FATAL); // a step cannot go on after a failed sum
  MPI_Comm_rank(processes, &team->rank);
  MPI_Comm_size(processes, &team->size);
  status = netc_open_link(model, team);
  if (status != NETC_OK) {
    leave(team);
    return status;
  }
  model->run.team = team;
  model->leave = leave;
  NETC_TRY(netc_use_link(model));
  // Each process draws random numbers of its own, and the first keeps those of a lone model.
  return netc_write_word(model, NETC_SEED_HIGH,
                         words[NETC_SEED_HIGH] ^ (int32_t)((uint32_t)team->rank * 0x9e3779b9));
}
