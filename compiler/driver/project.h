// A project: the generated sources of a net, and just those of the runtime that they need.
#ifndef DRIVER_PROJECT_H
#define DRIVER_PROJECT_H

#include "driver/files.h"
#include "driver/prefix.h"
#include "support/target.h"

typedef struct ProjectFile {
  const char *name; // within the project: "runtime/core/model.c"
  const char *data; // followed by a zero byte
  size_t bytes;
  LIST(struct ProjectFile *) includes;
  bool has_binary_data; // it takes in a file with .incbin
  bool is_taken;
} ProjectFile;

typedef struct {
  Arena *arena;
  const Target *target;
  const char *support;       // from find_support
  Prefix prefix;             // of every external name
  LIST(ProjectFile *) files; // those taken
  bool uses_cudnn, uses_cublas;

  LIST(ProjectFile *) runtime;
  Map by_name;  // all that could be taken
  Map definers; // for each external name, a list of files
} Project;

// Reads the runtime, giving its names the prefix. Returns NULL after reporting an error.
Project *open_project(Arena *arena, Diagnostics *diagnostics, const Target *target, const char *prefix);

// Adds a generated file. It is taken by the next take_needed_files.
ProjectFile *add_project_file(Project *project, const char *name, const void *data, size_t bytes);
ProjectFile *add_project_text(Project *project, const char *name, const char *text);
ProjectFile *add_prefixed_text(Project *project, const char *name, const char *text); // both say netc_

ProjectFile *find_project_file(const Project *project, const char *name);

// Take a file of the runtime, the sources in one of its folders, or those that define an external name.
void take_file(Project *project, ProjectFile *file);
void take_folder(Project *project, const char *folder);
void take_definition(Project *project, const char *name);

// Takes, as a linker would, whatever the files so far include or mention.
void take_needed_files(Project *project);

bool is_compiled(const char *name); // a .c or .cu file

#endif
