// A library's Makefile and CMakeLists.txt: lists of its files and flags, followed by fixed rules.
#ifndef LIBRARY_BUILD_FILES_H
#define LIBRARY_BUILD_FILES_H

#include "driver/project.h"

// Needs a project that has taken all its files.
void add_build_files(Project *project, const char *name);

#endif
