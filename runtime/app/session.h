// What every command starts from: the model with its weights, and the data.
#ifndef NETC_APP_SESSION_H
#define NETC_APP_SESSION_H

#include "../io/weights.h"
#include "feed.h"

typedef struct {
  const netc_arguments *arguments;
  netc_model *model;
  netc_dataset data, validation;
  json_t *classes;          // for each input that has them, the list of their names
  netc_safetensors weights; // the file of --weights, or the checkpoint of --resume
  char *checkpoint_path;    // of --resume
  netc_problem *problem;
} netc_session;

// Closing is safe after a failure.
bool netc_open_session(netc_session *session, const netc_arguments *arguments, netc_problem *problem);
void netc_close_session(netc_session *session);

// Returns a new object of what a file of the session's weights says about them, or NULL.
json_t *netc_make_metadata(const netc_session *session);
bool netc_save_session_weights(const netc_session *session, const char *path);

// Refuses outputs that cannot be written, or would replace a file that the command reads.
bool netc_check_outputs(const netc_session *session);

// Refuses to go on writing a file after an interrupt.
bool netc_may_go_on(const char *path, netc_problem *problem);

// The commands.
bool netc_command_train(netc_session *session);
bool netc_command_eval(netc_session *session);
bool netc_command_predict(netc_session *session);
bool netc_command_grad(netc_session *session);
bool netc_command_init(netc_session *session);
bool netc_command_bench(netc_session *session);

#endif
