#include "driver/prefix.h"

#include <ctype.h>
#include <string.h>

#include "driver/files.h"

// What the system's headers declare, and a prefixed name could be.
static const char system_names[] =
    "F_OK R_OK W_OK X_OK CHAR_MAX CHAR_MIN INT_MAX INT_MIN LINE_MAX LONG_MAX LONG_MIN NAME_MAX PATH_MAX "
    "RAND_MAX "
    "SIZE_MAX atomic_load cnd_destroy epoll_create json_is_real json_type memfd_create mtx_destroy "
    "pthread_create "
    "pthread_join sem_destroy thrd_create thrd_error thrd_join timer_create timerfd_create tss_create ";

const char *in_capitals(Arena *arena, const char *name) {
  char *capitals = arena_printf(arena, "%s", name);
  for (char *at = capitals; *at; at++)
    *at = (char)toupper((unsigned char)*at);
  return capitals;
}

size_t word_length(const char *text) {
  size_t length = 0;
  while (isalnum((unsigned char)text[length]) || text[length] == '_')
    length++;
  return length;
}

Prefix make_prefix(Arena *arena, const char *text) {
  Prefix prefix = {.arena = arena, .text = text, .capitals = in_capitals(arena, text)};
  for (const char *name = system_names; *name; name += word_length(name) + 1)
    *map_slot(arena, &prefix.clashes, name, word_length(name)) = arena;
  return prefix;
}

static bool has_word(const char *text, const char *word) {
  for (const char *at = text; (at = strcasestr(at, word)); at++)
    if (word_length(at) == strlen(word))
      return true;
  return false;
}

void avoid_names_in(Prefix *prefix, const char *source, const char *interface) {
  const size_t start = strlen(prefix->text);
  if (strcasecmp(prefix->text, "netc") == 0)
    return;
  const bool all_may_clash = strcmp(prefix->text, "_") == 0; // the system has __exp, __half and many more
  for (size_t length; *source; source += length ? length : 1) {
    length = word_length(source);
    const char *word = all_may_clash && starts_with(source, "netc_")
                           ? arena_printf(prefix->arena, "_%.*s", (int)length - 4, source + 4)
                           : source;
    const size_t size = word_length(word);
    if (size > start + 1 && word[start] == '_' && strncasecmp(word, prefix->text, start) == 0 &&
        !has_word(interface, arena_printf(prefix->arena, "netc%.*s", (int)(size - start), word + start)))
      *map_slot(prefix->arena, &prefix->clashes, word, size) = prefix->arena;
  }
}

const char *with_prefix(const Prefix *prefix, const char *text) {
  if (strcmp(prefix->text, "netc") == 0)
    return text;
  Writer out = {.arena = prefix->arena};
  for (const char *at = text; (at = strpbrk(at, "nN")); at++) {
    if (!starts_with(at, "netc_") && !starts_with(at, "NETC_"))
      continue;
    const char *rest = at + strlen("netc");
    write_text(&out, "%.*s", (int)(at - text), text);
    const size_t start = out.length;
    write_text(&out, "%s%.*s", *at == 'n' ? prefix->text : prefix->capitals, (int)word_length(rest), rest);
    if (map_find_text(&prefix->clashes, written(&out) + start))
      write_text(&out, "_");
    text = rest + word_length(rest);
    at = text - 1;
  }
  write_text(&out, "%s", text);
  return written(&out);
}
