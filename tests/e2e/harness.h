// Compiles a net, loads it into the test, and runs it. Tensors pass as doubles, whatever their own type.
//
// A net lasts until its test ends. Where a call here cannot do what it is asked, it fails the test and ends
// it. Tests run from the repository's root.
#ifndef TESTS_E2E_HARNESS_H
#define TESTS_E2E_HARNESS_H

#include "core/model.h"
#include "support/target.h"
#include "unit/harness.h"

typedef struct {
  const char *text, *path; // one of the two
  const char *defines[4];  // each "name=value"
  Target target;           // zeroed, it is cpu in f32; `arch` may be left NULL
  bool inference;
  netc_options options;
} Recipe;

typedef struct {
  double *values;
  int64_t count;
} Values;

typedef struct LoadedNet LoadedNet;

// What the tests run on where they have the choice: cuda under `make test-gpu`, and otherwise cpu.
Device test_device(void);

// For cuda without a GPU it returns NULL and counts the test as skipped, after compiling and linking the
// code for sm_80 and sm_90a where there is nvcc.
LoadedNet *load_net(const Recipe *recipe);

const netc_net *net_description(const LoadedNet *net);

// An input's whole batch. It starts at zero; the test writes to it, and each run reads it.
Values net_input(LoadedNet *net, const char *name);

// Runs a program on the batch's first `rows` rows, and waits. Returns a netc_status.
int try_net(LoadedNet *net, netc_program_kind kind, int64_t rows);
const char *net_error(const LoadedNet *net);

// Runs a program on a whole batch, which must succeed.
void run_net(LoadedNet *net, netc_program_kind kind);

// Returns a copy of a result of the last run. What the run did not write is NaN, or -1 in an int.
Values net_result(LoadedNet *net, const char *name);

// A weight or an optimizer's state, in row-major order.
Values read_state(LoadedNet *net, const char *name);
void write_state(LoadedNet *net, const char *name, const double *values);

// For what the calls above do not cover: NET_FUNCTION(net, netc_sync)(net_model(net)).
netc_model *net_model(const LoadedNet *net);
void *net_symbol(const LoadedNet *net, const char *name);
#define NET_FUNCTION(net, name) ((__typeof__(&name))net_symbol(net, #name))

#endif
