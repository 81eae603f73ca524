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
  static const char *const pairs[][2] = {{"kernel_size", "kernel"},
                                         {"padding", "pad"},
                                         {"output_padding", "output_pad"},
                                         {"dim", "axis"},
                                         {"out_features", "units"},
                                         {"out_channels", "filters"},
                                         {"hidden_size", "hidden"},
                                         {"num_layers", "layers"},
                                         {"num_heads", "heads"},
                                         {"num_groups", "groups"},
                                         {"negative_slope", "slope"},
                                         {"label_smoothing", "smoothing"},
                                         {"ceil_mode", "ceil"},
                                         {"scale_factor", "scale"},
                                         {"is_causal", "causal"},
                                         {"learning_rate", "lr"},
                                         {"epsilon", "eps"},
                                         {"p", "rate"},
                                         {"linear", "dense"},
                                         {"swish", "silu"},
                                         {"cat", "concat"},
                                         {"permute", "transpose"},
                                         {"view", "reshape"},
                                         {"detach", "stop_grad"},
                                         {"interpolate", "upsample"},
                                         {"clip", "clamp"},
                                         {"mse_loss", "mse"},
                                         {"max_pool2d", "maxpool"},
                                         {"avg_pool2d", "avgpool"},
                                         {"null", "none"},
                                         {"float32", "float"},
                                         {"uint8", "byte"},
                                         {"conv1d", "conv"},
                                         {"conv2d", "conv"},
                                         {"conv3d", "conv"}};
  for (int at = 0; at < COUNT_OF(pairs); at++)
    if (strcasecmp(foreign, pairs[at][0]) == 0 && strcmp(ours, pairs[at][1]) == 0)
      return true;
  return false;
}

static const char *advice_among(const char *const (*rows)[2], int count, const char *word) {
  for (int at = 0; at < count; at++)
    if (strcasecmp(word, rows[at][0]) == 0)
      return rows[at][1];
  return NULL;
}

const char *advice_on_operation(const char *word) {
  static const char *const rows[][2] = {
      {"range", ": a loop's range is written `0..n`, and `arange(n)` is a tensor"},
      {"squeeze", ": index the axis away, as in x[:, 0], or use `reshape`"},
      {"stack", ": give each part a new axis and join them, as in concat([a[:, none], b[:, none]])"},
      {"split", ": take slices, as in x[:, :4] and x[:, 4:]"},
      {"one_hot", ": write `labels[:, none] == arange(classes)`"},
      {"leaky_relu", ": write `relu(x, slope=0.01)`"},
      {"adaptive_avg_pool2d", ": for a global average, write `mean(x, axis=[2, 3])`"},
      {"sequential", ": join the layers with pipes, as in `x |> dense(8) |> relu`"}};
  return advice_among(rows, COUNT_OF(rows), word);
}

const char *advice_on_argument(const char *word) {
  static const char *const rows[][2] = {{"activation", ": apply it as the next stage, as in `|> relu`"},
                                        {"batch_first", ": sequences are always [N, T, F]"},
                                        {"inplace", ": the compiler decides what is done in place"},
                                        {"in_channels", OWN_WIDTH_ADVICE},
                                        {"in_features", OWN_WIDTH_ADVICE},
                                        {"input_size", OWN_WIDTH_ADVICE},
                                        {"num_features", OWN_WIDTH_ADVICE}};
  return advice_among(rows, COUNT_OF(rows), word);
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
