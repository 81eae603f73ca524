#ifndef _POSIX_C_SOURCE
#define _POSIX_C_SOURCE 200809L // NOLINT(bugprone-reserved-identifier,cert-dcl*)
#endif

#include "records.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PATH_BYTES = 4096 };

// FNV-1a.
static uint64_t hash(const char *text, size_t length) {
  uint64_t value = 0xcbf29ce484222325;
  for (size_t i = 0; i < length; i++)
    value = (value ^ (unsigned char)text[i]) * 0x100000001b3;
  return value;
}

void netc_record_print(char line[NETC_RECORD_BYTES], const char *key, const netc_record *record) {
  int count = NETC_RECIPE_WORDS;
  while (count && !record->recipe.words[count - 1])
    count--;
  size_t length = (size_t)snprintf(line, NETC_RECORD_BYTES, "%.*s = %s", NETC_KEY_BYTES, key, record->family);
  for (int i = 0; i < count; i++)
    length +=
        (size_t)snprintf(line + length, NETC_RECORD_BYTES - length, " %" PRId64, record->recipe.words[i]);
  snprintf(line + length, NETC_RECORD_BYTES - length, " #%016" PRIx64 "\n", hash(line, length));
}

// A line is sound if what it is read as prints as that line again, checksum included.
static bool parse(const char *line, const char *key, netc_record *record) {
  size_t key_length = strlen(key);
  if (strncmp(line, key, key_length) != 0 || strncmp(line + key_length, " = ", 3) != 0)
    return false;
  *record = (netc_record){0};
  const char *family = line + key_length + 3;
  size_t family_length = strcspn(family, " \n");
  if (family_length >= NETC_FAMILY_BYTES)
    return false;
  memcpy(record->family, family, family_length);
  char *rest = (char *)family + family_length;
  for (int i = 0; i < NETC_RECIPE_WORDS; i++)
    record->recipe.words[i] = strtoll(rest, &rest, 10);
  char again[NETC_RECORD_BYTES];
  netc_record_print(again, key, record);
  return strncmp(line, again, strlen(again)) == 0;
}

bool netc_record_find(const char *text, const char *key, netc_record *record) {
  bool found = false;
  for (const char *line = text, *end; line && (end = strchr(line, '\n')); line = end + 1) {
    netc_record candidate;
    if (parse(line, key, &candidate)) {
      *record = candidate;
      found = true;
    }
  }
  return found;
}

static bool locate(char path[PATH_BYTES], const char *key, const char *suffix) {
  const char *cache = getenv("XDG_CACHE_HOME");
  bool is_set = cache && cache[0] == '/';
  const char *root = is_set ? cache : getenv("HOME");
  return root && root[0] &&
         snprintf(path, PATH_BYTES, "%s%s/netc/tuning/%016" PRIx64 "%s", root, is_set ? "" : "/.cache",
                  hash(key, strlen(key)), suffix) < PATH_BYTES;
}

bool netc_record_load(const char *key, netc_record *record) {
  char path[PATH_BYTES], text[NETC_RECORD_BYTES] = "";
  FILE *file = locate(path, key, "") ? fopen(path, "r") : NULL;
  if (!file)
    return false;
  bool has_line = fgets(text, sizeof text, file);
  fclose(file);
  return has_line && netc_record_find(text, key, record);
}

static void make_folders_above(char *path) {
  for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    mkdir(path, S_IRWXU);
    *slash = '/';
  }
}

// Other processes see the old file or the whole new one.
void netc_record_store(const char *key, const netc_record *record) {
  char path[PATH_BYTES], draft[PATH_BYTES], line[NETC_RECORD_BYTES];
  if (!locate(path, key, "") || !locate(draft, key, ".XXXXXX"))
    return;
  make_folders_above(path);
  int file = mkstemp(draft);
  if (file < 0)
    return;
  netc_record_print(line, key, record);
  bool is_written = write(file, line, strlen(line)) == (ssize_t)strlen(line);
  if (close(file) != 0 || !is_written || rename(draft, path) != 0)
    unlink(draft);
}
