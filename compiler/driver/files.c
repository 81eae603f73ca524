#include "driver/files.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool starts_with(const char *text, const char *start) {
  return strncmp(text, start, strlen(start)) == 0;
}

bool ends_with(const char *text, const char *end) {
  return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

const char *join_path(Arena *arena, const char *folder, const char *name) {
  return arena_printf(arena, "%s/%s", folder, name);
}

const char *folder_of(Arena *arena, const char *path) {
  return dirname(arena_printf(arena, "%s", path));
}

const char *absolute_path(Arena *arena, const char *path) {
  char resolved[PATH_MAX];
  return realpath(path, resolved) ? arena_printf(arena, "%s", resolved) : NULL;
}

bool is_same_file(const char *path, const char *other) {
  struct stat first, second;
  return stat(path, &first) == 0 && stat(other, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

char *read_file(Arena *arena, const char *path, size_t *bytes) {
  struct stat status;
  if (stat(path, &status) != 0)
    return NULL;
  FILE *file = S_ISREG(status.st_mode) ? fopen(path, "rbe") : (errno = EINVAL, NULL);
  if (!file)
    return NULL;
  const size_t size = (size_t)status.st_size;
  char *content = arena_allocate(arena, size + 1);
  const bool is_whole = fread(content, 1, size, file) == size;
  fclose(file);
  if (bytes)
    *bytes = size;
  return is_whole ? content : NULL;
}

bool write_file(Arena *arena, const char *path, const void *data, size_t bytes) {
  FILE *file = make_folders(arena, folder_of(arena, path)) ? fopen(path, "wbe") : NULL;
  if (!file)
    return false;
  const bool is_whole = fwrite(data, 1, bytes, file) == bytes;
  return fclose(file) == 0 && is_whole;
}

bool make_folders(Arena *arena, const char *path) {
  if (mkdir(path, 0777) == 0 || errno == EEXIST)
    return true;
  const char *parent = errno == ENOENT ? folder_of(arena, path) : path;
  return strcmp(parent, path) != 0 && make_folders(arena, parent) &&
         (mkdir(path, 0777) == 0 || errno == EEXIST);
}

const char *make_private_folder(Arena *arena, const char *parent) {
  const char *folder = mkdtemp(arena_printf(arena, "%s/netc-XXXXXX", parent));
  return folder ? absolute_path(arena, folder) : NULL;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
  (void)status, (void)kind, (void)walk;
  remove(path);
  return 0;
}

void remove_folder(const char *path) {
  enum { OPEN_FOLDERS = 8 };
  nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

static void add_files(Arena *arena, const char *folder, const char *within, TextList *files) {
  struct dirent **entries;
  const int count = scandir(join_path(arena, folder, within), &entries, NULL, alphasort);
  if (count < 0) {
    if (errno == ENOTDIR)
      PUSH(arena, *files, within);
    return;
  }
  for (int at = 0; at < count; at++) {
    if (entries[at]->d_name[0] != '.')
      add_files(arena, folder, join_path(arena, within, entries[at]->d_name), files);
    free(entries[at]);
  }
  free(entries);
}

TextList list_files(Arena *arena, const char *folder, const char *within) {
  TextList files = {0};
  add_files(arena, folder, within, &files);
  return files;
}
