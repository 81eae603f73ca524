#include "emit/functions.h"

#include <inttypes.h>
#include <string.h>

#include "emit/loops.h"
#include "emit/steps.h"
#include "emit/templates.h"
#include "plan/products.h"

// Files are compiled side by side, but each costs the compiler's start.
enum { FILE_BYTES = 48 * 1024 };

Functions start_functions(Arena *arena, const Target *target, const char *prefix) {
  return (Functions){.arena = arena,
                     .target = target,
                     .names = {.arena = arena, .prefix = prefix},
                     .declarations = {.arena = arena},
                     .descriptors = {.arena = arena}};
}

static bool is_cuda(const Functions *functions) {
  return functions->target->device == DEVICE_CUDA;
}

// Returns the file that the next function with this header goes into. It compiles as slowly as `cost` more
// bytes.
static Writer *open_function_costing(Functions *functions, const char *header, size_t cost) {
  FunctionFile *found = NULL;
  EACH (file, functions->files)
    if (strcmp(file->header, header) == 0 && file->text.length + file->cost < FILE_BYTES)
      found = file;
  if (!found) {
    found = NEW(functions->arena, FunctionFile);
    *found = (FunctionFile){.header = header, .text.arena = functions->arena};
    PUSH(functions->arena, functions->files, found);
  }
  found->cost += cost;
  write_blank_line(&found->text);
  return &found->text;
}

static Writer *open_function(Functions *functions, const char *header) {
  return open_function_costing(functions, header, 0);
}

// Returns true where the text is new, and then gives it a name.
static bool name_text(Functions *functions, const char *text, const char *kind, const Step *step,
                      const char **name) {
  void **slot = map_text_slot(functions->arena, &functions->by_text, text);
  bool is_new = !*slot;
  if (is_new)
    *slot = arena_printf(functions->arena, "netc_%s_%s", kind,
                         fresh_name(&functions->names, step_label(functions->arena, step)));
  *name = *slot;
  return is_new;
}

static void write_loops(Printer *printer) {
  (printer->target->device == DEVICE_CUDA ? write_cuda_loops : write_cpu_loops)(printer);
}

// The same for any two kernels that differ in their buffers alone.
static const char *anonymous_text(const Functions *functions, Arena *arena, const Kernel *kernel) {
  Writer text = {.arena = arena};
  Printer printer = start_printer(&text, functions->target, kernel, NULL);
  write_line(&text, "%s", parameter_list(&printer));
  write_loops(&printer);
  return written(&text);
}

const char *kernel_function(Functions *functions, const Step *step, Names *names) {
  Arena *scratch = arena_create();
  const char *name;
  bool is_new = name_text(functions, anonymous_text(functions, scratch, step->kernel), "kernel", step, &name);
  arena_destroy(scratch);
  if (!is_new)
    return name;
  Writer *out = open_function(functions, is_cuda(functions) ? "cuda/loops.cuh" : "cpu/loops.h");
  Printer printer = start_printer(out, functions->target, step->kernel, names);
  const char *signature =
      arena_printf(functions->arena, "%s(%s%s)", name, is_cuda(functions) ? "" : "const netc_run *run, ",
                   parameter_list(&printer));
  write_statement(&functions->declarations, "void %s;", signature);
  write_comment(out, "%s", step_summary(functions->arena, step));
  write_open(out, "%s %s", is_cuda(functions) ? "NETC_KERNEL" : "void", signature);
  if (is_cuda(functions))
    write_line(out, "netc_follow_previous();");
  if (is_cuda(functions) && step->kernel->grid.blocks > 1)
    write_line(out, "const unsigned block = blockIdx.x;");
  write_loops(&printer);
  write_close(out, "");
  return name;
}

const char *epilogue_function(Functions *functions, const Step *step, Names *names) {
  Arena *arena = functions->arena;
  const char *name;
  if (!name_text(functions, anonymous_text(functions, arena, step->epilogue), "epilogue", step, &name))
    return name;
  Writer *out = open_function(functions, "cpu/loops.h");
  Printer printer = start_printer(out, functions->target, step->epilogue, names);
  const char *parameters = "const void *context, netc_range rows, netc_range columns";
  write_statement(&functions->declarations, "void %s(%s);", name, parameters);
  write_comment(out, "%s", step_summary(arena, step));
  write_open(out, "void %s(%s)", name, parameters);
  write_line(out, "void *const *buffers = context;");
  BufferList buffers = kernel_parameters(arena, step->epilogue);
  EACH (buffer, buffers)
    write_line(out, "%s%s = %sbuffers[%d];", parameter_type(arena, step->epilogue, buffer),
               parameter_name(&printer, buffer), buffer->region == REGION_NUMBER ? "(intptr_t)" : "",
               buffer_at);
  write_cpu_loops(&printer);
  write_close(out, "");
  return name;
}

// ---- Bundles

typedef struct {
  Functions *functions;
  Names *names;
  Map kernels; // by text: the names of the device functions
  Map cases;   // by the call that each makes: their numbers
  int case_count, most_arguments;
  Writer helpers, jobs, calls;
  Writer key; // all of it, without names
} Bundle;

static const char *job_function(Bundle *bundle, const Step *job, const char *text) {
  Functions *functions = bundle->functions;
  void **slot = map_text_slot(functions->arena, &bundle->kernels, text);
  if (*slot)
    return *slot;
  *slot = (void *)fresh_name(&functions->names,
                             arena_printf(functions->arena, "%s_job", step_label(functions->arena, job)));
  Printer printer = start_printer(&bundle->helpers, functions->target, job->kernel, bundle->names);
  write_comment(&bundle->helpers, "%s", step_summary(functions->arena, job));
  write_open(&bundle->helpers, "NETC_DEVICE void %s(unsigned%s, %s)", (char *)*slot,
             job->kernel->grid.blocks > 1 ? " block" : "", parameter_list(&printer));
  write_cuda_loops(&printer);
  write_close(&bundle->helpers, "");
  write_blank_line(&bundle->helpers);
  write_text(&bundle->key, "%s", text);
  return *slot;
}

static void add_job(Bundle *bundle, const Step *job, int64_t first_block) {
  static const char *const bases[] = {[REGION_ARENA] = "arena + ",
                                      [REGION_WEIGHTS] = "weights + ",
                                      [REGION_PREPARED] = "prepared + ",
                                      [REGION_NUMBER] = ""};
  Arena *arena = bundle->functions->arena, *scratch = arena_create();
  Writer arguments = {.arena = arena}, offsets = {.arena = arena};
  BufferList parameters = kernel_parameters(arena, job->kernel);
  EACH (buffer, parameters) {
    const char *type = parameter_type(arena, job->kernel, buffer);
    write_text(&arguments, ", (%.*s)(%sjob.offsets[%d])",
               (int)strlen(type) - (buffer->region == REGION_NUMBER), type, bases[buffer->region], buffer_at);
    write_text(&offsets, "%s%" PRId64, buffer_at ? ", " : "", buffer->offset);
  }
  const char *function = job_function(bundle, job, anonymous_text(bundle->functions, scratch, job->kernel));
  arena_destroy(scratch);
  const char *call = arena_printf(arena, "%s(block%s);", function, written(&arguments));
  int **number = (int **)map_text_slot(arena, &bundle->cases, call);
  if (!*number) {
    *(*number = NEW(arena, int)) = bundle->case_count++;
    write_statement(&bundle->calls, "case %d: return %s", **number, call);
    write_line(&bundle->key, "%s", written(&arguments));
  }
  const char *row = arena_printf(arena, "{%" PRId64 ", %d, {%s}},", first_block, **number, written(&offsets));
  write_line(&bundle->jobs, "%s // %s", row, buffer_name(bundle->names, job->kernel->writes.items[0]));
  write_line(&bundle->key, "%s", row);
  bundle->most_arguments = (int)max64(bundle->most_arguments, parameters.count);
}

const char *bundle_function(Functions *functions, const Step *step, Names *names) {
  Arena *arena = functions->arena;
  Bundle bundle = {functions,
                   names,
                   .helpers = {.arena = arena},
                   .jobs = {.arena = arena, .depth = 2},
                   .calls = {.arena = arena, .depth = 1},
                   .key = {.arena = arena}};
  int64_t blocks = 0;
  EACH (job, step->jobs) {
    add_job(&bundle, job, blocks);
    blocks += job->kernel->grid.blocks;
  }
  const char *name;
  if (!name_text(functions, written(&bundle.key), "bundle", step, &name))
    return name;
  Writer *out = open_function(functions, "cuda/loops.cuh");
  write_statement(&functions->declarations, "void %s(char *weights, char *prepared, char *arena);", name);
  write_text(out, "%s", written(&bundle.helpers));
  write_open(out, "NETC_KERNEL %s(char *weights, char *prepared, char *arena)", name);
  write_line(out, "static const netc_job<%d> jobs[] = {", bundle.most_arguments);
  write_text(out, "%s", written(&bundle.jobs));
  write_line(out, "};");
  write_line(out, "const auto &job = netc_find_job(jobs);");
  write_line(out, "const unsigned block = blockIdx.x - job.first_block;");
  write_line(out, "netc_follow_previous();");
  write_line(out, "switch (job.kernel) {");
  write_text(out, "%s", written(&bundle.calls));
  write_line(out, "}");
  write_close(out, "");
  return name;
}

// ---- Calls

bool call_is_wrapped(const Call *call) {
  return strstr(call->header, ".cuh");
}

void need_header(Functions *functions, const char *header) {
  EACH (known, functions->headers)
    if (strcmp(known, header) == 0)
      return;
  PUSH(functions->arena, functions->headers, header);
}

const char *template_function(Functions *functions, const Step *step, Names *names) {
  enum { TEMPLATES_IN_A_FILE = 8 }; // each takes nvcc a third of a second
  const Product *product = step_product(step);
  const Template *template = product ? &product_template : &chain_template;
  Writer text = {.arena = arena_create()};
  const char *name;
  template->write(&text, step, "kernel", NULL);
  bool is_new = name_text(functions, written(&text), "kernel", step, &name);
  arena_destroy(text.arena);
  if (!is_new)
    return name;
  if (product && product->gemm.maps[0])
    need_header(functions, "cuda/gemm/map.h");
  Writer *out = open_function_costing(functions, template->header, FILE_BYTES / TEMPLATES_IN_A_FILE);
  write_statement(&functions->declarations, "void %s(%s);", name,
                  template->parameters(functions->arena, step, names));
  write_comment(out, "%s", step_summary(functions->arena, step));
  template->write(out, step, name, names);
  return name;
}

const char *call_descriptor(Functions *functions, const Step *step) {
  const Call *call = step->call;
  const char *fields = arena_printf(functions->arena, "%s, .workspace_bytes = %" PRId64, call->descriptor,
                                    call->workspace_bytes),
             *name;
  if (name_text(functions, arena_printf(functions->arena, "%s %s", call->function, fields), "for", step,
                &name)) {
    need_header(functions, call_is_wrapped(call) ? "core/sequence.h" : call->header);
    write_line(&functions->declarations, "extern const %s %s;", call->descriptor_type, name);
    write_statement(&functions->descriptors, "const %s %s = {%s};", call->descriptor_type, name, fields);
  }
  return name;
}

const char *call_wrapper(Functions *functions, const Step *step) {
  Arena *arena = functions->arena;
  const Call *call = step->call;
  Writer parameters = {.arena = arena}, tensors = {.arena = arena};
  write_text(&parameters, "netc_run *run, const %s *descriptor", call->descriptor_type);
  for (int at = 0; at < call->operand_count + call->result_count; at++) {
    bool is_operand = at < call->operand_count;
    int number = is_operand ? at : at - call->operand_count;
    const Buffer *buffer = (is_operand ? call->operands : call->results)[number].buffer;
    const char *tensor =
        buffer ? arena_printf(arena, "%s%d", is_operand ? "operand" : "result", number) : "nullptr";
    if (buffer)
      write_text(&parameters, ", %s%s *%s", is_operand ? "const " : "", storage_type(buffer->storage),
                 tensor);
    write_text(&tensors, "%s%s", at ? ", " : "", tensor);
  }
  const char *body = arena_printf(arena,
                                  call->tensors_type ? "%s(run, descriptor, {%s}, workspace);"
                                                     : "%s(run, descriptor, %s, workspace);",
                                  call->function, written(&tensors));
  const char *name;
  if (name_text(functions, arena_printf(arena, "%s %s", written(&parameters), body), "call", step, &name)) {
    Writer *out = open_function(functions, call->header);
    write_statement(&functions->declarations, "void %s(%s, void *workspace);", name, written(&parameters));
    write_open(out, "extern \"C\" void %s(%s, void *workspace)", name, written(&parameters));
    write_statement(out, "%s", body);
    write_close(out, "");
  }
  return name;
}
