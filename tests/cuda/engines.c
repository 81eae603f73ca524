// Checks and times the engines for each problem on standard input, one a line:
//   matmul BATCHES M N K LAYOUT
//   conv ROWS SIZE CHANNELS FILTERS KERNEL STRIDE GROUPS      also conv_grad_data, conv_grad_filter, or all:
//   convs
// LAYOUT and GROUPS are those of trial.h. A further number adds that many MiB to the planned workspace.
// It prints each family's best time, that recipe's place, and the host's time to propose and to try them all;
// with -a, the time of every recipe.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "trial.h"

static int try_line(Rig *rig, char *line, TrialReport report) {
  const char *const names[] = {"conv_grad_data", "conv_grad_filter", "conv"};
  const char *name = strsep(&line, " \n");
  int64_t n[8] = {0};
  for (int at = 0; line && at < 8; at++)
    n[at] = strtoll(line, &line, 10);
  if (strcmp(name, "matmul") == 0) {
    netc_product product = make_product(n[0], n[1], n[2], n[3], (int)n[4], 0);
    product.workspace_bytes = n[5] << 20;
    return try_product(rig, product, report);
  }
  int wrong = 0;
  for (int result = NETC_CONV_Y; result >= 0; result--)
    if (strcmp(name, names[result]) == 0 || strcmp(name, "convs") == 0) {
      netc_convolution conv = make_convolution(n[0], n[1], n[2], n[3], n[4], n[5], n[6]);
      conv.workspace_bytes = n[7] << 20;
      wrong += try_convolution(rig, conv, result, report);
    }
  return wrong;
}

int main(int argc, char **argv) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  Rig *rig = open_rig(NULL, NULL);
  int wrong = 0;
  for (char line[256]; fgets(line, sizeof line, stdin);)
    wrong += try_line(rig, line, argc > 1 && strcmp(argv[1], "-a") == 0 ? TRIAL_ALL_TIMES : TRIAL_BEST_TIMES);
  close_rig(rig);
  return wrong > 0;
}
