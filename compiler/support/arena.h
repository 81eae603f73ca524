// Memory that lives as long as one compilation, and the growable lists built on it.
#ifndef SUPPORT_ARENA_H
#define SUPPORT_ARENA_H

#include <stdarg.h>
#include <stddef.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))
#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))

typedef struct Arena Arena;

Arena *arena_create(void);
void arena_destroy(Arena *arena);

// An arena that is destroyed with its parent, and whose memory may be given back sooner.
Arena *arena_create_within(Arena *parent);
void arena_clear(Arena *arena);

// Returns zeroed memory. Running out of it ends the process with a message and status 1.
void *arena_allocate(Arena *arena, size_t bytes) __attribute__((returns_nonnull));
void *arena_copy(Arena *arena, const void *data, size_t bytes) __attribute__((returns_nonnull));
char *arena_printf(Arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
char *arena_vprintf(Arena *arena, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

#define NEW(arena, Type) ((Type *)arena_allocate(arena, sizeof(Type)))
#define NEW_ARRAY(arena, Type, count) ((Type *)arena_allocate(arena, sizeof(Type) * (size_t)(count)))

// A list starts out zeroed. PUSH may move its items.
#define LIST(Type)                                                                                           \
  struct {                                                                                                   \
    Type *items;                                                                                             \
    int count, capacity;                                                                                     \
  }

#define PUSH(arena, list, ...)                                                                               \
  do {                                                                                                       \
    __typeof__(*(list).items) pushed_ = (__VA_ARGS__);                                                       \
    (list).items =                                                                                           \
        list_make_room(arena, (list).items, (list).count, &(list).capacity, sizeof(__typeof__(pushed_)));    \
    (list).items[(list).count++] = pushed_;                                                                  \
  } while (0)

// Runs its body with `item` as a copy of each element in turn, those pushed meanwhile included.
#define EACH(item, list)                                                                                     \
  for (int item##_at = 0, item##_go = 1; item##_go && item##_at < (list).count; item##_at++)                 \
    for (__typeof__(*(list).items) item = (item##_go = 0, (list).items[item##_at]); !item##_go; item##_go = 1)

void *list_make_room(Arena *arena, void *items, int count, int *capacity, size_t item_bytes)
    __attribute__((returns_nonnull));

#endif
