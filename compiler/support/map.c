#include "support/map.h"

#include <string.h>

typedef struct MapEntry {
  struct MapEntry *next;
  void *value;
  uint64_t hash;
  size_t key_bytes;
  char key[];
} MapEntry;

static uint64_t hash_bytes(const char *bytes, size_t count) {
  uint64_t hash = count;
  for (size_t at = 0; at < count; at += sizeof hash) {
    uint64_t word = 0;
    memcpy(&word, bytes + at, count - at < sizeof word ? count - at : sizeof word);
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    hash ^= hash >> 32;
  }
  return hash;
}

static MapEntry *find_entry(const Map *map, uint64_t hash, const void *key, size_t key_bytes) {
  for (MapEntry *entry = map->capacity ? map->buckets[hash % map->capacity] : NULL; entry;
       entry = entry->next)
    if (entry->hash == hash && entry->key_bytes == key_bytes && memcmp(entry->key, key, key_bytes) == 0)
      return entry;
  return NULL;
}

static void link_entry(Map *map, MapEntry *entry) {
  entry->next = map->buckets[entry->hash % map->capacity];
  map->buckets[entry->hash % map->capacity] = entry;
}

static void grow(Arena *arena, Map *map) {
  Map old = *map;
  map->capacity = 4 * old.capacity + 13;
  map->buckets = NEW_ARRAY(arena, MapEntry *, map->capacity);
  for (size_t bucket = 0; bucket < old.capacity; bucket++)
    for (MapEntry *entry = old.buckets[bucket], *next; entry; entry = next) {
      next = entry->next;
      link_entry(map, entry);
    }
}

void **map_slot(Arena *arena, Map *map, const void *key, size_t key_bytes) {
  uint64_t hash = hash_bytes(key, key_bytes);
  MapEntry *entry = find_entry(map, hash, key, key_bytes);
  if (!entry) {
    if (map->count++ >= map->capacity)
      grow(arena, map);
    entry = arena_allocate(arena, sizeof(MapEntry) + key_bytes);
    entry->hash = hash;
    entry->key_bytes = key_bytes;
    memcpy(entry->key, key, key_bytes);
    link_entry(map, entry);
  }
  return &entry->value;
}

void **map_text_slot(Arena *arena, Map *map, const char *key) {
  return map_slot(arena, map, key, strlen(key));
}

void *map_find(const Map *map, const void *key, size_t key_bytes) {
  MapEntry *entry = find_entry(map, hash_bytes(key, key_bytes), key, key_bytes);
  return entry ? entry->value : NULL;
}

void *map_find_text(const Map *map, const char *key) {
  return map_find(map, key, strlen(key));
}
