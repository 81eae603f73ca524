// Two temporaries share bytes only where every step that touches one is certain to be done before the step
// that writes the other starts. The largest are placed first, each as low as it fits.
#include <stdlib.h>

#include "plan/stages.h"

// Placing takes quadratic time, so a huge net's temporaries go in groups, each above the last.
enum { GROUP_SIZE = 4096 };

typedef struct {
  Buffer *buffer;
  const Step *first;
  int end[LANE_COUNT]; // past the last step on each lane that touches it
  int number;
} Life;

static bool ends_before(const Life *a, const Life *b) {
  for (int lane = 0; lane < LANE_COUNT; lane++)
    if (a->end[lane] > b->first->finished[lane])
      return false;
  return true;
}

static int compare_sizes(const void *first, const void *second) {
  const Life *a = first, *b = second;
  return a->buffer->bytes != b->buffer->bytes ? (a->buffer->bytes > b->buffer->bytes ? -1 : 1)
                                              : a->number - b->number;
}

// While they are found, a temporary's offset is its number.
static Life *find_lives(const Routine *routine) {
  Life *lives = NEW_ARRAY(routine->arena, Life, routine->temporaries.count);
  EACH (buffer, routine->temporaries) {
    lives[buffer_at] = (Life){.buffer = buffer, .number = buffer_at};
    buffer->offset = buffer_at;
  }
  EACH (step, routine->steps)
    EACH (buffer, step->buffers)
      if (buffer_is_temporary(buffer)) {
        Life *life = &lives[(buffer->replaces ? buffer->replaces : buffer)->offset];
        life->first = life->first ? life->first : step;
        life->end[step->lane] = step->position + 1;
      }
  return lives;
}

// `placed` is sorted by offset, and stays so.
static void place(Life *life, Life **placed, int count, int64_t start) {
  int64_t offset = start;
  for (int at = 0; at < count && placed[at]->buffer->offset < offset + life->buffer->bytes; at++) {
    const Buffer *other = placed[at]->buffer;
    if (other->offset + other->bytes > offset && !ends_before(life, placed[at]) &&
        !ends_before(placed[at], life))
      offset = round_up(other->offset + other->bytes, NETC_ALIGNMENT);
  }
  life->buffer->offset = offset;
  for (; count > 0 && placed[count - 1]->buffer->offset > offset; count--)
    placed[count] = placed[count - 1];
  placed[count] = life;
}

static int64_t place_group(Arena *arena, Life *lives, int count, int64_t start) {
  Life **placed = NEW_ARRAY(arena, Life *, count);
  qsort(lives, (size_t)count, sizeof *lives, compare_sizes);
  int64_t end = start;
  for (int at = 0, placed_count = 0; at < count; at++) {
    if (lives[at].buffer->replaces)
      continue;
    place(&lives[at], placed, placed_count++, start);
    end = max64(end, round_up(lives[at].buffer->offset + lives[at].buffer->bytes, NETC_ALIGNMENT));
  }
  return end;
}

int64_t place_temporaries(Routine *routine, int64_t start) {
  Life *lives = find_lives(routine);
  for (int done = 0, count = routine->temporaries.count; done < count; done += GROUP_SIZE)
    start = place_group(routine->arena, lives + done, (int)min64(count - done, GROUP_SIZE), start);
  EACH (buffer, routine->temporaries)
    if (buffer->replaces)
      buffer->offset = buffer->replaces->offset;
  return start;
}
