// Phrases for messages.
#ifndef FRONT_WORDING_H
#define FRONT_WORDING_H

#include <stdint.h>

#include "support/arena.h"

typedef LIST(const char *) Words;

const char *join_words(Arena *arena, Words words, const char *conjunction); // "a, b or c"

const char *counted(Arena *arena, int64_t count, const char *one, const char *several); // "2 axes"

// "; did you mean `NAME`?" for a candidate that is spelt nearly alike or is our word for PyTorch's; or "".
const char *suggestion(Arena *arena, const char *word, Words candidates);

// How to do what an operation or an argument of other frameworks does, where we have no such word; or NULL.
const char *advice_on_operation(const char *word);
const char *advice_on_argument(const char *word);

#define OWN_WIDTH_ADVICE ": a layer finds the width of its input by itself"

#endif
