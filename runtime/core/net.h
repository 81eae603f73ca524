// The constant tables in which generated code describes its net to the runtime.
#ifndef NETC_CORE_NET_H
#define NETC_CORE_NET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { NETC_MAX_RANK = 8, NETC_ALIGNMENT = 256 };

typedef enum { NETC_TYPE_F32, NETC_TYPE_F64, NETC_TYPE_I32, NETC_TYPE_U8 } netc_type;

// The arena starts with these int32_t words. Programs read and advance them where they run, so that the
// host need not wait for a step.
typedef enum {
  NETC_FAULT, // 0, or a number in netc_net.faults. Until the host clears it, no program changes any state
  NETC_ROWS,  // how many of the batch's rows are real; the others repeat a real one
  NETC_SEED_LOW,
  NETC_SEED_HIGH,
  NETC_DRAW,       // moves on with each run that draws random numbers, and with each training step
  NETC_STEP,       // training steps taken
  NETC_STEPS,      // the run's total, for schedules
  NETC_UPDATES,    // steps that changed the weights: all but those skipped on overflow
  NETC_LOSS_SCALE, // gradients are carried times 2 to this power
  NETC_PROBING,    // while it is 1, a program with a scaled loss changes nothing but NETC_OVERFLOWED
  NETC_OVERFLOWED, // whether the last such run met a gradient that was not finite
  NETC_CONTROL_COUNT
} netc_control;

// The fault of a process whose training step is stopped by another's fault.
#define NETC_FAULT_ELSEWHERE "another process met a fault"

typedef enum {
  NETC_INIT,      // gives the weights their first values
  NETC_PREDICT,   // results: the outputs
  NETC_EVALUATE,  // result: totals [1 + metrics, 2], the sum and the weight of the loss, then of each metric
  NETC_GRADIENTS, // results: "loss", the outputs, and "grad.NAME" for each trained weight
  NETC_TRAIN,     // result: "loss". It also adds this step's totals to the state "totals"
  NETC_PROGRAM_COUNT
} netc_program_kind;

typedef struct {
  const char *name;
  netc_type type;
  int rank;
  int64_t shape[NETC_MAX_RANK];
  bool batched; // whether a batch of fewer rows is a prefix of axis 0, in proportion
} netc_tensor;

// A weight, or something that the optimizer keeps.
typedef struct {
  netc_tensor tensor;
  bool is_weight;
  size_t offset;                  // in run->weights, or for the optimizer's, in run->arena
  int64_t strides[NETC_MAX_RANK]; // in elements: a permutation of the row-major layout that files have
} netc_state;

// An input or result, as one program sees it. Its elements are in row-major order.
typedef struct {
  const netc_tensor *tensor;
  bool used;      // an input that the program does not read need not be given
  size_t staging; // a place in the arena for it, for when the caller's own memory will not do
} netc_port;

// One kernel or library call, for the profile.
typedef struct {
  const char *name, *source, *operations;
  double bytes, flops; // the least that it must move and compute
} netc_step;

typedef struct netc_run netc_run;

typedef struct {
  // Fills run->prepared with what depends on the weights alone; may be NULL. Programs share that memory, so
  // it is needed again after another program has run or the host has changed a weight.
  void (*prepare)(netc_run *run);
  void (*execute)(netc_run *run); // NULL where the net has no such program
  const netc_port *inputs;        // one for each of netc_net.inputs
  const netc_port *results;
  int result_count;
  const netc_step *steps; // those of `execute`, in order
  int step_count;
  const char *mixes_rows; // why a short batch is refused, or NULL
  bool scales_loss;
} netc_program;

typedef struct {
  const char *name, *target, *precision, *arch;
  int64_t batch; // 0 where no input is batched
  const netc_tensor *inputs;
  int input_count;
  const netc_state *states; // the weights, then the optimizer's; the latter start at zero
  int state_count;
  size_t weights_bytes, prepared_bytes, arena_bytes; // the regions of netc_run, enough for any program
  size_t state_bytes; // the control words and the optimizer's states fill the arena up to here
  const char *const *metrics;
  int metric_count;
  const char *const *faults; // fault n is faults[n - 1]
  netc_program programs[NETC_PROGRAM_COUNT];
} netc_net;

extern const netc_net netc_description;

#ifdef __cplusplus
}
#endif

#endif
