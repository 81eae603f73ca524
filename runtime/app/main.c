// The standalone executable that `netc build` makes of a net.
#include <errno.h>
#include <malloc.h>

#include "agreement.h"
#include "console.h"

enum { SUCCESS, FAULT, WRONG_CALL };

static bool run_command(const netc_arguments *arguments, netc_problem *problem) {
  static bool (*const commands[NETC_COMMAND_NONE])(netc_session *) = {
      [NETC_COMMAND_TRAIN] = netc_command_train,     [NETC_COMMAND_EVAL] = netc_command_eval,
      [NETC_COMMAND_PREDICT] = netc_command_predict, [NETC_COMMAND_GRAD] = netc_command_grad,
      [NETC_COMMAND_INIT] = netc_command_init,       [NETC_COMMAND_BENCH] = netc_command_bench,
  };
  if (!netc_meet_processes(problem) || !netc_agree_on_build(arguments, problem))
    return false;
  if (!netc_is_first() && !netc_is_shared(arguments))
    return true;
  netc_session session;
  const bool is_done =
      netc_open_session(&session, arguments, problem) && commands[arguments->command](&session);
  netc_close_session(&session);
  return is_done;
}

static int refuse_call(const netc_arguments *arguments, const netc_problem *problem) {
  const bool has_command = arguments->command != NETC_COMMAND_NONE;
  netc_tell("error", "%s", problem->text);
  netc_tell("note", "for help, run %s %s%s--help", arguments->program,
            has_command ? netc_command_table[arguments->command].name : "", has_command ? " " : "");
  return WRONG_CALL;
}

static int run(const netc_arguments *arguments, netc_problem *problem) {
  bool is_done = true;
  if (arguments->help)
    netc_print_help(arguments);
  else if (arguments->version)
    printf("%s, built by netc %s\n", netc_description.name, NETC_VERSION);
  else
    is_done = run_command(arguments, problem);
  // A reader that has seen enough, as `head` has, is no fault.
  if (is_done && fflush(stdout) != 0 && errno != EPIPE)
    is_done = NETC_REFUSE(problem, "cannot print the result: %s", strerror(errno));
  netc_leave_processes(is_done ? NULL : problem->text);
  if (!is_done)
    netc_tell("error", "%s", problem->text);
  return is_done ? SUCCESS : FAULT;
}

int main(int count, char **words) {
  netc_arguments arguments;
  netc_problem problem;
  netc_guard_against_signals();
#ifdef M_ARENA_MAX
  mallopt(M_ARENA_MAX, 4); // each takes 64 MiB of a limit on the address space
#endif
  const int status = netc_parse_arguments(&arguments, count, words, &problem)
                         ? run(&arguments, &problem)
                         : refuse_call(&arguments, &problem);
  netc_free_arguments(&arguments);
  return status;
}
