#include "front/scope.h"

typedef struct Name {
  int local; // the index of its innermost binding, or -1
  const Value *global, *builtin;
} Name;

static Name *intern(Scope *scope, const char *spelling) {
  void **slot = map_text_slot(scope->arena, &scope->names, spelling);
  if (!*slot) {
    *slot = arena_copy(scope->arena, &(Name){.local = -1}, sizeof(Name));
    PUSH(scope->arena, scope->spellings, spelling);
  }
  return *slot;
}

void scope_define_builtin(Scope *scope, const char *name, Value value) {
  intern(scope, name)->builtin = arena_copy(scope->arena, &value, sizeof value);
}

void scope_define_global(Scope *scope, const char *name, Value value) {
  intern(scope, name)->global = arena_copy(scope->arena, &value, sizeof value);
}

void scope_bind(Scope *scope, const char *name, Value value, Span span) {
  Name *entry = intern(scope, name);
  PUSH(scope->arena, scope->locals, (Binding){entry, value, span, entry->local});
  entry->local = scope->locals.count - 1;
}

static bool serves(const Value *value, bool for_call) {
  return value && (!for_call || value->kind == VALUE_FUNCTION);
}

const Value *scope_find(const Scope *scope, const char *name, bool for_call) {
  const Name *entry = map_find_text(&scope->names, name);
  if (!entry)
    return NULL;
  for (int at = entry->local; at >= scope->floor; at = scope->locals.items[at].shadowed)
    if (serves(&scope->locals.items[at].value, for_call))
      return &scope->locals.items[at].value;
  if (serves(entry->global, for_call))
    return entry->global;
  return serves(entry->builtin, for_call) ? entry->builtin : NULL;
}

const Binding *scope_find_local(const Scope *scope, const char *name) {
  const Name *entry = map_find_text(&scope->names, name);
  return entry && entry->local >= scope->floor ? &scope->locals.items[entry->local] : NULL;
}

bool scope_caller_has(const Scope *scope, const char *name) {
  const Name *entry = map_find_text(&scope->names, name);
  return entry && entry->local >= 0 && entry->local < scope->floor;
}

Words scope_visible_names(const Scope *scope, bool for_call) {
  Words names = {0};
  for (int at = scope->spellings.count - 1; at >= 0; at--) // the user's own come before the built-in ones
    if (scope_find(scope, scope->spellings.items[at], for_call))
      PUSH(scope->arena, names, scope->spellings.items[at]);
  return names;
}

ScopeMark scope_mark(const Scope *scope) {
  return (ScopeMark){scope->locals.count, scope->floor};
}

ScopeMark scope_enter_call(Scope *scope) {
  ScopeMark mark = scope_mark(scope);
  scope->floor = scope->locals.count;
  return mark;
}

void scope_leave(Scope *scope, ScopeMark mark) {
  while (scope->locals.count > mark.count) {
    const Binding *binding = &scope->locals.items[--scope->locals.count];
    binding->name->local = binding->shadowed;
  }
  scope->floor = mark.floor;
}
