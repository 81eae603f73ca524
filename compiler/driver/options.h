// The command line.
#ifndef DRIVER_OPTIONS_H
#define DRIVER_OPTIONS_H

#include "driver/files.h"
#include "front/front.h"
#include "support/target.h"

typedef enum {
  COMMAND_CHECK,
  COMMAND_BUILD,
  COMMAND_EMIT,
  COMMAND_GRAPH,
  COMMAND_IMPORT,
  COMMAND_HELP,
  COMMAND_VERSION
} Command;

typedef struct {
  Command command;
  FrontOptions front;
  Target target;
  bool has_device;              // whether --target or --arch has settled it
  const char *output, *weights; // or NULL
} Request;

extern const char usage[];

// Returns false after reporting a wrong call.
bool read_request(Arena *arena, Diagnostics *diagnostics, int argc, char **argv, Request *request);

#endif
