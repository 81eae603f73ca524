// The PTX instructions that netc's kernels use on sm_80. Each works on the bits of its operands, in the order
// in which the instruction names them.
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "emulator.h"

typedef union {
  uint32_t bits;
  float value;
} Word;

static float real(uint64_t bits) {
  return (Word){.bits = (uint32_t)bits}.value;
}

static uint32_t bits_of(float value) {
  return (Word){.value = value}.bits;
}

static float flushed(float value) {
  return fabsf(value) < 0x1p-126F ? copysignf(0, value) : value;
}

static uint32_t to_bf16(uint64_t bits) {
  return isnan(real(bits)) ? 0x7fff : ((uint32_t)bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

static float from_bf16(uint64_t bits) {
  return real(bits << 16);
}

static uint32_t to_f16(uint64_t bits) {
  const float size = fabsf(real(bits));
  const uint32_t sign = bits >> 16 & 0x8000;
  if (!(size < 65520))
    return isnan(size) ? 0x7fff : sign | 0x7c00;
  if (size < 0x1p-14F)
    return sign | (uint32_t)rintf(size * 0x1p24F);
  return sign | (bits_of(size * 0x1p-112F) + 0xfff + (bits >> 13 & 1)) >> 13;
}

static float from_f16(uint64_t bits) {
  const uint32_t size = bits & 0x7fff;
  const float value = size >= 0x7c00 ? (size == 0x7c00 ? INFINITY : NAN)
                      : size < 0x400 ? size * 0x1p-24F
                                     : real(size << 13) * 0x1p112F;
  return bits & 0x8000 ? -value : value;
}

static void *global(uint64_t address) {
  return (void *)address;
}

static void *shared(uint64_t address, int alignment) {
  if (address & (alignment - 1))
    emulator_abort("the shared address %#x is not aligned to %d bytes", (unsigned)address, alignment);
  return emulator_dynamic_shared() + (int32_t)address;
}

#define GIVES(name, result)                                                                                  \
  static void name(uint64_t *v) {                                                                            \
    v[0] = result;                                                                                           \
  }
#define PASSING_NAN(choose)                                                                                  \
  isunordered(real(v[1]), real(v[2])) ? 0x7fffffff : bits_of(choose(real(v[1]), real(v[2])))

GIVES(narrow_to_bf16, to_bf16(v[1]) << 16 | to_bf16(v[2]))
GIVES(narrow_to_f16, to_f16(v[1]) << 16 | to_f16(v[2]))
GIVES(widen_f16, bits_of(from_f16(v[1])))
GIVES(round_to_tf32, isfinite(real(v[1])) ? (v[1] + 0x1000) & 0xffffe000 : v[1])
GIVES(bitwise_and, v[1] & v[2])
GIVES(minimum, PASSING_NAN(fminf))
GIVES(maximum, PASSING_NAN(fmaxf))
GIVES(reciprocal, bits_of(flushed(1 / flushed(real(v[1])))))
GIVES(power_of_two, bits_of(flushed(exp2f(real(v[1])))))
GIVES(hyperbolic_tangent, bits_of(tanhf(real(v[1]))))

#define PAIRWISE(half) (half(0) | half(16) << 16)
#define F16_PRODUCT(at) to_f16(bits_of(from_f16(v[1] >> (at)) * from_f16(v[2] >> (at))))
#define BF16_SUM(at)                                                                                         \
  to_bf16(bits_of(fmaf(from_bf16(v[1] >> (at)), from_bf16(v[2] >> (at)), from_bf16(v[3] >> (at)))))

GIVES(multiply_f16_pairs, PAIRWISE(F16_PRODUCT))
GIVES(multiply_add_bf16_pairs, PAIRWISE(BF16_SUM))

static void nothing(uint64_t *v) {
  (void)v;
}

static void read_clock(uint64_t *v) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  v[0] = now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static void add_and_release(uint64_t *v) {
  __atomic_fetch_add((uint32_t *)global(v[0]), (uint32_t)v[1], __ATOMIC_RELEASE);
}

static void acquire(uint64_t *v) {
  emulator_poll();
  v[0] = __atomic_load_n((uint32_t *)global(v[1]), __ATOMIC_ACQUIRE);
}

// The copy is made at once, so a missing wait goes unnoticed. Without a size for the source, it is all read.
static void copy_soon(uint64_t *v) {
  const size_t read = v[3] == UINT64_MAX ? v[2] : (uint32_t)v[3];
  if (read && v[1] & (v[2] - 1))
    emulator_abort("cp.async reads from a misaligned address");
  char *to = memset(shared(v[0], (int)v[2]), 0, v[2]);
  if (read)
    memcpy(to, global(v[1]), read);
}

static void load_matrices(uint64_t *v, int count, bool transposed) {
  const int lane = emulator_place.lane, group = lane / 4, pair = lane % 4 * 2;
  EmulatorOffer row = {0};
  if (lane < 8 * count)
    memcpy(row.words, shared(v[count], 16), 16);
  const EmulatorOffer *rows = emulator_sync_warp(~0U, row);
  for (int matrix = 0; matrix < count; matrix++, rows += 8) {
    v[matrix] = 0;
    for (int half = 0; half < 2; half++) {
      const int down = transposed ? pair + half : group, across = transposed ? group : pair + half;
      v[matrix] |= (rows[down].words[across / 4] >> across % 4 * 16 & 0xffff) << half * 16;
    }
  }
}

#define LOADS(name, count, transposed)                                                                       \
  static void name(uint64_t *v) {                                                                            \
    load_matrices(v, count, transposed);                                                                     \
  }
LOADS(load_2, 2, false)
LOADS(load_4, 4, false)
LOADS(load_2_transposed, 2, true)
LOADS(load_4_transposed, 4, true)

// The operands are 4 results, 4 words of a[16, 8 words], 2 of b[8 words, 8] and 4 sums to start from.
// `widen` gives the two numbers in a word.
__attribute__((always_inline)) static inline void multiply(uint64_t *v,
                                                           float (*widen)(uint64_t word, int half)) {
  typedef float Four __attribute__((vector_size(16), aligned(8), may_alias));
  enum { UPPER_ROW, LOWER_ROW, COLUMN };
#define FOUR(first, second)                                                                                  \
  { widen(v[first], 0), widen(v[first], 1), widen(v[second], 0), widen(v[second], 1) }
  const Four own[] = {[UPPER_ROW] = FOUR(4, 6), [LOWER_ROW] = FOUR(5, 7), [COLUMN] = FOUR(8, 9)};
  EmulatorOffer offer;
  memcpy(&offer, own, sizeof own);
  const int group = emulator_place.lane / 4, pair = emulator_place.lane % 4 * 2;
  const Four(*lanes)[3] = (const void *)emulator_sync_warp(~0U, offer);
  for (int result = 0; result < 4; result++) {
    Four sums = {0};
    for (int quarter = 0; quarter < 4; quarter++)
      sums += lanes[group * 4 + quarter][result / 2] * lanes[(pair + result % 2) * 4 + quarter][COLUMN];
    v[result] = bits_of(real(v[10 + result]) + ((sums[0] + sums[1]) + (sums[2] + sums[3])));
  }
}

#define MULTIPLIES(type, number)                                                                             \
  static float number_of_##type(uint64_t word, int half) {                                                   \
    return number;                                                                                           \
  }                                                                                                          \
  static void multiply_##type(uint64_t *v) {                                                                 \
    multiply(v, number_of_##type);                                                                           \
  }
MULTIPLIES(bf16, from_bf16(word >> 16 * half))
MULTIPLIES(f16, from_f16(word >> 16 * half))
MULTIPLIES(tf32, half ? 0 : real(word & 0xffffe000))

static void sync_some(uint64_t *v) {
  emulator_sync_some((int)v[0], (int)v[1]);
}

static const struct {
  const char *start;
  void (*perform)(uint64_t *values);
} instructions[] = {
    {"and.b32 ", bitwise_and},
    {"bar.sync ", sync_some},
    {"cp.async.ca.", copy_soon},
    {"cp.async.cg.", copy_soon},
    {"cp.async.commit_group", nothing},
    {"cp.async.wait_", nothing},
    {"cvt.f32.f16 ", widen_f16},
    {"cvt.rn.bf16x2.f32 ", narrow_to_bf16},
    {"cvt.rn.f16x2.f32 ", narrow_to_f16},
    {"cvt.rna.tf32.f32 ", round_to_tf32},
    {"ex2.approx.ftz.f32 ", power_of_two},
    {"fma.rn.bf16x2 ", multiply_add_bf16_pairs},
    {"ld.acquire.gpu.global.u32 ", acquire},
    {"ldmatrix.sync.aligned.m8n8.x2.shared.b16 ", load_2},
    {"ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 ", load_2_transposed},
    {"ldmatrix.sync.aligned.m8n8.x4.shared.b16 ", load_4},
    {"ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 ", load_4_transposed},
    {"max.NaN.f32 ", maximum},
    {"min.NaN.f32 ", minimum},
    {"mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 ", multiply_bf16},
    {"mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 ", multiply_f16},
    {"mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 ", multiply_tf32},
    {"mov.u64 %0, %%globaltimer", read_clock},
    {"mul.rn.f16x2 ", multiply_f16_pairs},
    {"prefetch.", nothing},
    {"rcp.approx.ftz.f32 ", reciprocal},
    {"red.release.gpu.global.add.u32 ", add_and_release},
    {"tanh.approx.f32 ", hyperbolic_tangent},
};

// An operand is %n or a number, and in an address, a number may be added.
static void read_operands(EmulatorInstruction *instruction, char *text) {
  while (*(text += strcspn(text, "%0123456789"))) {
    const int at = instruction->count++;
    instruction->operands[at].source = -1;
    if (*text == '%' && isdigit(*++text))
      instruction->operands[at].source = (int)strtol(text, &text, 10);
    instruction->operands[at].constant = strtoll(text + strspn(text, " +"), &text, 0);
  }
}

EmulatorInstruction emulator_decode(const char *text) {
  EmulatorInstruction instruction = {.perform = *text ? NULL : nothing};
  for (size_t at = 0; at < sizeof instructions / sizeof *instructions; at++)
    if (strncmp(text, instructions[at].start, strlen(instructions[at].start)) == 0)
      instruction.perform = instructions[at].perform;
  if (!instruction.perform || strchr(text, ';') != strrchr(text, ';'))
    emulator_abort("it lacks the instruction '%s'", text);
  read_operands(&instruction, (char *)text + strcspn(text, " "));
  return instruction;
}

// An operand that the instruction has changed goes back to its register.
void emulator_execute(const EmulatorInstruction *instruction, uint64_t *registers) {
  uint64_t before[EMULATOR_OPERANDS], values[EMULATOR_OPERANDS];
  for (int at = 0; at < instruction->count; at++) {
    const int source = instruction->operands[at].source;
    values[at] = before[at] = (source < 0 ? 0 : registers[source]) + instruction->operands[at].constant;
  }
  values[instruction->count] = UINT64_MAX;
  instruction->perform(values);
  for (int at = 0; at < instruction->count; at++)
    if (values[at] != before[at])
      registers[instruction->operands[at].source] = values[at];
}
