// A hash table from byte strings to pointers. It has no iteration, so its order never shows in output.
#ifndef SUPPORT_MAP_H
#define SUPPORT_MAP_H

#include <stdint.h>

#include "support/arena.h"

typedef struct { // starts out zeroed
  struct MapEntry **buckets;
  size_t count, capacity;
} Map;

// Returns where the key's value is kept, which holds NULL for a new key. Keys are copied; slots never move.
void **map_slot(Arena *arena, Map *map, const void *key, size_t key_bytes);
void **map_text_slot(Arena *arena, Map *map, const char *key);

// Returns the key's value, or NULL.
void *map_find(const Map *map, const void *key, size_t key_bytes);
void *map_find_text(const Map *map, const char *key);

#endif
