#include "contest.h"

#include <math.h>
#include <string.h>

#include "../core/real.h"
#include "graph.h"
#include "support.h"
#include "workspace.h"

enum {
  MOST_REPEATS = 16,
  ROUNDS = NETC_STOPWATCH_EVENTS - 1,
  PLAIN_TERMS = 1 << 25 // the last family cannot win a larger call
};

static const double round_milliseconds = 0.25;
static const double launch_milliseconds = 0.015; // what a lone call may spend on being started
static const double hopeless = 1.5;              // times the best so far
static const double clearly_faster = 0.99;       // so that noise seldom displaces a likelier engine

void netc_engine_destroy(netc_engine *engine) {
  if (engine->built && engine->family->destroy)
    engine->family->destroy(engine->built);
  *engine = (netc_engine){0};
}

bool netc_engine_try(netc_run *run, const netc_call *call, netc_engine *engine) {
  netc_device *device = run->device;
  if (!device->status && engine->family->build(run, call, &engine->recipe, &engine->built)) {
    engine->family->launch(run, call, &engine->recipe, engine->built);
    bool has_started = !device->status;
    device->status = NETC_OK;
    cudaGetLastError();
    cudaError_t error = cudaStreamSynchronize(netc_cuda_stream(run));
    if (error != cudaSuccess)
      netc_cuda_fail(run, NETC_ERROR_DEVICE,
                     "%s engine %lld failed on a %s: %s; NETC_ENGINES=plain avoids it", engine->family->name,
                     (long long)engine->recipe.words[0], call->operation, cudaGetErrorString(error));
    else if (has_started)
      return true;
  }
  netc_engine_destroy(engine);
  return false;
}

// Times the graph of a program, not calls from the host, which are slower than most of them.
double netc_engine_time(netc_run *run, const netc_call *call, const netc_engine *engine, int repeats) {
  netc_device *device = run->device;
  netc_graph_begin(run);
  for (int i = 0; i < repeats && !device->status; i++)
    engine->family->launch(run, call, &engine->recipe, engine->built);
  netc_graph *graph = netc_graph_end(run);
  if (!graph) { // it cannot be captured
    device->status = NETC_OK;
    return INFINITY;
  }
  // Each replay is enqueued while the one before it runs, and the first uploads the graph.
  int rounds = repeats > 1 ? ROUNDS : 1;
  for (int round = 0; round <= rounds; round++) {
    netc_graph_replay(run, graph);
    netc_cuda_check(run, cudaEventRecord(device->stopwatch[round], device->stream), "time an engine");
  }
  netc_cuda_check(run, cudaStreamSynchronize(device->stream), "time an engine");
  float best = INFINITY, elapsed = 0;
  for (int round = 0; round < rounds && !device->status; round++) {
    netc_cuda_check(run,
                    cudaEventElapsedTime(&elapsed, device->stopwatch[round], device->stopwatch[round + 1]),
                    "time an engine");
    best = elapsed < best ? elapsed : best;
  }
  netc_graph_destroy(graph);
  return (double)best / repeats;
}

typedef struct {
  netc_engine leader;
  double milliseconds;
  int repeats; // the same for all, since each round also pays for its launch
} Contest;

static void compete(netc_run *run, const netc_call *call, Contest *contest, netc_engine engine) {
  if (!netc_engine_try(run, call, &engine))
    return;
  double milliseconds = netc_engine_time(run, call, &engine, 1);
  if (milliseconds < hopeless * contest->milliseconds + launch_milliseconds) {
    int repeats = 2 + (int)(round_milliseconds / (milliseconds + round_milliseconds / MOST_REPEATS));
    if (repeats > 2 * contest->repeats) {
      contest->repeats = repeats;
      if (contest->leader.family)
        contest->milliseconds = netc_engine_time(run, call, &contest->leader, repeats);
    }
    milliseconds = netc_engine_time(run, call, &engine, contest->repeats);
    if (milliseconds < clearly_faster * contest->milliseconds) {
      netc_engine beaten = contest->leader;
      contest->leader = engine;
      contest->milliseconds = milliseconds;
      engine = beaten;
    }
  }
  netc_engine_destroy(&engine);
}

// Weights are left as they are.
static void make_up_operands(netc_run *run, const netc_call *call) {
  uintptr_t start = (uintptr_t)run->arena + netc_description.state_bytes;
  uintptr_t end = (uintptr_t)run->arena + netc_description.arena_bytes;
  for (int i = 0; i < NETC_MAX_TENSORS; i++) {
    uintptr_t address = (uintptr_t)call->tensors[i];
    if (call->operand_elements[i] && address >= start && address < end)
      netc_cuda_make_up(run, call->tensors[i], call->operand_elements[i]);
  }
}

netc_engine netc_fastest_engine(netc_run *run, const netc_call *call) {
  make_up_operands(run, call);
  Contest contest = {.milliseconds = INFINITY};
  for (const netc_family *const *family = call->families; *family && !run->device->status; family++) {
    if (!family[1] && contest.leader.family && call->terms > PLAIN_TERMS)
      break;
    netc_recipe recipes[NETC_MAX_RECIPES] = {0};
    int count = (*family)->propose(run, call, recipes);
    for (int i = 0; i < count; i++)
      compete(run, call, &contest, (netc_engine){.family = *family, .recipe = recipes[i]});
  }
  return contest.leader;
}

netc_engine netc_first_engine(netc_run *run, const netc_call *call, const char *name) {
  for (const netc_family *const *family = call->families; *family; family++) {
    if (name ? strcmp((*family)->name, name) != 0 : (*family)->is_library && call->terms < NETC_TINY_TERMS)
      continue;
    netc_recipe recipes[NETC_MAX_RECIPES] = {0};
    int count = (*family)->propose(run, call, recipes);
    for (int i = 0; i < count; i++) {
      netc_engine engine = {.family = *family, .recipe = recipes[i]};
      if (netc_engine_try(run, call, &engine))
        return engine;
    }
  }
  return (netc_engine){0};
}
