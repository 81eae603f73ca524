// A net's names as C and C++ can take them. One that clashes gets a trailing underscore.
#ifndef LIBRARY_NAMES_H
#define LIBRARY_NAMES_H

#include "driver/files.h"
#include "graph/net.h"

// The ports' names as the members of a struct.
TextList member_names(Arena *arena, PortList ports, const char *prefix);

// The ports' names in capitals, as parts of macros. `taken` holds those given out before.
TextList macro_names(Arena *arena, PortList ports, Map *taken);

#endif
