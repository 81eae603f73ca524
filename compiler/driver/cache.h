// Object files kept by their sources' content, under $XDG_CACHE_HOME/netc, and shared by concurrent builds.
#ifndef DRIVER_CACHE_H
#define DRIVER_CACHE_H

#include "driver/files.h"

// 128 bits of FNV-1a.
typedef unsigned __int128 Digest;

Digest digest_start(void);
Digest digest_bytes(Digest digest, const void *data, size_t bytes);
Digest digest_text(Digest digest, const char *text);

// Returns the cache's folder, or NULL where there is none that can be written.
const char *open_cache(Arena *arena);

const char *cache_entry(Arena *arena, const char *cache, Digest key);

// Whether the entry is there. It then counts as used today.
bool cache_has(const char *entry);

// The right to make an entry, so that builds which start together compile it once. claim_entry returns false
// where another process has that right; with `wait`, only when netc is told to stop.
typedef struct {
  const char *path;
  int descriptor;
} Claim;

bool claim_entry(Arena *arena, const char *entry, bool wait, Claim *claim);
void release_claim(Claim *claim);

// Copies an object in, if it can. Now and then it also removes the entries that have long been unused.
void cache_store(Arena *arena, const char *entry, const char *object);

#endif
