#include "console.h"

#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "processes.h"

netc_process netc_self = {.count = 1};

static bool is_status_shown;
static atomic_long interrupted_at; // in whole seconds, or 0

void netc_put_text(const char *text, FILE *stream) {
  for (const unsigned char *at = (const unsigned char *)text; *at; at++)
    if (*at < ' ' || *at == 0x7f)
      fprintf(stream, "\\x%02x", *at);
    else
      fputc(*at, stream);
}

void netc_tell(const char *kind, const char *format, ...) {
  if (!netc_is_first() && strcmp(kind, "error") != 0)
    return;
  char text[2048];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  netc_clear_status();
  fflush(stdout);
  fprintf(stderr, "%s: ", kind);
  netc_put_text(text, stderr);
  fputc('\n', stderr);
}

bool netc_has_status_line(void) {
  const char *terminal = getenv("TERM");
  return netc_is_first() && isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
}

int netc_status_columns(void) {
  struct winsize size;
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1 ? size.ws_col - 1 : 79;
}

void netc_show_status(const char *format, ...) {
  if (!netc_has_status_line())
    return;
  char text[512];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  fprintf(stderr, "\r%.*s\033[K", netc_status_columns(), text);
  is_status_shown = true;
}

void netc_clear_status(void) {
  if (is_status_shown)
    fputs("\r\033[K", stderr);
  is_status_shown = false;
}

double netc_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void give_up(const char *message) {
  const ssize_t written = write(STDERR_FILENO, message, strlen(message));
  (void)written;
  _exit(EXIT_FAILURE);
}

static void on_bus_error(int number) {
  (void)number;
  give_up("error: a file was cut short, or its disk failed, while it was being read\n");
}

// A terminal or a launcher may deliver one request twice, so only a later signal insists.
static void on_interrupt(int number) {
  (void)number;
  const long now = (long)time(NULL), first = interrupted_at;
  if (first && now > first + 1)
    give_up("\nerror: interrupted again, so nothing more was saved\n");
  interrupted_at = first ? first : now;
}

static void handle(int number, void (*handler)(int)) {
  sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, NULL);
}

void netc_guard_against_signals(void) {
  handle(SIGPIPE, SIG_IGN);
  handle(SIGXFSZ, SIG_IGN);
  handle(SIGBUS, on_bus_error);
}

void netc_defer_interrupts(void) {
  struct sigaction hangup;
  handle(SIGINT, on_interrupt);
  handle(SIGTERM, on_interrupt);
  if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) // as it is under nohup
    handle(SIGHUP, on_interrupt);
}

bool netc_is_interrupted(void) {
  return interrupted_at != 0;
}
