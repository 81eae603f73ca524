// The files are written to a private folder inside the destination, and moved once all are there. A list
// beside them tells the next run which files are netc's. Those that have not changed keep their dates.
#include "library/folder.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "driver/process.h"

static const char list_name[] = ".netc-files";

typedef struct {
  Arena *arena;
  Diagnostics *diagnostics;
  const Project *project;
  const char *folder;
  TextList earlier; // the files of the last run
  LIST(const ProjectFile *) changed;
} Delivery;

static TextList read_list(Arena *arena, const char *folder) {
  TextList names = {0};
  char *text = read_file(arena, join_path(arena, folder, list_name), NULL);
  for (char *name; (name = strsep(&text, "\r\n"));)
    if (*name && !strstr(name, ".."))
      PUSH(arena, names, name);
  return names;
}

static bool is_ours(const Delivery *delivery, const char *name) {
  EACH (earlier, delivery->earlier)
    if (strcmp(earlier, name) == 0)
      return true;
  return strcmp(name, list_name) == 0;
}

static bool find_changes(Delivery *delivery) {
  EACH (file, delivery->project->files) {
    const char *path = join_path(delivery->arena, delivery->folder, file->name);
    size_t bytes;
    const char *content = read_file(delivery->arena, path, &bytes);
    if (content && bytes == file->bytes && memcmp(content, file->data, bytes) == 0)
      continue;
    struct stat status;
    if (lstat(path, &status) == 0 && (S_ISDIR(status.st_mode) || !is_ours(delivery, file->name)))
      return REFUSE(delivery->diagnostics,
                    "%s is in the way, and netc did not write it: choose another folder", path);
    PUSH(delivery->arena, delivery->changed, file);
  }
  return true;
}

static bool cannot_write(const Delivery *delivery, const char *name) {
  return REFUSE(delivery->diagnostics, "cannot write %s/%s: %s", delivery->folder, name, strerror(errno));
}

static bool deliver(const Delivery *delivery, const char *drafts) {
  Arena *arena = delivery->arena;
  EACH (file, delivery->changed)
    if (!write_file(arena, join_path(arena, drafts, file->name), file->data, file->bytes))
      return cannot_write(delivery, file->name);
  if (is_interrupted())
    return REFUSE(delivery->diagnostics, "interrupted");
  EACH (file, delivery->changed) {
    const char *parent = folder_of(arena, join_path(arena, delivery->folder, file->name));
    if (!make_folders(arena, parent) || access(join_path(arena, parent, "."), W_OK) != 0)
      return cannot_write(delivery, file->name);
  }
  EACH (file, delivery->changed)
    if (rename(join_path(arena, drafts, file->name), join_path(arena, delivery->folder, file->name)) != 0)
      return cannot_write(delivery, file->name);
  return true;
}

static void remove_leftovers(const Delivery *delivery) {
  Arena *arena = delivery->arena;
  EACH (name, delivery->earlier) {
    const ProjectFile *file = find_project_file(delivery->project, name);
    if (file && file->is_taken)
      continue;
    unlink(join_path(arena, delivery->folder, name));
    for (const char *parent = folder_of(arena, name); strlen(parent) > 1; parent = folder_of(arena, parent))
      rmdir(join_path(arena, delivery->folder, parent)); // where that has left it empty
  }
}

bool write_folder(Project *project, Diagnostics *diagnostics, const char *folder) {
  Arena *arena = project->arena;
  Writer list = {.arena = arena};
  EACH (file, project->files)
    write_line(&list, "%s", file->name);
  add_project_text(project, list_name, written(&list));
  Delivery delivery = {.arena = arena,
                       .diagnostics = diagnostics,
                       .project = project,
                       .folder = folder,
                       .earlier = read_list(arena, folder)};
  if (!find_changes(&delivery))
    return false;
  const bool is_new = access(folder, F_OK) != 0;
  const char *drafts = make_folders(arena, folder) ? make_private_folder(arena, folder) : NULL;
  const bool is_written = drafts ? deliver(&delivery, drafts)
                                 : REFUSE(diagnostics, "cannot write in %s: %s", folder, strerror(errno));
  if (drafts)
    remove_folder(drafts);
  if (is_written)
    remove_leftovers(&delivery);
  else if (is_new)
    rmdir(folder);
  return is_written;
}
