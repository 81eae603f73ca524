// The plan of one graph: where each of its values lives, and the steps that compute them.
#ifndef PLAN_ROUTINE_H
#define PLAN_ROUTINE_H

#include "graph/net.h"
#include "plan/calls.h"
#include "plan/order.h"

enum { LANE_COUNT = 4 };

typedef struct Step Step;
typedef LIST(Step *) StepList;

// What is decided about a node. One that is not stored is computed again wherever it is read.
typedef struct {
  Order order;
  Storage storage;
  bool stored;      // whether one step computes it for all that read it
  bool fixed;       // whether its storage is settled
  bool elided;      // an OP_OPERAND or OP_STORED whose operand already lies as it should
  bool from_memory; // whether even the kernel that could compute it must read it, to see the very same bits
  Buffer *buffer;   // NULL for a stored value that only its own kernel reads
  Step *step;
  int loads;       // how many it takes to compute an element
  NodeList leaves; // of a value that a kernel computes: the stored values and the sources that it reads
} Value;

// One launch, or one call into the runtime. It has a kernel, a call or jobs.
struct Step {
  int position; // steps that it needs have lower ones; once scheduled, its index in Routine.steps
  struct Kernel *kernel;
  Call *call;
  struct Kernel *epilogue; // on cpu, what the call runs on each block of its result
  StepList jobs;           // kernels that do not need each other, bundled into one launch
  Origin origin;
  StepList needs;
  bool is_needed;
  BufferList buffers; // all that it reads or writes
  Buffer *workspace;

  int lane;
  StepList awaits;          // steps on other lanes
  int mark;                 // from 1, where another lane awaits it
  int finished[LANE_COUNT]; // when it starts, each lane is done with the steps before these positions
};

typedef struct {
  Arena *arena;
  const Target *target;
  const Net *net;
  Graph *graph;
  Value *values;          // by Node.id
  Buffer **state_buffers; // by State.slot
  StepList steps;
  BufferList temporaries; // the buffers that live in the arena for a part of the run
} Routine;

static inline Value *value_of(const Routine *routine, const Node *node) {
  return &routine->values[node->id];
}

static inline bool routine_is_cuda(const Routine *routine) {
  return routine->target->device == DEVICE_CUDA;
}

// Whether its elements are in memory before any kernel runs.
static inline bool node_is_given_memory(const Node *node) {
  return node->op == OP_INPUT || node->op == OP_STATE;
}

static inline bool node_is_call(const Node *node) {
  return node_kind(node) == KIND_LIBRARY && node->op != OP_RESULT;
}

// Whether kernels read it from memory. Most checks are stored only so that one kernel raises their fault; the
// others repeat them, and need not wait for that one.
static inline bool routine_reads(const Routine *routine, const Node *node) {
  const Value *value = value_of(routine, node);
  return (value->stored && (node->op != OP_CHECK || value->from_memory)) || node_is_given_memory(node);
}

// Whether it only gives other strides to its operand's elements.
static inline bool node_is_strided_view(const Node *node) {
  return node->op == OP_RESHAPE || node->op == OP_TRANSPOSE || node->op == OP_SLICE ||
         node->op == OP_BROADCAST;
}

// The first node beneath any such views.
static inline Node *node_beneath_views(const Node *node) {
  while (node_is_strided_view(node))
    node = node->operands[0];
  return (Node *)node;
}

// Makes `step` need `other`, unless it is NULL, the same or already needed.
void step_add_need(Arena *arena, Step *step, Step *other);

#endif
