// The executable's command line.
#ifndef NETC_APP_ARGUMENTS_H
#define NETC_APP_ARGUMENTS_H

#include "../io/csv.h"

typedef enum {
  NETC_COMMAND_TRAIN,
  NETC_COMMAND_EVAL,
  NETC_COMMAND_PREDICT,
  NETC_COMMAND_GRAD,
  NETC_COMMAND_INIT,
  NETC_COMMAND_BENCH,
  NETC_COMMAND_NONE
} netc_command;

typedef struct {
  const char **items;
  int count;
} netc_words;

enum { NETC_NOT_GIVEN = -1 };

typedef struct {
  const char *program; // the executable's own name
  netc_command command;
  netc_program_kind kind; // the program that the command runs
  netc_words data, validation, fresh;
  const char *weights, *resume, *save, *best, *maximize, *minimize, *log, *plot, *output, *classes;
  int64_t epochs, steps, seed, top, device, threads; // or NETC_NOT_GIVEN
  double save_every;
  bool no_shuffle, json, profile, help, version;
  netc_csv_hints hints;
} netc_arguments;

typedef struct {
  const char *name, *operands, *summary;
  netc_program_kind kind;
} netc_command_entry;

typedef enum { NETC_SWITCH, NETC_TEXT, NETC_TEXTS, NETC_INTEGER, NETC_SECONDS } netc_value_kind;

typedef struct {
  const char *name, *placeholder, *summary;
  unsigned commands; // a bit for each that takes it
  netc_value_kind kind;
  size_t offset; // in netc_arguments
  int64_t least, most;
} netc_option_entry;

extern const netc_command_entry netc_command_table[NETC_COMMAND_NONE];
extern const netc_option_entry netc_option_table[]; // ends with an entry without a name

// Freeing is safe after a failure.
bool netc_parse_arguments(netc_arguments *arguments, int count, char **words, netc_problem *problem);
void netc_free_arguments(netc_arguments *arguments);

// Whether several processes share the command's work. The first does the others alone.
static inline bool netc_is_shared(const netc_arguments *arguments) {
  return arguments->kind == NETC_TRAIN || arguments->kind == NETC_EVALUATE;
}

// The row of the totals that has this name: 0 for "loss", then the metrics; or -1.
int netc_find_measure(const char *name);
const char *netc_measure_name(int measure);

static inline int netc_measure_count(void) {
  return 1 + netc_description.metric_count;
}

void netc_print_help(const netc_arguments *arguments);

#endif
