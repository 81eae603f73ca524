// A checkpoint is two safetensors files: FILE has the weights alone, and FILE.resume has all that the run
// needs to go on, the weights included. Each is replaced in one step, so a kill between the two spoils
// neither.
#ifndef NETC_APP_CHECKPOINT_H
#define NETC_APP_CHECKPOINT_H

#include "course.h"
#include "session.h"

// Returns FILE.resume, to be freed, or NULL when out of memory.
char *netc_checkpoint_path(const char *weights_path);

// Opens the checkpoint of --resume as session->weights, and checks that it is whole.
bool netc_open_checkpoint(netc_session *session);

// The kernels that the run chose by timing, for netc_options.choices.
const char *netc_saved_choices(const netc_session *session);

// Restores the model, and all of the course but its epoch_steps.
bool netc_restore_checkpoint(const netc_session *session, netc_course *course);

// Writes nothing where a weight is not finite.
bool netc_save_checkpoint(const netc_session *session, const netc_course *course);

#endif
