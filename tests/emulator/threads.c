// Runs a grid. A block's threads are fibres on one thread of the host, and each runs until it has to wait.
// Blocks run one after another, except that one which waits for others starts a host thread for the next.
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "emulator.h"

enum { STACK_BYTES = (256 << 10) + 192 }; // not a power of two, so that the stacks' tops share the cache
enum { NAMED_BARRIERS = 16 };

typedef struct {
  const EmulatorLaunch *launch;
  bool backwards;
  atomic_llong next_block;
  uintptr_t pointers[EMULATOR_ARGUMENTS];
} Grid;

typedef struct {
  void *context[5]; // of __builtin_setjmp
  uint3 index;
  bool exists;
} Fibre;

typedef struct {
  uint32_t living, waiting;
  EmulatorOffer offered[EMULATOR_WARP], agreed[EMULATOR_WARP];
} Warp;

typedef struct {
  Grid *grid;
  int threads, current, living;
  int arrived, votes, tally,
      barriers; // at the block's barrier now; the last one's votes; how many have passed
  struct {
    int arrived, passed;
  } named[NAMED_BARRIERS];
  int idle_turns; // since any thread got further
  bool has_helper;
  pthread_t helper;
  Fibre host, fibres[EMULATOR_THREADS];
  Warp warps[EMULATOR_THREADS / EMULATOR_WARP];
  char stacks[EMULATOR_THREADS][STACK_BYTES];
} Block;

__thread EmulatorPlace emulator_place;
static __thread Block *block;
static __thread _Alignas(1024) char dynamic_shared[EMULATOR_SHARED_BYTES];
static pthread_key_t owner; // unmaps a host thread's block when it ends

char *emulator_dynamic_shared(void) {
  return dynamic_shared;
}

static void live(void);

__attribute__((noinline, noreturn)) static void resume(Fibre *fibre) {
  if (fibre->exists)
    __builtin_longjmp(fibre->context, 1);
  fibre->exists = true;
  ucontext_t birth;
  getcontext(&birth);
  birth.uc_stack = (stack_t){.ss_sp = block->stacks[fibre - block->fibres], .ss_size = STACK_BYTES};
  makecontext(&birth, live, 0);
  setcontext(&birth);
  abort();
}

__attribute__((noinline)) static void pass(Fibre *from, Fibre *to) {
  if (!__builtin_setjmp(from->context))
    resume(to);
}

static void enter(Fibre *from, int thread) {
  block->current = thread;
  emulator_place.thread = block->fibres[thread].index;
  emulator_place.lane = thread % EMULATOR_WARP;
  pass(from, &block->fibres[thread]);
}

// Gives the turn to the next living thread among `count` from `first`.
static void yield(int first, int count) {
  const int step = block->grid->backwards ? -1 : 1;
  int next = block->current;
  do {
    next += step;
    next = next < first ? first + count - 1 : next == first + count ? first : next;
  } while (!(block->warps[next / EMULATOR_WARP].living >> next % EMULATOR_WARP & 1));
  if (++block->idle_turns > 4 * EMULATOR_THREADS)
    emulator_abort("thread %d of block %u waits at a barrier that the others do not reach", block->current,
                   emulator_place.block.x);
  enter(&block->fibres[block->current], next);
}

int emulator_sync_block(bool vote) {
  const int barrier = block->barriers;
  block->arrived++;
  block->votes += vote;
  block->idle_turns = 0;
  do {
    if (block->arrived == block->living) {
      block->tally = block->votes;
      block->arrived = block->votes = 0;
      block->barriers++;
    }
    yield(0, block->threads);
  } while (block->barriers == barrier);
  return block->tally;
}

void emulator_sync_some(int barrier, int threads) {
  const int passed = block->named[barrier].passed;
  block->idle_turns = 0;
  if (++block->named[barrier].arrived == threads)
    block->named[barrier].arrived = 0, block->named[barrier].passed++;
  while (block->named[barrier].passed == passed)
    yield(0, block->threads);
}

// The warp keeps the turn, so that it gets as far ahead of the others as it may.
const EmulatorOffer *emulator_sync_warp(uint32_t mask, EmulatorOffer offer) {
  const int own = emulator_place.lane;
  Warp *warp = &block->warps[block->current / EMULATOR_WARP];
  if (!(mask >> own & 1))
    emulator_abort("lane %d is not in its own mask, %#x", own, mask);
  warp->offered[own] = offer;
  warp->waiting |= 1U << own;
  block->idle_turns = 0;
  do {
    if (!(mask & warp->living & ~warp->waiting)) {
      for (int lane = 0; lane < EMULATOR_WARP; lane++)
        if (mask >> lane & 1)
          warp->agreed[lane] = warp->living >> lane & 1 ? warp->offered[lane] : (EmulatorOffer){0};
      warp->waiting &= ~mask;
    }
    yield(block->current - own, EMULATOR_WARP);
  } while (warp->waiting >> own & 1);
  return warp->agreed;
}

static void *work(void *grid);

void emulator_poll(void) {
  if (!block->has_helper && pthread_create(&block->helper, NULL, work, block->grid) != 0)
    emulator_abort("cannot start a thread");
  block->has_helper = true;
  block->idle_turns = 0;
  sched_yield();
  yield(0, block->threads);
}

// On x86-64 a function ignores the arguments that it does not have, and a structure this large goes on the
// stack, as that many arguments would.
static void call_with_pointers(const void *kernel, const uintptr_t *words, int count) {
  enum { IN_REGISTERS = 6, FEW = 32 };
  typedef struct {
    uintptr_t words[FEW - IN_REGISTERS];
  } Few;
  typedef struct {
    uintptr_t words[EMULATOR_ARGUMENTS - IN_REGISTERS];
  } Many;
  if (count <= FEW)
    ((void (*)())kernel)(words[0], words[1], words[2], words[3], words[4], words[5],
                         *(Few *)&words[IN_REGISTERS]);
  else
    ((void (*)())kernel)(words[0], words[1], words[2], words[3], words[4], words[5],
                         *(Many *)&words[IN_REGISTERS]);
}

// A fibre serves the same thread of one block after another.
static void live(void) {
  for (;;) {
    const EmulatorLaunch *launch = block->grid->launch;
    if (launch->signature)
      launch->signature->call(launch->kernel, launch->addresses);
    else
      call_with_pointers(launch->kernel, block->grid->pointers, launch->count);
    block->warps[block->current / EMULATOR_WARP].living &= ~(1U << emulator_place.lane);
    block->idle_turns = 0;
    if (--block->living)
      yield(0, block->threads);
    else
      pass(&block->fibres[block->current], &block->host);
  }
}

static uint3 unfold(int64_t index, dim3 size) {
  return (uint3){index % size.x, index / size.x % size.y, index / size.x / size.y};
}

static void run_block(void) {
  for (int first = 0; first < block->threads; first += EMULATOR_WARP) {
    const int lanes = block->threads - first;
    block->warps[first / EMULATOR_WARP].living = lanes < EMULATOR_WARP ? (1U << lanes) - 1 : ~0U;
  }
  block->living = block->threads;
  memset(dynamic_shared, 0xff, block->grid->launch->shared_bytes);
  enter(&block->host, block->grid->backwards ? block->threads - 1 : 0);
}

static void unmap_block(void *memory) {
  munmap(memory, sizeof(Block));
}

__attribute__((constructor)) static void make_owner(void) {
  pthread_key_create(&owner, unmap_block);
}

// Takes blocks until none is left.
static void *work(void *grid) {
  if (!block) {
    block =
        mmap(NULL, sizeof *block, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (block == MAP_FAILED)
      emulator_abort("no memory for a block's stacks");
    pthread_setspecific(owner, block);
    block->host.exists = true;
  }
  block->grid = grid;
  const dim3 size = emulator_place.grid_size = block->grid->launch->grid;
  const dim3 shape = emulator_place.block_size = block->grid->launch->block;
  block->threads = (int)(shape.x * shape.y * shape.z);
  for (int thread = 0; thread < block->threads; thread++)
    block->fibres[thread].index = unfold(thread, shape);
  for (int64_t count = (int64_t)size.x * size.y * size.z, next; (next = block->grid->next_block++) < count;) {
    emulator_place.block = unfold(block->grid->backwards ? count - 1 - next : next, size);
    run_block();
  }
  if (block->has_helper)
    pthread_join(block->helper, NULL);
  block->has_helper = false;
  return NULL;
}

void emulator_run(const EmulatorLaunch *launch, bool backwards) {
  Grid grid = {.launch = launch, .backwards = backwards};
  for (int at = 0; !launch->signature && at < launch->count; at++)
    grid.pointers[at] = *(uintptr_t *)launch->addresses[at];
  work(&grid);
}
