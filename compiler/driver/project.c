// The scan relies on the runtime's format: a declaration or a definition starts in a line's first column,
// and what lies inside a function does not.
#include "driver/project.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "driver/machine.h"

typedef LIST(ProjectFile *) FileList;

bool is_compiled(const char *name) {
  return ends_with(name, ".c") || ends_with(name, ".cu");
}

static const char *next_line(const char *line) {
  const char *end = strchrnul(line, '\n');
  return *end ? end + 1 : end;
}

// Finds the next name with the project's prefix, before the line's end or a comment. Returns its length.
static size_t next_name(const Project *project, const char **cursor) {
  const size_t prefix_length = strlen(project->prefix.text);
  for (const char *at = *cursor; *at && *at != '\n' && !(at[0] == '/' && at[1] == '/');) {
    const size_t length = word_length(at);
    if (length > prefix_length && at[prefix_length] == '_' && starts_with(at, project->prefix.text)) {
      *cursor = at;
      return length;
    }
    at += length ? length : 1;
  }
  return 0;
}

static void index_definitions(Project *project, ProjectFile *file) {
  for (const char *line = file->data; *line; line = next_line(line)) {
    if (!(isalpha((unsigned char)*line) || *line == '_') || starts_with(line, "static ") ||
        starts_with(line, "typedef "))
      continue;
    const char *name = line;
    size_t length;
    while ((length = next_name(project, &name)) && !strchr("([", name[length]) &&
           !starts_with(name + length, " ="))
      name += length;
    if (!length)
      continue;
    FileList **files = (FileList **)map_slot(project->arena, &project->definers, name, length);
    *files = *files ? *files : NEW(project->arena, FileList);
    PUSH(project->arena, **files, file);
  }
}

static ProjectFile *offer_file(Project *project, const char *name, const void *data, size_t bytes) {
  ProjectFile *file = NEW(project->arena, ProjectFile);
  *file = (ProjectFile){.name = name, .data = data, .bytes = bytes};
  *map_text_slot(project->arena, &project->by_name, name) = file;
  return file;
}

static bool serves_target(const char *name, const Target *target) {
  if (starts_with(name, "runtime/mpi/"))
    return target->mpi && !ends_with(name, target->device == DEVICE_CUDA ? "/cpu.c" : "/cuda.c");
  return target->device == DEVICE_CUDA ? !starts_with(name, "runtime/cpu/")
                                       : !starts_with(name, "runtime/cuda/") && !ends_with(name, ".cu");
}

// The precision is written into real.h, so that no build of the sources can forget it.
static const char *with_precision(Arena *arena, const char *text, const Target *target) {
  const bool is_plain = target->precision == PRECISION_F32 ||
                        (target->device == DEVICE_CPU && target->precision != PRECISION_F64);
  return is_plain ? text
                  : arena_printf(arena, "#define NETC_%s\n\n%s",
                                 in_capitals(arena, precision_name(target->precision)), text);
}

static void prefix_runtime(Project *project) {
  const char *interface =
      arena_printf(project->arena, "%s netc_inputs netc_outputs netc_predict netc_train_step",
                   find_project_file(project, "runtime/core/api.h")->data);
  EACH (file, project->runtime)
    avoid_names_in(&project->prefix, file->data, interface);
  EACH (file, project->runtime) {
    file->data = with_prefix(&project->prefix, file->data);
    file->bytes = strlen(file->data);
    if (is_compiled(file->name) && serves_target(file->name, project->target))
      index_definitions(project, file);
  }
}

Project *open_project(Arena *arena, Diagnostics *diagnostics, const Target *target, const char *prefix) {
  const char *support = find_support(arena, diagnostics);
  if (!support)
    return NULL;
  Project *project = NEW(arena, Project);
  *project =
      (Project){.arena = arena, .target = target, .support = support, .prefix = make_prefix(arena, prefix)};
  const TextList names = list_files(arena, support, "runtime");
  EACH (name, names) {
    const char *text = read_file(arena, join_path(arena, support, name), NULL);
    if (!text) {
      report_error(diagnostics, (Span){0}, "cannot read %s/%s: %s", support, name, strerror(errno));
      return NULL;
    }
    if (strcmp(name, "runtime/core/real.h") == 0)
      text = with_precision(arena, text, target);
    PUSH(arena, project->runtime, offer_file(project, name, text, strlen(text)));
  }
  prefix_runtime(project);
  return project;
}

ProjectFile *add_project_file(Project *project, const char *name, const void *data, size_t bytes) {
  ProjectFile *file = offer_file(project, name, data, bytes);
  take_file(project, file);
  return file;
}

ProjectFile *add_project_text(Project *project, const char *name, const char *text) {
  return add_project_file(project, name, text, strlen(text));
}

ProjectFile *add_prefixed_text(Project *project, const char *name, const char *text) {
  return add_project_text(project, with_prefix(&project->prefix, name), with_prefix(&project->prefix, text));
}

ProjectFile *find_project_file(const Project *project, const char *name) {
  return map_find_text(&project->by_name, name);
}

void take_file(Project *project, ProjectFile *file) {
  if (!file->is_taken)
    PUSH(project->arena, project->files, file);
  file->is_taken = true;
}

void take_folder(Project *project, const char *folder) {
  EACH (file, project->runtime)
    if (starts_with(file->name, folder) && is_compiled(file->name))
      take_file(project, file);
}

static void take_definers(Project *project, const char *name, size_t length) {
  const FileList *files = map_find(&project->definers, name, length);
  for (int at = 0; files && at < files->count; at++)
    take_file(project, files->items[at]);
}

void take_definition(Project *project, const char *name) {
  name = with_prefix(&project->prefix, name);
  take_definers(project, name, strlen(name));
}

static void take_include(Project *project, ProjectFile *file, const char *path) {
  const char *folder = folder_of(project->arena, file->name);
  for (; starts_with(path, "../"); path += strlen("../"))
    folder = folder_of(project->arena, folder);
  path = arena_printf(project->arena, "%.*s", (int)strcspn(path, "\"\n"), path);
  ProjectFile *included =
      find_project_file(project, strcmp(folder, ".") == 0 ? path : join_path(project->arena, folder, path));
  if (included) {
    PUSH(project->arena, file->includes, included);
    take_file(project, included);
  }
}

static void take_needs_of(Project *project, ProjectFile *file) {
  const bool is_header = !is_compiled(file->name);
  for (const char *line = file->data; *line; line = next_line(line)) {
    if (starts_with(line, "#include \""))
      take_include(project, file, line + strlen("#include \""));
    project->uses_cudnn |= starts_with(line, "#include <cudnn");
    project->uses_cublas |= starts_with(line, "#include <cublas");
    if (is_header && *line != ' ' && *line != '#')
      continue;
    const char *name = line;
    for (size_t length; (length = next_name(project, &name)); name += length)
      take_definers(project, name, length);
  }
}

void take_needed_files(Project *project) {
  EACH (file, project->files)
    if (is_compiled(file->name) || ends_with(file->name, ".h") || ends_with(file->name, ".cuh"))
      take_needs_of(project, file);
}
