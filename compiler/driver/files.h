// Paths, whole files and folders. The calls that return false leave the reason in errno.
#ifndef DRIVER_FILES_H
#define DRIVER_FILES_H

#include <stdbool.h>

#include "support/diagnostics.h"

typedef LIST(const char *) TextList;

// Reports an error that has no place in a source file, and is false.
#define REFUSE(diagnostics, ...) (report_error(diagnostics, (Span){0}, __VA_ARGS__), false)

bool starts_with(const char *text, const char *start);
bool ends_with(const char *text, const char *end);

const char *join_path(Arena *arena, const char *folder, const char *name);
const char *folder_of(Arena *arena, const char *path);
const char *absolute_path(Arena *arena, const char *path); // without links; NULL where there is no such file
bool is_same_file(const char *path, const char *other);

// Returns NULL on failure. A zero byte follows the content; `bytes` may be NULL.
char *read_file(Arena *arena, const char *path, size_t *bytes);

// These two make the folders on the way.
bool write_file(Arena *arena, const char *path, const void *data, size_t bytes);
bool make_folders(Arena *arena, const char *path);

// Makes a folder inside `parent` that only this user can enter. Returns NULL on failure.
const char *make_private_folder(Arena *arena, const char *parent);
void remove_folder(const char *path);

// Every file under `folder`/`within`, as sorted paths that start with `within`.
TextList list_files(Arena *arena, const char *folder, const char *within);

#endif
