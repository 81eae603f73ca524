#include "front/places.h"

#include <string.h>

Place *statement_place(Arena *arena, Place *call, const char *label, const Syntax *statement) {
  Place place = {.parent = call, .label = label, .code = statement, .is_frozen = call && call->is_frozen};
  return arena_copy(arena, &place, sizeof place);
}

Place *call_place(Arena *arena, Place *statement, const Syntax *callee, const char *name, bool is_frozen) {
  Place *call = NEW(arena, Place);
  *call = (Place){.parent = name ? statement->parent : statement,
                  .label = name,
                  .code = callee,
                  .is_frozen = is_frozen || statement->is_frozen};
  if (!name) {
    call->ordinal = ++statement->call_count;
    call->is_in_loop = statement->open_loops > 0;
    call->earlier_call = statement->last_call;
    statement->last_call = call;
  }
  return call;
}

Place *claim_weights(Arena *arena, Map *identities, Place *call) {
  if (call->owns_weights)
    return call->identity;
  call->owns_weights = true;
  const Place *parent = call->parent ? claim_weights(arena, identities, call->parent) : NULL;
  const char *key = arena_printf(arena, "%p %p %d %s", (const void *)parent, (const void *)call->code,
                                 call->ordinal, call->label ? call->label : "");
  void **slot = map_text_slot(arena, identities, key);
  *slot = *slot ? *slot : call;
  return call->identity = *slot;
}

static void number_calls(Place *statement) {
  for (const Place *call = statement->last_call; call; call = call->earlier_call)
    statement->owner_count += call->owns_weights;
  int number = statement->owner_count;
  for (Place *call = statement->last_call; call; call = call->earlier_call)
    call->number = number -= call->owns_weights;
}

const char *dotted(Arena *arena, const char *prefix, const char *label) {
  return !*label ? prefix : !*prefix ? label : arena_printf(arena, "%s.%s", prefix, label);
}

const char *place_path(Arena *arena, Place *place, int64_t *bytes) {
  if (place->path)
    return place->path;
  number_calls(place);
  const char *prefix = place->parent ? place_path(arena, place->parent, bytes) : "";
  const char *label = place->label ? place->label : "";
  if (!place->label && place->owns_weights &&
      (place->is_in_loop || (place->parent && place->parent->owner_count > 1)))
    label = arena_printf(arena, "%d", place->number);
  place->path = dotted(arena, prefix, label);
  *bytes += *label ? (int64_t)strlen(place->path) : 0;
  return place->path;
}
