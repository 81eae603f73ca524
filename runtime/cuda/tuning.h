// Chooses, by timing, among the ways to serve a library call, and remembers the choice.
#ifndef NETC_CUDA_TUNING_H
#define NETC_CUDA_TUNING_H

#include "context.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { NETC_MAX_TENSORS = 16, NETC_RECIPE_WORDS = 32, NETC_MAX_RECIPES = 32 };

// The numbers from which a family makes one of its engines again, in any process. Unused ones are zero.
typedef struct {
  int64_t words[NETC_RECIPE_WORDS];
} netc_recipe;

typedef struct netc_call netc_call;

// Related engines: those of a library, or the variants of a kernel. Each must always add in the same order.
typedef struct {
  const char *name;
  bool is_library;         // costly to start, so not asked about a tiny call
  size_t (*version)(void); // changes when recipes change their meaning or their speed; NULL for 0
  // Fills at most NETC_MAX_RECIPES zeroed recipes, the likeliest first, and returns how many.
  int (*propose)(netc_run *run, const netc_call *call, netc_recipe *recipes);
  // Returns whether the recipe serves the call, and may set `engine` to something for `destroy` to free.
  bool (*build)(netc_run *run, const netc_call *call, const netc_recipe *recipe, void **engine);
  // Enqueues the call on netc_cuda_stream. An engine that fails on its first try is passed over.
  void (*launch)(netc_run *run, const netc_call *call, const netc_recipe *recipe, void *engine);
  void (*destroy)(void *engine); // may be NULL
} netc_family;

struct netc_call {
  const char *operation; // with the sizes, it tells this problem from all others
  int variant;           // for the families' own use; the operation implies it
  const void *problem;   // a constant descriptor, which starts with `size_count` of int64_t
  int size_count;
  double terms; // multiplications
  void *tensors[NETC_MAX_TENSORS];
  int64_t operand_elements[NETC_MAX_TENSORS]; // how many netc_narrow to make up before timing; 0 for others
  void *workspace;
  size_t workspace_bytes;
  // Constant, and ends with NULL. The last family serves any call, and is timed only against small ones.
  const netc_family *const *families;
};

// Enqueues the call with its chosen engine, or while planning, notes that it needs one.
void netc_cuda_call(netc_run *run, const netc_call *call);

// The largest power of two, up to 16, that divides the address of every tensor.
int netc_call_alignment(const netc_call *call);

// Finds an engine for each call that `body`, a part of `program`, makes. It overwrites the arena past the
// states, but for the staged inputs.
void netc_cuda_plan(netc_run *run, const netc_program *program, void (*body)(netc_run *run));

void netc_tuner_open(netc_run *run);
void netc_tuner_close(netc_run *run);

#ifdef __cplusplus
}
#endif

#endif
