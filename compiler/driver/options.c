#include "driver/options.h"

#include <getopt.h>
#include <string.h>

#include "driver/machine.h"

const char usage[] =
    "netc compiles a neural network to a standalone executable, or to C and CUDA sources.\n"
    "\n"
    "  netc check FILE            check the file, and list its layers, weights, FLOPs and memory\n"
    "  netc build FILE [-o EXE]   make an executable that trains, evaluates and predicts\n"
    "  netc emit FILE -o DIR      write a library to embed: header, sources, Makefile and CMakeLists.txt\n"
    "  netc graph FILE            print the net as Graphviz DOT\n"
    "  netc import FILE -o DIR    turn an ONNX model into DIR/model.net and DIR/model.safetensors\n"
    "\n"
    "  --target cuda|cpu          by default cuda where a GPU and the CUDA Toolkit are found\n"
    "  --precision P              f32 (the default), f64, tf32, bf16 or f16\n"
    "  --arch ARCH                such as sm_90a or x86-64-v3; by default this machine's\n"
    "  -D NAME=VALUE              replace one of the file's constants\n"
    "  --weights FILE             bake in the weights of a safetensors file\n"
    "  --inference                leave training out\n"
    "  --mpi                      train on several processes, under mpirun\n"
    "  --help, --version\n";

enum { OPERAND = 1, TARGET, PRECISION, ARCH, WEIGHTS, INFERENCE, MPI, VERSION };

static const struct option long_options[] = {
    {"target", required_argument, NULL, TARGET}, {"precision", required_argument, NULL, PRECISION},
    {"arch", required_argument, NULL, ARCH},     {"weights", required_argument, NULL, WEIGHTS},
    {"inference", no_argument, NULL, INFERENCE}, {"mpi", no_argument, NULL, MPI},
    {"output", required_argument, NULL, 'o'},    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, VERSION},     {0},
};

static const char *const command_names[] = {
    [COMMAND_CHECK] = "check",     [COMMAND_BUILD] = "build",   [COMMAND_EMIT] = "emit",
    [COMMAND_GRAPH] = "graph",     [COMMAND_IMPORT] = "import", [COMMAND_HELP] = "help",
    [COMMAND_VERSION] = "version",
};

static bool read_precision(Diagnostics *diagnostics, const char *name, Target *target) {
  for (target->precision = PRECISION_F32; target->precision <= PRECISION_F16; target->precision++)
    if (strcmp(name, precision_name(target->precision)) == 0)
      return true;
  return REFUSE(diagnostics, "--precision is f32, f64, tf32, bf16 or f16, not '%s'", name);
}

static bool read_option(Arena *arena, Diagnostics *diagnostics, int option, Request *request) {
  switch (option) {
  case TARGET:
    request->has_device = true;
    request->target.device = strcmp(optarg, "cuda") == 0 ? DEVICE_CUDA : DEVICE_CPU;
    return request->target.device == DEVICE_CUDA || strcmp(optarg, "cpu") == 0 ||
           REFUSE(diagnostics, "--target is cuda or cpu, not '%s'", optarg);
  case PRECISION: return read_precision(diagnostics, optarg, &request->target);
  case ARCH: request->target.arch = optarg; return true;
  case WEIGHTS: request->weights = optarg; return true;
  case INFERENCE: request->front.with_training = false; return true;
  case MPI: request->target.mpi = true; return true;
  case 'o': request->output = optarg; return *optarg || REFUSE(diagnostics, "-o needs a name");
  default:
    PUSH(arena, request->front.defines, optarg);
    return (strchr(optarg, '=') && *optarg != '=') ||
           REFUSE(diagnostics, "-D takes NAME=VALUE, not '%s'", optarg);
  }
}

// An architecture implies its target. A processor's name goes into Makefiles, so it must be a plain word.
static bool check_arch(Diagnostics *diagnostics, Request *request) {
  Target *target = &request->target;
  if (!target->arch)
    return true;
  const bool is_card = starts_with(target->arch, "sm_");
  if (!request->has_device)
    target->device = is_card ? DEVICE_CUDA : DEVICE_CPU;
  request->has_device = true;
  if (target->device == DEVICE_CUDA)
    return read_cuda_arch(target) ||
           REFUSE(diagnostics, "--arch for cuda is sm_80 or later, such as sm_90a, not '%s'", target->arch);
  const size_t plain = strspn(target->arch, "abcdefghijklmnopqrstuvwxyz0123456789-+._");
  return (!is_card && plain > 0 && !target->arch[plain]) ||
         REFUSE(diagnostics, "--arch for cpu is what -march takes, such as x86-64-v3, not '%s'",
                target->arch);
}

static bool read_operands(Diagnostics *diagnostics, TextList operands, Request *request) {
  if (operands.count == 0)
    return REFUSE(diagnostics, "a command is missing");
  const char *name = operands.items[0];
  while (strcmp(name, command_names[request->command]) != 0)
    if ((int)++request->command == COUNT_OF(command_names))
      return REFUSE(diagnostics, "there is no command '%s'", name);
  if (request->command >= COMMAND_HELP)
    return true;
  if (operands.count != 2)
    return REFUSE(diagnostics, "%s takes one file, not %d", name, operands.count - 1);
  request->front.path = operands.items[1];
  if (request->command == COMMAND_IMPORT && request->weights)
    return REFUSE(diagnostics, "import takes its weights from the model, and no --weights");
  if ((request->command == COMMAND_EMIT || request->command == COMMAND_IMPORT) && !request->output)
    return REFUSE(diagnostics, "%s needs a folder: -o DIR", name);
  if ((request->command == COMMAND_CHECK || request->command == COMMAND_GRAPH) && request->output)
    return REFUSE(diagnostics, "%s prints its result, and takes no -o", name);
  return true;
}

bool read_request(Arena *arena, Diagnostics *diagnostics, int argc, char **argv, Request *request) {
  *request = (Request){.front.with_training = true};
  TextList operands = {0};
  for (int word = 1, option; (option = getopt_long(argc, argv, "-:o:D:h", long_options, NULL)) != -1;
       word = optind) {
    if (option == 'h' || option == VERSION) {
      request->command = option == 'h' ? COMMAND_HELP : COMMAND_VERSION;
      return true;
    }
    if (option == ':' || option == '?')
      return REFUSE(diagnostics, option == ':' ? "%s needs a value" : "there is no option '%s'", argv[word]);
    if (option == OPERAND)
      PUSH(arena, operands, optarg);
    else if (!read_option(arena, diagnostics, option, request))
      return false;
  }
  while (optind < argc)
    PUSH(arena, operands, argv[optind++]);
  return read_operands(diagnostics, operands, request) && check_arch(diagnostics, request);
}
