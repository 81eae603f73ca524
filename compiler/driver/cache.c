#include "driver/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { SECONDS_KEPT = 14 * 24 * 60 * 60 };

Digest digest_start(void) {
  return (Digest)0x6c62272e07bb0142 << 64 | 0x62b821756295c58d;
}

Digest digest_bytes(Digest digest, const void *data, size_t bytes) {
  const Digest prime = (Digest)1 << 88 | 0x13b;
  for (size_t at = 0; at < bytes; at++)
    digest = (digest ^ ((const unsigned char *)data)[at]) * prime;
  return digest;
}

Digest digest_text(Digest digest, const char *text) {
  return digest_bytes(digest, text, strlen(text) + 1);
}

const char *open_cache(Arena *arena) {
  const char *base = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
  if (!base || *base != '/')
    base = home && *home == '/' ? join_path(arena, home, ".cache") : NULL;
  if (!base || !make_folders(arena, join_path(arena, base, "netc")))
    return NULL;
  const char *cache = join_path(arena, base, "netc/objects");
  mkdir(cache, 0700);
  return access(cache, W_OK | X_OK) == 0 ? cache : NULL;
}

const char *cache_entry(Arena *arena, const char *cache, Digest key) {
  return arena_printf(arena, "%s/%016" PRIx64 "%016" PRIx64 ".o", cache, (uint64_t)(key >> 64),
                      (uint64_t)key);
}

bool cache_has(const char *entry) {
  struct stat status; // a power cut can leave an entry empty
  return stat(entry, &status) == 0 && status.st_size > 0 && utimensat(AT_FDCWD, entry, NULL, 0) == 0;
}

// Where locks do not work, the claim is granted: two builds then do the same work, and no harm.
bool claim_entry(Arena *arena, const char *entry, bool wait, Claim *claim) {
  const char *path = arena_printf(arena, "%s.lock", entry);
  const int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  if (descriptor < 0)
    return true;
  if (flock(descriptor, wait ? LOCK_EX : LOCK_EX | LOCK_NB) != 0 &&
      (errno == EWOULDBLOCK || errno == EINTR)) {
    close(descriptor);
    return false;
  }
  *claim = (Claim){path, descriptor};
  return true;
}

void release_claim(Claim *claim) {
  if (!claim->path)
    return;
  unlink(claim->path);
  close(claim->descriptor);
  claim->path = NULL;
}

static void remove_unused(Arena *arena, const char *cache) {
  const TextList names = list_files(arena, cache, ".");
  EACH (name, names) {
    const char *path = join_path(arena, cache, name);
    struct stat status;
    if (stat(path, &status) == 0 && difftime(time(NULL), status.st_mtime) > SECONDS_KEPT)
      unlink(path);
  }
}

void cache_store(Arena *arena, const char *entry, const char *object) {
  const char *draft = arena_printf(arena, "%s.%d", entry, (int)getpid());
  size_t bytes;
  const char *content = read_file(arena, object, &bytes);
  if (!content || !write_file(arena, draft, content, bytes) || rename(draft, entry) != 0)
    unlink(draft);
  if (ends_with(entry, "00.o")) // one entry in 256
    remove_unused(arena, folder_of(arena, entry));
}
