#include "arguments.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "../core/model.h"
#include "../io/album.h"

enum {
  TRAIN = 1 << NETC_COMMAND_TRAIN,
  EVAL = 1 << NETC_COMMAND_EVAL,
  PREDICT = 1 << NETC_COMMAND_PREDICT,
  GRAD = 1 << NETC_COMMAND_GRAD,
  INIT = 1 << NETC_COMMAND_INIT,
  BENCH = 1 << NETC_COMMAND_BENCH,
  WITH_DATA = TRAIN | EVAL | PREDICT | GRAD,
  ALL = WITH_DATA | INIT | BENCH
};

const netc_command_entry netc_command_table[NETC_COMMAND_NONE] = {
    [NETC_COMMAND_TRAIN] = {"train", "DATA... --save FILE", "trains the net", NETC_TRAIN},
    [NETC_COMMAND_EVAL] = {"eval", "DATA... --weights FILE", "prints the loss and metrics", NETC_EVALUATE},
    [NETC_COMMAND_PREDICT] = {"predict", "DATA... --weights FILE", "gives the outputs for every row",
                              NETC_PREDICT},
    [NETC_COMMAND_GRAD] = {"grad", "DATA... --weights FILE -o FILE", "saves the first batch's gradients",
                           NETC_GRADIENTS},
    [NETC_COMMAND_INIT] = {"init", "-o FILE", "saves fresh weights", NETC_INIT},
    [NETC_COMMAND_BENCH] = {"bench", "train|predict", "times a step on random data", NETC_PROGRAM_COUNT},
};

#define SETS(value_kind, field) .kind = value_kind, .offset = offsetof(netc_arguments, field)
#define SETS_INTEGER(field, low, high) SETS(NETC_INTEGER, field), .least = low, .most = high

const netc_option_entry netc_option_table[] = {
    {"--save", "FILE", "where the weights go; FILE.resume gets the rest of a checkpoint", TRAIN,
     SETS(NETC_TEXT, save)},
    {"--epochs", "N", "passes over the data, in all (default 1)", TRAIN, SETS_INTEGER(epochs, 1, INT32_MAX)},
    {"--steps", "N", "batches to train on, in all", TRAIN, SETS_INTEGER(steps, 1, INT32_MAX)},
    {"--weights", "FILE", "a safetensors file of weights", WITH_DATA | BENCH, SETS(NETC_TEXT, weights)},
    {"--fresh", "PREFIX", "starts PREFIX.* anew instead of loading it; may be repeated", TRAIN,
     SETS(NETC_TEXTS, fresh)},
    {"--resume", "FILE", "goes on with the run that saved FILE", TRAIN, SETS(NETC_TEXT, resume)},
    {"--val", "DATA", "data to evaluate after each epoch; repeat it for each input", TRAIN,
     SETS(NETC_TEXTS, validation)},
    {"--best", "FILE", "keeps the weights that had the lowest loss on --val", TRAIN, SETS(NETC_TEXT, best)},
    {"--maximize", "METRIC", "makes --best keep the highest of a metric instead", TRAIN,
     SETS(NETC_TEXT, maximize)},
    {"--minimize", "METRIC", "makes --best keep the lowest of a metric instead", TRAIN,
     SETS(NETC_TEXT, minimize)},
    {"--save-every", "SECONDS", "time between checkpoints (default 30)", TRAIN,
     SETS(NETC_SECONDS, save_every)},
    {"--no-shuffle", NULL, "takes the rows in their own order", TRAIN, SETS(NETC_SWITCH, no_shuffle)},
    {"--log", "FILE.csv", "writes the loss and metrics as a table", TRAIN, SETS(NETC_TEXT, log)},
    {"--plot", "FILE.svg", "draws them as curves", TRAIN, SETS(NETC_TEXT, plot)},
    {"-o", "FILE", "the file to write: safetensors, or for predict also .csv", PREDICT | GRAD | INIT,
     SETS(NETC_TEXT, output)},
    {"--classes", "FILE.txt", "the names of the classes in order, one a line", WITH_DATA,
     SETS(NETC_TEXT, classes)},
    {"--top", "N", "shows only the N likeliest classes of each row", PREDICT, SETS_INTEGER(top, 1, 1000)},
    {"--json", NULL, "prints JSON", EVAL | BENCH, SETS(NETC_SWITCH, json)},
    {"--profile", NULL, "lists the kernels with their times and source lines", BENCH,
     SETS(NETC_SWITCH, profile)},
    {"--header", NULL, "CSV files have a header, though it looks like data", WITH_DATA,
     SETS(NETC_SWITCH, hints.header)},
    {"--no-header", NULL, "CSV files have no header", WITH_DATA, SETS(NETC_SWITCH, hints.no_header)},
    {"--decimal-comma", NULL, "in CSV files, 1,234 is a little over 1", WITH_DATA,
     SETS(NETC_SWITCH, hints.decimal_comma)},
    {"--decimal-point", NULL, "in CSV files, 1.234 is a little over 1", WITH_DATA,
     SETS(NETC_SWITCH, hints.decimal_point)},
    {"--exact-classes", NULL, "in CSV files, 'Cat', 'cat' and 'NA' are three classes", WITH_DATA,
     SETS(NETC_SWITCH, hints.exact_classes)},
    {"--seed", "N", "seeds all random numbers (default 0)", ALL, SETS_INTEGER(seed, 0, INT64_MAX)},
    {"--device", "N", "which GPU to use (default 0)", ALL, SETS_INTEGER(device, 0, 1023)},
    {"--threads", "N", "how many CPU threads to use (default: all)", ALL, SETS_INTEGER(threads, 1, 1024)},
    {0},
};

int netc_find_measure(const char *name) {
  for (int measure = 0; measure < netc_measure_count(); measure++)
    if (strcmp(name, netc_measure_name(measure)) == 0)
      return measure;
  return -1;
}

const char *netc_measure_name(int measure) {
  return measure ? netc_description.metrics[measure - 1] : "loss";
}

static bool parse_integer(const netc_option_entry *option, const char *text, int64_t *value,
                          netc_problem *problem) {
  char *end;
  errno = 0;
  *value = strtoll(text, &end, 10);
  return (!errno && end != text && !*end && *value >= option->least && *value <= option->most) ||
         NETC_REFUSE(problem, "%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'",
                     option->name, option->least, option->most, text);
}

static bool parse_seconds(const netc_option_entry *option, const char *text, double *value,
                          netc_problem *problem) {
  char *end;
  *value = strtod(text, &end);
  return (end != text && !*end && *value >= 0) ||
         NETC_REFUSE(problem, "%s takes a number of seconds, not '%s'", option->name, text);
}

static void add_word(netc_words *words, const char *word) {
  words->items[words->count++] = word;
}

static bool set_option(netc_arguments *arguments, const netc_option_entry *option, const char *value,
                       netc_problem *problem) {
  void *field = (char *)arguments + option->offset;
  switch (option->kind) {
  case NETC_SWITCH: *(bool *)field = true; break;
  case NETC_TEXTS: add_word(field, value); break;
  case NETC_INTEGER: return parse_integer(option, value, field, problem);
  case NETC_SECONDS: return parse_seconds(option, value, field, problem);
  case NETC_TEXT:
    if (*(const char **)field)
      return NETC_REFUSE(problem, "%s is given twice", option->name);
    *(const char **)field = value;
    break;
  }
  return true;
}

// Reads `--name`, `--name value` or `--name=value`, and leaves the cursor on the last word used.
static bool parse_option(netc_arguments *arguments, char ***cursor, netc_problem *problem) {
  const char *word = **cursor, *value = strchr(word, '=');
  const size_t length = strcspn(word, "=");
  const netc_option_entry *option = netc_option_table;
  while (option->name && !(strlen(option->name) == length && strncmp(option->name, word, length) == 0))
    option++;
  if (!(option->commands & 1U << arguments->command))
    return NETC_REFUSE(problem, "%s has no option %.*s", netc_command_table[arguments->command].name,
                       (int)length, word);
  if (!option->placeholder)
    return value ? NETC_REFUSE(problem, "%s takes no value", option->name)
                 : set_option(arguments, option, "", problem);
  if (value)
    value++;
  else if ((*cursor)[1] && strncmp((*cursor)[1], "--", 2) != 0)
    value = *++*cursor;
  return value && *value ? set_option(arguments, option, value, problem)
                         : NETC_REFUSE(problem, "%s needs a value: %s %s", option->name, option->name,
                                       option->placeholder);
}

static netc_command find_command(const char *name) {
  netc_command command = 0;
  while (command < NETC_COMMAND_NONE && strcmp(name, netc_command_table[command].name) != 0)
    command++;
  return command;
}

// Returns what is wrong with the options of `train` as a whole, or NULL.
static const char *judge_training(netc_arguments *arguments) {
  const char *metric = arguments->maximize ? arguments->maximize : arguments->minimize;
  arguments->save = arguments->save ? arguments->save : arguments->resume;
  if (!arguments->save)
    return "train needs --save FILE, for the weights";
  if (arguments->epochs != NETC_NOT_GIVEN && arguments->steps != NETC_NOT_GIVEN)
    return "give --epochs or --steps, not both";
  if (arguments->fresh.count && !arguments->weights && !netc_has_baked_weights())
    return "--fresh needs --weights: without them, all weights start anew";
  if (arguments->best && !arguments->validation.count)
    return "--best needs --val, to judge the weights on";
  if (metric && (!arguments->best || (arguments->maximize && arguments->minimize)))
    return "one of --maximize and --minimize goes with --best";
  if (metric && netc_find_measure(metric) < 0)
    return "the net has no metric of the name given to --maximize or --minimize";
  return NULL;
}

static const char *judge_bench(netc_arguments *arguments) {
  const netc_command timed = arguments->data.count == 1 && *arguments->data.items
                                 ? find_command(*arguments->data.items)
                                 : NETC_COMMAND_NONE;
  if (timed != NETC_COMMAND_TRAIN && timed != NETC_COMMAND_PREDICT)
    return "say what to time: bench train, or bench predict";
  arguments->kind = netc_command_table[timed].kind;
  arguments->data.count = 0;
  return NULL;
}

static bool reads_inputs(const netc_program *program) {
  for (int slot = 0; program->execute && slot < netc_description.input_count; slot++)
    if (program->inputs[slot].used)
      return true;
  return false;
}

static const char *judge(netc_arguments *arguments) {
  const unsigned command = 1U << arguments->command;
  const bool has_weights = netc_description.state_count && netc_description.states[0].is_weight;
  if (arguments->hints.header && arguments->hints.no_header)
    return "give --header or --no-header, not both";
  if (arguments->hints.decimal_comma && arguments->hints.decimal_point)
    return "give --decimal-comma or --decimal-point, not both";
  if (command & (GRAD | INIT) && !arguments->output)
    return "say where the result goes, with -o FILE.safetensors";
  if (command & (EVAL | PREDICT | GRAD) && has_weights && !arguments->weights && !netc_has_baked_weights())
    return "the net has no weights: give --weights FILE, or bake them in with netc build --weights";
  if (command & WITH_DATA && !arguments->data.count &&
      reads_inputs(&netc_description.programs[arguments->kind]))
    return "give the net's inputs some data, as NAME=FILE or FILE.safetensors";
  if (command == INIT && arguments->data.count)
    return "init takes no data";
  if (arguments->output && arguments->top != NETC_NOT_GIVEN)
    return "--top shapes the printed text, so it does not go with -o";
  if (arguments->output &&
      netc_has_extension(arguments->output,
                         command == PREDICT ? ".npy .npz .json .txt .tsv" : ".npy .npz .json .txt .tsv .csv"))
    return "-o writes FILE.safetensors, or for predict also FILE.csv";
  return command == TRAIN ? judge_training(arguments) : command == BENCH ? judge_bench(arguments) : NULL;
}

static bool asks_for_help(const char *word) {
  return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

// In `train a.jpg --val b.jpg c.jpg`, the last would be trained on.
static bool add_data(netc_arguments *arguments, char **word, netc_problem *problem) {
  const netc_words *validation = &arguments->validation;
  if (arguments->data.count && validation->count && validation->items[validation->count - 1] == word[-1])
    return NETC_REFUSE(problem, "write --val before %s too, or for training data, put it before any --val",
                       *word);
  add_word(&arguments->data, *word);
  return true;
}

static bool parse_words(netc_arguments *arguments, char **words, netc_problem *problem) {
  for (bool has_options = true; *words; words++)
    if (has_options && strcmp(*words, "--") == 0)
      has_options = false;
    else if (has_options && asks_for_help(*words))
      return arguments->help = true;
    else if (!(has_options && **words == '-' ? parse_option(arguments, &words, problem)
                                             : add_data(arguments, words, problem)))
      return false;
  const char *fault = judge(arguments);
  return !fault || NETC_REFUSE(problem, "%s", fault);
}

bool netc_parse_arguments(netc_arguments *arguments, int count, char **words, netc_problem *problem) {
  *arguments = (netc_arguments){.program = count ? words[0] : netc_description.name,
                                .command = count > 1 ? find_command(words[1]) : NETC_COMMAND_NONE,
                                .save_every = 30};
  for (const netc_option_entry *option = netc_option_table; option->name; option++) {
    void *field = (char *)arguments + option->offset;
    if (option->kind == NETC_INTEGER)
      *(int64_t *)field = NETC_NOT_GIVEN;
  }
  if (count < 2)
    return NETC_REFUSE(problem, "give a command: train, eval, predict, grad, init or bench");
  if (arguments->command == NETC_COMMAND_NONE) {
    arguments->help = asks_for_help(words[1]) || strcmp(words[1], "help") == 0;
    arguments->version = strcmp(words[1], "--version") == 0;
    arguments->command = count > 2 ? find_command(words[2]) : NETC_COMMAND_NONE;
    return arguments->help || arguments->version ||
           NETC_REFUSE(problem, "'%s' is not a command: train, eval, predict, grad, init or bench", words[1]);
  }
  arguments->kind = netc_command_table[arguments->command].kind;
  const char **room = calloc(3 * (size_t)count, sizeof *room);
  if (!room)
    return NETC_REFUSE(problem, "out of memory");
  arguments->data.items = room;
  arguments->validation.items = room + count;
  arguments->fresh.items = room + 2 * count;
  return parse_words(arguments, words + 2, problem);
}

void netc_free_arguments(netc_arguments *arguments) {
  free(arguments->data.items);
}
