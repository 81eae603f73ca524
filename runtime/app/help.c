// --help: this net's own inputs and outputs, and the commands that it can run.
#include <inttypes.h>

#include "console.h"
#include "feed.h"

static const char data_help[] =
    "\nDATA, repeated until each input that is needed has some:\n"
    "  FILE.safetensors         the inputs, by name\n"
    "  NAME=FILE.npy            one input; IDX files (FILE-idx3-ubyte) and .gz work too\n"
    "  NAME=FILE.csv[:COLUMNS]  a line is a row; columns such as 0-3 or height,weight; words are classes\n"
    "  NAME=PHOTO.jpg           a PNG or JPEG image, 0 to 255, scaled and cropped to fit\n"
    "  NAME=FOLDER              its images; for an int input, their subfolders as classes\n"
    "  NAME=FILE.txt            a text, cut into rows of bytes\n";

static void print_tensor(const char *role, const netc_tensor *tensor) {
  static const char *const types[] = {
      [NETC_TYPE_F32] = "float", [NETC_TYPE_F64] = "float", [NETC_TYPE_I32] = "int", [NETC_TYPE_U8] = "byte"};
  printf("  %-6s %s: %s[", role, tensor->name, types[tensor->type]);
  for (int axis = 0; axis < tensor->rank; axis++)
    if (axis == 0 && tensor->batched && tensor->shape[0] == netc_description.batch)
      printf("rows");
    else if (axis == 0 && tensor->batched)
      printf("rows * %" PRId64, tensor->shape[0] / netc_batch_rows());
    else
      printf("%s%" PRId64, axis ? ", " : "", tensor->shape[axis]);
  printf("]");
}

static void print_net(void) {
  const netc_net *net = &netc_description;
  const netc_program *predict = &net->programs[NETC_PREDICT];
  size_t weights = 0;
  for (int at = 0; at < net->state_count && net->states[at].is_weight; at++)
    weights += netc_tensor_count(&net->states[at].tensor);
  printf("The net %s: %zu weights%s, %s on %s (%s)", net->name, weights,
         netc_has_baked_weights() ? " baked in" : "", net->precision, net->target, net->arch);
  if (net->batch)
    printf(", batches of %" PRId64, net->batch);
  printf(".\n");
  for (int slot = 0; slot < net->input_count; slot++) {
    print_tensor("input", &net->inputs[slot]);
    puts(predict->execute && !predict->inputs[slot].used ? "  (predict does not need it)" : "");
  }
  for (int slot = 0; slot < predict->result_count; slot++) {
    print_tensor("output", predict->results[slot].tensor);
    puts("");
  }
  for (int at = 0; at < net->metric_count; at++)
    printf("  metric %s\n", net->metrics[at]);
}

static void print_call(const netc_arguments *arguments, const char *command, const char *operands) {
  netc_put_text(arguments->program, stdout);
  printf(" %s %s\n", command, operands);
}

static void print_commands(const netc_arguments *arguments) {
  printf("\nCommands:\n");
  for (int at = 0; at < NETC_COMMAND_NONE; at++) {
    const netc_command_entry *command = &netc_command_table[at];
    if (command->kind == NETC_PROGRAM_COUNT || netc_description.programs[command->kind].execute)
      printf("  %-7s %-31s %s\n", command->name, command->operands, command->summary);
  }
  printf("\nFor a command's options: ");
  print_call(arguments, "COMMAND", "--help");
}

static void print_options(const netc_arguments *arguments) {
  const netc_command_entry *command = &netc_command_table[arguments->command];
  printf("\nUsage: ");
  print_call(arguments, command->name, command->operands);
  for (const netc_option_entry *option = netc_option_table; option->name; option++)
    if (option->commands & 1U << arguments->command)
      printf("  %s %-*s %s\n", option->name, 21 - (int)strlen(option->name),
             option->placeholder ? option->placeholder : "", option->summary);
}

void netc_print_help(const netc_arguments *arguments) {
  print_net();
  if (arguments->command == NETC_COMMAND_NONE)
    print_commands(arguments);
  else
    print_options(arguments);
  if (arguments->command != NETC_COMMAND_INIT && arguments->command != NETC_COMMAND_BENCH)
    fputs(data_help, stdout);
}
