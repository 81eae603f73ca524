// Puts a project's files in a folder, all of them or none.
#ifndef LIBRARY_FOLDER_H
#define LIBRARY_FOLDER_H

#include "driver/project.h"

// It replaces what netc wrote there before, and no other file. Returns false after reporting an error.
bool write_folder(Project *project, Diagnostics *diagnostics, const char *folder);

#endif
