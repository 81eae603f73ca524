#include "support/arena.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK_BYTES = 1 << 18 };

typedef struct Chunk {
  struct Chunk *older;
  size_t used, size;
  alignas(max_align_t) char bytes[];
} Chunk;

struct Arena {
  Chunk *newest;
  Arena *youngest_child, *older_sibling;
};

static void *allocate_or_exit(size_t bytes) {
  void *memory = calloc(1, bytes);
  if (!memory) {
    fputs("netc: error: out of memory\n", stderr);
    exit(1);
  }
  return memory;
}

Arena *arena_create(void) {
  return allocate_or_exit(sizeof(Arena));
}

Arena *arena_create_within(Arena *parent) {
  Arena *arena = NEW(parent, Arena);
  arena->older_sibling = parent->youngest_child;
  return parent->youngest_child = arena;
}

void arena_clear(Arena *arena) {
  for (; arena->youngest_child; arena->youngest_child = arena->youngest_child->older_sibling)
    arena_clear(arena->youngest_child);
  while (arena->newest) {
    Chunk *older = arena->newest->older;
    free(arena->newest);
    arena->newest = older;
  }
}

void arena_destroy(Arena *arena) {
  arena_clear(arena);
  free(arena);
}

void *arena_allocate(Arena *arena, size_t bytes) {
  bytes = (bytes + alignof(max_align_t) - 1) / alignof(max_align_t) * alignof(max_align_t);
  Chunk *chunk = arena->newest;
  if (!chunk || chunk->size - chunk->used < bytes) {
    size_t size = bytes > CHUNK_BYTES ? bytes : CHUNK_BYTES;
    chunk = allocate_or_exit(sizeof(Chunk) + size);
    chunk->older = arena->newest;
    chunk->size = size;
    arena->newest = chunk;
  }
  chunk->used += bytes;
  return chunk->bytes + chunk->used - bytes;
}

void *arena_copy(Arena *arena, const void *data, size_t bytes) {
  void *copy = arena_allocate(arena, bytes);
  return bytes ? memcpy(copy, data, bytes) : copy;
}

char *arena_vprintf(Arena *arena, const char *format, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  size_t size = (size_t)vsnprintf(NULL, 0, format, again) + 1;
  va_end(again);
  char *text = arena_allocate(arena, size);
  vsnprintf(text, size, format, arguments);
  return text;
}

char *arena_printf(Arena *arena, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = arena_vprintf(arena, format, arguments);
  va_end(arguments);
  return text;
}

void *list_make_room(Arena *arena, void *items, int count, int *capacity, size_t item_bytes) {
  if (items && count < *capacity)
    return items;
  *capacity = count ? 2 * count : 4;
  void *grown = arena_allocate(arena, (size_t)*capacity * item_bytes);
  return items ? memcpy(grown, items, (size_t)count * item_bytes) : grown;
}
