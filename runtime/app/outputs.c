// Finds out, before any work is done, whether the files that a command will write can and should be written.
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "checkpoint.h"
#include "console.h"
#include "session.h"

typedef struct {
  const char *option, *path;
} Output;

static bool is_same_node(const char *first, const char *second) {
  struct stat a, b;
  return stat(first, &a) == 0 && stat(second, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static const char *last_part(const char *path) {
  return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

// Neither file need exist yet.
static bool is_same_file(const char *first, const char *second) {
  char a[PATH_MAX], b[PATH_MAX];
  snprintf(a, sizeof a, "%s", first);
  snprintf(b, sizeof b, "%s", second);
  return is_same_node(first, second) ||
         (strcmp(last_part(first), last_part(second)) == 0 && is_same_node(dirname(a), dirname(b)));
}

// Whether the path is that of a word of DATA, however its NAME= and :PART are cut off.
static bool is_named_by(const char *path, const char *word) {
  char text[PATH_MAX];
  snprintf(text, sizeof text, "%s", word);
  for (char *end = text + strlen(text); end; end = strrchr(text, ':')) {
    *end = 0;
    if (is_same_node(path, text) || (strchr(text, '=') && is_same_node(path, strchr(text, '=') + 1)))
      return true;
  }
  return false;
}

static bool is_among(const char *path, netc_words words) {
  for (int at = 0; at < words.count; at++)
    if (is_named_by(path, words.items[at]))
      return true;
  return false;
}

// Only --save may replace the weights that a run starts from.
static bool is_read(const netc_arguments *arguments, const char *path) {
  const bool is_weights = (arguments->weights && is_same_node(path, arguments->weights)) ||
                          (arguments->resume && is_same_node(path, arguments->resume));
  return (arguments->classes && is_same_node(path, arguments->classes)) || is_among(path, arguments->data) ||
         is_among(path, arguments->validation) || (is_weights && path != arguments->save);
}

static bool check_output(const netc_session *session, const Output *outputs, int index) {
  const Output output = outputs[index];
  for (int at = 0; at < index; at++)
    if (outputs[at].path && is_same_file(outputs[at].path, output.path))
      return NETC_REFUSE(session->problem, "%s and %s would both write %s", outputs[at].option, output.option,
                         output.path);
  if (is_read(session->arguments, output.path))
    return NETC_REFUSE(session->problem, "%s would replace %s, which this command reads", output.option,
                       output.path);
  netc_draft draft;
  if (!netc_begin_draft(&draft, output.path, session->problem))
    return false;
  netc_discard(&draft);
  return true;
}

bool netc_check_outputs(const netc_session *session) {
  const netc_arguments *arguments = session->arguments;
  char *checkpoint = arguments->save ? netc_checkpoint_path(arguments->save) : NULL;
  const Output outputs[] = {{"--save", arguments->save}, {"--save", checkpoint},
                            {"--best", arguments->best}, {"--log", arguments->log},
                            {"--plot", arguments->plot}, {"-o", arguments->output}};
  bool are_fine = true;
  for (int at = 0; are_fine && at < (int)(sizeof outputs / sizeof *outputs); at++)
    are_fine = !outputs[at].path || check_output(session, outputs, at);
  free(checkpoint);
  return are_fine;
}

bool netc_may_go_on(const char *path, netc_problem *problem) {
  return !netc_is_interrupted() || NETC_REFUSE(problem, "interrupted, so %s was not written", path);
}
