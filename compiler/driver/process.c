#include "driver/process.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEFAULT_PATH "/usr/bin:/bin"

static volatile sig_atomic_t interrupted;

void add_words(Arena *arena, TextList *command, const char *const *words) {
  for (; *words; words++)
    PUSH(arena, *command, *words);
}

void add_list(Arena *arena, TextList *command, TextList words) {
  EACH (word, words)
    PUSH(arena, *command, word);
}

// Links stay: ccache and clang tell what to do from the name that they are called by.
static const char *program_at(Arena *arena, const char *path) {
  struct stat status;
  if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || access(path, X_OK) != 0)
    return NULL;
  return *path == '/' ? path : join_path(arena, absolute_path(arena, "."), path);
}

const char *find_program(Arena *arena, const char *name) {
  if (strchr(name, '/'))
    return program_at(arena, name);
  const char *path = getenv("PATH"), *program = NULL;
  char *folders = arena_printf(arena, "%s", path ? path : DEFAULT_PATH);
  for (char *folder; !program && (folder = strsep(&folders, ":"));)
    program = *folder ? program_at(arena, join_path(arena, folder, name)) : NULL;
  return program;
}

static TextList environment_in_folder(Arena *arena) {
  TextList variables = {0};
  for (char **variable = environ; *variable; variable++)
    if (!starts_with(*variable, "TMPDIR="))
      PUSH(arena, variables, *variable);
  PUSH(arena, variables, "TMPDIR=.");
  if (!getenv("PATH"))
    PUSH(arena, variables, "PATH=" DEFAULT_PATH);
  PUSH(arena, variables, NULL);
  return variables;
}

pid_t start_process(Arena *arena, TextList command, const char *folder, const char *log) {
  TextList words = {0};
  add_list(arena, &words, command);
  PUSH(arena, words, NULL);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, folder);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  posix_spawnattr_t attributes; // a group of its own lets stop_process reach a compiler's helpers
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t process;
  const int error = posix_spawn(&process, words.items[0], &actions, &attributes, (char **)words.items,
                                (char **)environment_in_folder(arena).items);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  errno = error;
  return error ? -1 : process;
}

pid_t await_process(pid_t process_or_any, bool *succeeded) {
  int status = 0;
  pid_t ended = -1;
  while (!interrupted && (ended = waitpid(process_or_any, &status, 0)) < 0 && errno == EINTR)
    continue;
  *succeeded = ended > 0 && WIFEXITED(status) && WEXITSTATUS(status) == 0;
  return ended;
}

void stop_process(pid_t process) {
  kill(-process, SIGKILL);
  waitpid(process, NULL, 0);
}

static void note_interruption(int signal_number) {
  (void)signal_number;
  interrupted = 1;
}

void defer_interruptions(void) {
  const int signals[] = {SIGINT, SIGTERM, SIGHUP};
  for (int at = 0; at < COUNT_OF(signals); at++) {
    struct sigaction action = {.sa_handler = note_interruption}, before;
    if (sigaction(signals[at], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
      sigaction(signals[at], &action, NULL);
  }
}

bool is_interrupted(void) {
  return interrupted;
}

int count_cores(void) {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores)
                                                         : (int)sysconf(_SC_NPROCESSORS_ONLN);
}
