#include "front/wording.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "graph/shape.h"
#include "support/writer.h"

enum { LONGEST_COMPARED = 40 };

const char *join_words(Arena *arena, Words words, const char *conjunction) {
  Writer text = {.arena = arena};
  EACH (word, words) {
    if (word_at > 0 && word_at == words.count - 1)
      write_text(&text, " %s %s", conjunction, word);
    else
      write_text(&text, "%s%s", word_at ? ", " : "", word);
  }
  return written(&text);
}

const char *counted(Arena *arena, int64_t count, const char *one, const char *several) {
  return arena_printf(arena, "%" PRId64 " %s", count, count == 1 ? one : several);
}

static bool is_translation(const char *foreign, const char *ours) {
  static const char *const pairs[][2] = {
      {"kernel_size", "kernel"}, {"padding", "pad"},          {"output_padding", "output_pad"},
      {"dim", "axis"},           {"out_features", "units"},   {"out_channels", "filters"},
      {"hidden_size", "hidden"}, {"num_layers", "layers"},    {"num_heads", "heads"},
      {"num_groups", "groups"},  {"negative_slope", "slope"}, {"label_smoothing", "smoothing"},
      {"ceil_mode", "ceil"},     {"scale_factor", "scale"},   {"is_causal", "causal"},
      {"learning_rate", "lr"},   {"epsilon", "eps"},          {"p", "rate"},
      {"linear", "dense"},       {"leaky_relu", "relu"},      {"swish", "silu"},
      {"cat", "concat"},         {"permute", "transpose"},    {"view", "reshape"},
      {"detach", "stop_grad"},   {"interpolate", "upsample"}, {"clip", "clamp"},
      {"mse_loss", "mse"},       {"max_pool2d", "maxpool"},   {"avg_pool2d", "avgpool"},
      {"null", "none"},          {"float32", "float"},        {"uint8", "byte"},
      {"conv1d", "conv"},        {"conv2d", "conv"},          {"conv3d", "conv"}};
  for (int at = 0; at < COUNT_OF(pairs); at++)
    if (strcasecmp(foreign, pairs[at][0]) == 0 && strcmp(ours, pairs[at][1]) == 0)
      return true;
  return false;
}

// The fewest insertions, deletions, changes and swaps of neighbours that turn one into the other, case aside.
static int64_t edit_distance(const char *a, size_t rows, const char *b, size_t columns) {
  int64_t cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1];
  for (size_t i = 0; i <= rows; i++)
    for (size_t j = 0; j <= columns; j++) {
      if (i == 0 || j == 0) {
        cost[i][j] = (int64_t)(i + j);
        continue;
      }
      bool differs = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
      cost[i][j] = min64(cost[i - 1][j - 1] + differs, min64(cost[i - 1][j], cost[i][j - 1]) + 1);
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        cost[i][j] = min64(cost[i][j], cost[i - 2][j - 2] + 1);
    }
  return cost[rows][columns];
}

const char *suggestion(Arena *arena, const char *word, Words candidates) {
  size_t length = strlen(word);
  const char *best = NULL;
  int64_t least = (int64_t)length / 3 + 1;
  EACH (candidate, candidates) {
    int64_t distance = least;
    if (is_translation(word, candidate))
      distance = -1;
    else if (length <= LONGEST_COMPARED && strlen(candidate) <= LONGEST_COMPARED)
      distance = edit_distance(word, length, candidate, strlen(candidate));
    if (distance < least) {
      best = candidate;
      least = distance;
    }
  }
  return best ? arena_printf(arena, "; did you mean `%s`?", best) : "";
}
