// Starts other programs, always without a shell.
#ifndef DRIVER_PROCESS_H
#define DRIVER_PROCESS_H

#include <sys/types.h>

#include "driver/files.h"

// Appends any number of words to a command.
#define ADD_WORDS(arena, command, ...) add_words(arena, command, (const char *const[]){__VA_ARGS__, NULL})
void add_words(Arena *arena, TextList *command, const char *const *words);
void add_list(Arena *arena, TextList *command, TextList words);

// The absolute path of a program, given by path or found on the PATH, or NULL.
const char *find_program(Arena *arena, const char *name);

// Starts a command in `folder`, where its temporary files go too, writing all that it prints to the file
// `log` there. Returns -1 on failure.
pid_t start_process(Arena *arena, TextList command, const char *folder, const char *log);

// Waits for one of the processes started, and returns it. Returns -1 once netc has been told to stop.
pid_t await_process(pid_t process_or_any, bool *succeeded);

// Ends a process and those that it has started.
void stop_process(pid_t process);

// Turns SIGINT, SIGTERM and SIGHUP into a request to stop, so that temporary files are still removed.
void defer_interruptions(void);
bool is_interrupted(void);

int count_cores(void);

#endif
