// netc's commands. Each takes a .net file through the stages as far as it needs.
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "driver/machine.h"
#include "driver/options.h"
#include "driver/process.h"
#include "driver/stages.h"
#include "driver/toolchain.h"
#include "library/library.h"
#include "onnx/import.h"
#include "programs/programs.h"
#include "report/report.h"

enum { EXIT_FAULT = 1, EXIT_WRONG_CALL = 2 };

static void choose_device(Arena *arena, Target *target) {
  const char *lack = !find_compute_capability()                      ? "no GPU was found"
                     : find_compute_capability() < OLDEST_CAPABILITY ? "the GPU is older than sm_80"
                     : !find_nvcc(arena)                             ? "the CUDA Toolkit was not found"
                                                                     : NULL;
  target->device = lack ? DEVICE_CPU : DEVICE_CUDA;
  fprintf(stderr, "netc: the target is %s, as %s\n", device_name(target->device),
          lack ? lack : "a GPU and the CUDA Toolkit were found");
}

// By default an executable is named after its file, and lands in the current folder.
static const char *executable_path(Arena *arena, const Request *request) {
  const char *slash = strrchr(request->front.path, '/'), *name = slash ? slash + 1 : request->front.path;
  if (request->output)
    return request->output;
  return ends_with(name, ".net") ? arena_printf(arena, "%.*s", (int)(strlen(name) - strlen(".net")), name)
                                 : arena_printf(arena, "%s.out", name);
}

static bool build_executable(Diagnostics *diagnostics, const Request *request, const Plan *plan,
                             Baking baking) {
  const char *output = executable_path(plan->net->arena, request);
  if (is_same_file(output, request->front.path) ||
      (request->weights && is_same_file(output, request->weights)))
    return REFUSE(diagnostics, "the executable would replace %s, which it is made from", output);
  if (!request->output && access(output, F_OK) == 0 && access(output, X_OK) != 0)
    return REFUSE(diagnostics, "%s is in the way, and is not an executable: give a name with -o", output);
  Project *project = generate_project(diagnostics, plan, "netc", baking);
  if (!project)
    return false;
  take_folder(project, "runtime/app/");
  take_needed_files(project);
  defer_interruptions();
  return build_project(project, diagnostics, &(Linkage){.output = output});
}

static void drop_unreachable_programs(Net *net, const Request *request) {
  const bool is_library = request->command == COMMAND_EMIT;
  if (request->weights && (is_library || !request->front.with_training))
    net->programs[NETC_INIT] = (Program){0};
  if (is_library)
    net->programs[NETC_EVALUATE] = net->programs[NETC_GRADIENTS] = (Program){0};
}

// In 16 bits, runs of dense layers are one op from the start. A report shows each layer.
static const Net *as_written(const Request *request, const Net *net) {
  Target plain = request->target;
  plain.unoptimized = true;
  return target_is_narrow(&plain)
             ? build_programs(net->arena, diagnostics_create(net->arena), &request->front, &plain)
             : net;
}

static bool compile(Arena *arena, Diagnostics *diagnostics, Request *request, Writer *out) {
  if (request->command == COMMAND_IMPORT)
    return import_onnx(arena, diagnostics, &request->front, request->output, out);
  Target *target = &request->target;
  if (!request->has_device && request->command != COMMAND_GRAPH)
    choose_device(arena, target);
  complete_target(arena, target);

  Net *net = build_programs(arena, diagnostics, &request->front, target);
  if (!net)
    return false;
  if (request->command == COMMAND_GRAPH) {
    write_dot(out, as_written(request, net));
    return true;
  }
  if (request->command == COMMAND_CHECK)
    write_layer_table(out, as_written(request, net));
  drop_unreachable_programs(net, request);

  const Plan *plan = optimize_and_plan(net, target);
  Baking baking = {0};
  if (request->weights && !read_baking(diagnostics, plan, request->weights, &baking))
    return false;
  if (request->command == COMMAND_BUILD)
    return build_executable(diagnostics, request, plan, baking);
  if (request->command == COMMAND_EMIT)
    return emit_library(diagnostics, plan, baking, request->output);
  write_planned_memory(out, plan);
  return true;
}

static int run(Arena *arena, Diagnostics *diagnostics, int argc, char **argv) {
  Request request;
  Writer out = {.arena = arena};
  if (!read_request(arena, diagnostics, argc, argv, &request)) {
    write_line(&diagnostics->text, "'netc --help' lists the commands and options.");
    return EXIT_WRONG_CALL;
  }
  if (request.command == COMMAND_HELP)
    write_text(&out, "%s", usage);
  else if (request.command == COMMAND_VERSION)
    write_line(&out, "netc %s", NETC_VERSION);
  else if (!compile(arena, diagnostics, &request, &out))
    return EXIT_FAULT;
  if (fputs(written(&out), stdout) >= 0 && fflush(stdout) == 0)
    return 0;
  if (errno != EPIPE)
    report_error(diagnostics, (Span){0}, "cannot print: %s", strerror(errno));
  return EXIT_FAULT;
}

int main(int argc, char **argv) {
  signal(SIGPIPE, SIG_IGN); // a failed write is an error, not a signal
  signal(SIGXFSZ, SIG_IGN);
  Arena *arena = arena_create();
  Diagnostics *diagnostics = diagnostics_create(arena);
  const int status = run(arena, diagnostics, argc, argv);
  fputs(diagnostics_text(diagnostics), stderr);
  arena_destroy(arena);
  return status;
}
