// What the parts of the emulator offer to one another and to kernels.
#ifndef TESTS_EMULATOR_H
#define TESTS_EMULATOR_H

#include <cuda_runtime_api.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
  EMULATOR_WARP = 32,
  EMULATOR_THREADS = 1024,
  EMULATOR_SHARED_BYTES = 163 << 10,
  EMULATOR_ARGUMENTS = 512,
  EMULATOR_OPERANDS = 32
};

void emulator_abort(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));

// ---- Resources

// Like calloc, for what CUDA would allocate. Those not released at the program's end make it fail.
void *emulator_acquire(size_t bytes);
void emulator_release(void *resource);

// ---- Launches

// The parameters of a kernel that does not just take pointers.
typedef struct EmulatorSignature {
  const size_t *sizes; // ends with 0
  void (*call)(const void *kernel, void **addresses);
} EmulatorSignature;

void emulator_declare(const void *kernel, const EmulatorSignature *signature);

typedef struct {
  const void *kernel;
  const EmulatorSignature *signature; // or NULL
  dim3 grid, block;
  size_t shared_bytes;
  int count;
  void **addresses;
} EmulatorLaunch;

void emulator_run(const EmulatorLaunch *launch, bool backwards);

// ---- Inside a kernel

typedef struct {
  uint3 thread, block;
  dim3 block_size, grid_size;
  int lane;
} EmulatorPlace;

extern __thread EmulatorPlace emulator_place;

char *emulator_dynamic_shared(void);

// Waits for the block, and counts its threads that pass true.
int emulator_sync_block(bool vote);

// Waits at a numbered barrier for some of the block's threads.
void emulator_sync_some(int barrier, int threads);

typedef struct {
  uint64_t words[6];
} EmulatorOffer;

// Waits for the lanes in `mask`, and returns what each offered. One that has ended offers zeros.
const EmulatorOffer *emulator_sync_warp(uint32_t mask, EmulatorOffer offer);

// Lets other threads and blocks run, for a loop that waits for them.
void emulator_poll(void);

// ---- Inline PTX

typedef struct {
  void (*perform)(uint64_t *values); // on the instruction's operands, in their order
  int count;
  struct {
    int source;       // the n of %n, or -1
    int64_t constant; // the operand, or what is added to it
  } operands[EMULATOR_OPERANDS];
} EmulatorInstruction;

EmulatorInstruction emulator_decode(const char *text);

// `registers` are %0, %1 and so on.
void emulator_execute(const EmulatorInstruction *instruction, uint64_t *registers);

#ifdef __cplusplus
}
#endif

#endif
