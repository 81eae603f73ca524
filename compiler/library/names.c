#include "library/names.h"

#include <ctype.h>
#include <string.h>

#include "driver/prefix.h"

// Of C and C++, and the types that members have.
static const char keywords[] =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await co_return"
    " co_yield compl concept const const_cast consteval constexpr constinit continue decltype default delete"
    " do double dynamic_cast else enum explicit export extern false float for friend goto if inline int long"
    " mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register"
    " reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast struct"
    " switch template this thread_local throw true try typedef typeid typename typeof typeof_unqual union"
    " unsigned using virtual void volatile while xor xor_eq"
    " char8_t char16_t char32_t int32_t uint8_t wchar_t ";

// Macros without arguments, of the compiler and the standard headers, and then the families of such macros.
static const char macros[] =
    " BUFSIZ CLOCKS_PER_SEC EACCES EAGAIN EBUSY EDOM EEXIST EILSEQ EINTR EINVAL EIO ENOENT ENOMEM EOF EPERM"
    " ERANGE I INFINITY NAN NDEBUG NULL WEOF complex errno i386 imaginary linux math_errhandling noreturn"
    " stderr stdin stdout unix ";
static const char *const macro_starts[] = {"CHAR_", "DBL_", "EXIT_", "FLT_", "FP_",
                                           "HUGE_", "M_",   "SEEK_", "SIG_", "__"};
static const char *const macro_ends[] = {"_MAX", "_MIN"};

static bool is_among(Arena *arena, const char *words, const char *name) {
  return strstr(words, arena_printf(arena, " %s ", name));
}

static bool is_reserved(Arena *arena, const char *name, const char *prefix) {
  bool reserved = is_among(arena, keywords, name) || is_among(arena, macros, name) ||
                  (name[0] == '_' && isupper((unsigned char)name[1])) ||
                  starts_with(name, arena_printf(arena, "%s_", in_capitals(arena, prefix)));
  for (int at = 0; at < COUNT_OF(macro_starts); at++)
    reserved = reserved || starts_with(name, macro_starts[at]);
  for (int at = 0; at < COUNT_OF(macro_ends); at++)
    reserved = reserved || ends_with(name, macro_ends[at]);
  return reserved;
}

static const char *take_name(Arena *arena, Map *taken, const char *name) {
  while (map_find_text(taken, name))
    name = arena_printf(arena, "%s_", name);
  *map_text_slot(arena, taken, name) = taken;
  return name;
}

TextList member_names(Arena *arena, PortList ports, const char *prefix) {
  Map taken = {0};
  TextList names = {0};
  EACH (port, ports)
    take_name(arena, &taken, port.name);
  EACH (port, ports)
    PUSH(arena, names,
         is_reserved(arena, port.name, prefix) ? take_name(arena, &taken, port.name) : port.name);
  return names;
}

TextList macro_names(Arena *arena, PortList ports, Map *taken) {
  TextList names = {0};
  EACH (port, ports)
    PUSH(arena, names, take_name(arena, taken, in_capitals(arena, port.name)));
  return names;
}
