// Tuning choices as text, and their place on disk: a file for each, in netc/tuning under the user's cache
// folder. A record is one line, "KEY = FAMILY WORD... #CHECKSUM".
#ifndef NETC_CUDA_RECORDS_H
#define NETC_CUDA_RECORDS_H

#include "tuning.h"

enum { NETC_KEY_BYTES = 1024, NETC_FAMILY_BYTES = 32, NETC_RECORD_BYTES = 2048 };

typedef struct {
  char family[NETC_FAMILY_BYTES];
  netc_recipe recipe;
} netc_record;

void netc_record_print(char line[NETC_RECORD_BYTES], const char *key, const netc_record *record);

// Finds the last sound record for `key` among the lines of `text`.
bool netc_record_find(const char *text, const char *key, netc_record *record);

// A record that cannot be read or written is only made again.
bool netc_record_load(const char *key, netc_record *record);
void netc_record_store(const char *key, const netc_record *record);

#endif
