// Makes sure that several processes are doing the same work. With one, these do nothing.
#ifndef NETC_APP_AGREEMENT_H
#define NETC_APP_AGREEMENT_H

#include "session.h"

bool netc_agree_on_build(const netc_arguments *arguments, netc_problem *problem);

// On the data, the validation data and the weights.
bool netc_agree_on_inputs(const netc_session *session);

// A run resumes with the same bits only if all processes use the kernels that the first one saves. It times
// them on a model of its own. Sets *choices to text that is to be freed, or to NULL.
bool netc_agree_on_choices(const netc_options *options, char **choices, netc_problem *problem);

#endif
