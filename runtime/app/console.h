// The process's surroundings: the terminal, the clock and signals.
#ifndef NETC_APP_CONSOLE_H
#define NETC_APP_CONSOLE_H

#include <stdbool.h>
#include <stdio.h>

// Writes a user's text with its control characters spelled out, so that it cannot steer a terminal.
void netc_put_text(const char *text, FILE *stream);

// Writes a line such as "error: ..." to the standard error.
__attribute__((format(printf, 2, 3))) void netc_tell(const char *kind, const char *format, ...);

// On a terminal, a line at the bottom that is drawn again in place.
bool netc_has_status_line(void);
int netc_status_columns(void);
__attribute__((format(printf, 1, 2))) void netc_show_status(const char *format, ...);
void netc_clear_status(void);

// Seconds, from an arbitrary start.
double netc_now(void);

// Turns the signals that a closed pipe, a size limit or a shrinking file would raise into errors.
void netc_guard_against_signals(void);

// From here on SIGINT, SIGTERM and SIGHUP only ask the command to stop, unless they come again later.
void netc_defer_interrupts(void);
bool netc_is_interrupted(void);

#endif
