// A quick 64-bit digest, which tells apart data that differ by accident.
#ifndef NETC_CORE_FINGERPRINT_H
#define NETC_CORE_FINGERPRINT_H

#include <stdint.h>
#include <string.h>

#include "api.h"

static inline uint64_t netc_fingerprint_word(uint64_t so_far, uint64_t word) {
  const uint64_t mixed = (so_far ^ word) * 0x9e3779b97f4a7c15;
  return (mixed ^ mixed >> 32) + 1;
}

static inline uint64_t netc_fingerprint(uint64_t so_far, const void *data, size_t bytes) {
  const char *at = (const char *)data;
  uint64_t word;
  for (; bytes >= sizeof word; at += sizeof word, bytes -= sizeof word) {
    memcpy(&word, at, sizeof word);
    so_far = netc_fingerprint_word(so_far, word);
  }
  word = 0;
  memcpy(&word, at, bytes);
  return netc_fingerprint_word(netc_fingerprint_word(so_far, word), bytes);
}

// Adds the model's weights and its optimizer's states. Returns a netc_status.
int netc_fingerprint_states(netc_model *model, uint64_t *so_far);

#endif
