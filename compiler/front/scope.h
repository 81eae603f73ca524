// What names mean. A block sees its own bindings and the file's, so the local ones form a single stack.
#ifndef FRONT_SCOPE_H
#define FRONT_SCOPE_H

#include "front/value.h"
#include "front/wording.h"

typedef struct {
  struct Name *name;
  Value value;
  Span span;
  int shadowed; // the index of the binding of the same name that lies below it, or -1
} Binding;

typedef struct { // start with {.arena = arena}
  Arena *arena;
  Map names;
  Words spellings;
  LIST(Binding) locals;
  int floor; // the locals below it belong to callers
} Scope;

typedef struct {
  int count, floor;
} ScopeMark;

void scope_define_builtin(Scope *scope, const char *name, Value value);
void scope_define_global(Scope *scope, const char *name, Value value);
void scope_bind(Scope *scope, const char *name, Value value, Span span);

// Returns the innermost visible value of that name, or NULL. `for_call` skips what cannot be called.
const Value *scope_find(const Scope *scope, const char *name, bool for_call);
const Binding *scope_find_local(const Scope *scope, const char *name);
bool scope_caller_has(const Scope *scope, const char *name);
Words scope_visible_names(const Scope *scope, bool for_call);

ScopeMark scope_mark(const Scope *scope);
ScopeMark scope_enter_call(Scope *scope); // hides the caller's bindings
void scope_leave(Scope *scope, ScopeMark mark);

#endif
