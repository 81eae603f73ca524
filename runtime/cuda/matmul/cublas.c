// Products on cuBLASLt. Its matrices are column-major, so it is asked for the transpose: c' = b' a'.
#include <cublasLt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "families.h"

#if defined(NETC_F64)
#define DATA_TYPE CUDA_R_64F
#elif defined(NETC_BF16)
#define DATA_TYPE CUDA_R_16BF
#elif defined(NETC_F16)
#define DATA_TYPE CUDA_R_16F
#else
#define DATA_TYPE CUDA_R_32F
#endif

#if defined(NETC_F64)
#define COMPUTE_TYPE CUBLAS_COMPUTE_64F
#elif defined(NETC_TF32)
#define COMPUTE_TYPE CUBLAS_COMPUTE_32F_FAST_TF32
#else
#define COMPUTE_TYPE CUBLAS_COMPUTE_32F
#endif

enum { CANDIDATES = 8 };

_Static_assert(sizeof(cublasLtMatmulAlgo_t) <= sizeof(netc_recipe), "a recipe is an algorithm's bytes");

typedef struct {
  cublasLtMatmulDescOpaque_t operation;
  cublasLtMatrixLayoutOpaque_t left, right, result;
  cublasLtMatmulAlgo_t algorithm;
} Engine;

static bool check(netc_run *run, cublasStatus_t status, const char *action) {
  return status == CUBLAS_STATUS_SUCCESS ||
         netc_cuda_fail(run, status == CUBLAS_STATUS_ALLOC_FAILED ? NETC_ERROR_MEMORY : NETC_ERROR_DEVICE,
                        "cuBLASLt cannot %s: %s", action, cublasLtGetStatusString(status));
}

static void destroy_handle(void *handle) {
  cublasLtDestroy(handle);
}

// It has no stream or workspace of its own, so one serves every lane.
static cublasLtHandle_t get_handle(netc_run *run) {
  netc_handle *kept = &run->device->handles[NETC_LIBRARY_CUBLAS][0];
  cublasLtHandle_t handle;
  if (!kept->handle && check(run, cublasLtCreate(&handle), "start"))
    *kept = (netc_handle){handle, destroy_handle};
  return kept->handle;
}

// Describes the transpose of a matrix [rows, columns], and how to get it from what is stored.
static bool describe_matrix(cublasLtMatrixLayout_t layout, cublasOperation_t *operation, int64_t batches,
                            int64_t rows, int64_t columns, netc_strides strides) {
  bool is_row_major = columns == 1 || (strides.column == 1 && (rows == 1 || strides.row >= columns));
  int64_t inner = is_row_major ? columns : rows, outer = is_row_major ? rows : columns;
  int64_t leading = outer == 1 ? inner : is_row_major ? strides.row : strides.column;
  int32_t count = (int32_t)batches;
  *operation = is_row_major ? CUBLAS_OP_N : CUBLAS_OP_T;
  return batches <= INT32_MAX &&
         !cublasLtMatrixLayoutInit(layout, DATA_TYPE, (uint64_t)inner, (uint64_t)outer, leading) &&
         (batches == 1 ||
          (!cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &count,
                                             sizeof count) &&
           !cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                             &strides.batch, sizeof strides.batch)));
}

static bool describe(Engine *engine, const netc_product *p) {
  cublasOperation_t left, right, result;
  return describe_matrix(&engine->left, &left, p->batches, p->k, p->n, p->b) &&
         describe_matrix(&engine->right, &right, p->batches, p->m, p->k, p->a) &&
         describe_matrix(&engine->result, &result, p->batches, p->m, p->n,
                         (netc_strides){p->m * p->n, p->n, 1}) &&
         !cublasLtMatmulDescInit(&engine->operation, COMPUTE_TYPE,
                                 sizeof(netc_real) == 8 ? CUDA_R_64F : CUDA_R_32F) &&
         !cublasLtMatmulDescSetAttribute(&engine->operation, CUBLASLT_MATMUL_DESC_TRANSA, &left,
                                         sizeof left) &&
         !cublasLtMatmulDescSetAttribute(&engine->operation, CUBLASLT_MATMUL_DESC_TRANSB, &right,
                                         sizeof right);
}

// The parts of a split sum must meet at full precision, which in place they do only without 16-bit tensors.
static bool prefer(cublasLtMatmulPreference_t preference, const netc_call *call) {
  uint64_t workspace = call->workspace_bytes;
  uint32_t alignment = (uint32_t)netc_call_alignment(call);
  uint32_t schemes =
      sizeof(netc_narrow) == 2 ? CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE : CUBLASLT_REDUCTION_SCHEME_MASK;
  const struct {
    cublasLtMatmulPreferenceAttributes_t name;
    const void *value;
    size_t bytes;
  } wishes[] = {{CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &workspace, sizeof workspace},
                {CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, &schemes, sizeof schemes},
                {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, &alignment, sizeof alignment},
                {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, &alignment, sizeof alignment},
                {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, &alignment, sizeof alignment},
                {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, &alignment, sizeof alignment}};
  bool is_set = !cublasLtMatmulPreferenceInit(preference);
  for (size_t i = 0; i < sizeof wishes / sizeof *wishes; i++)
    is_set = is_set && !cublasLtMatmulPreferenceSetAttribute(preference, wishes[i].name, wishes[i].value,
                                                             wishes[i].bytes);
  return is_set;
}

static int propose(netc_run *run, const netc_call *call, netc_recipe *recipes) {
  cublasLtHandle_t handle = get_handle(run);
  Engine engine;
  cublasLtMatmulPreferenceOpaque_t preference;
  cublasLtMatmulHeuristicResult_t found[CANDIDATES];
  int count = 0;
  if (!handle || !describe(&engine, call->problem) || !prefer(&preference, call) ||
      cublasLtMatmulAlgoGetHeuristic(handle, &engine.operation, &engine.left, &engine.right, &engine.result,
                                     &engine.result, &preference, CANDIDATES, found, &count))
    return 0;
  for (int i = 0; i < count; i++)
    memcpy(&recipes[i], &found[i].algo, sizeof found[i].algo);
  return count;
}

static bool build(netc_run *run, const netc_call *call, const netc_recipe *recipe, void **built) {
  cublasLtHandle_t handle = get_handle(run);
  Engine *engine = *built = handle ? netc_cuda_resize(run, NULL, sizeof *engine) : NULL;
  if (!engine || !describe(engine, call->problem))
    return false;
  memcpy(&engine->algorithm, recipe, sizeof engine->algorithm);
  cublasLtMatmulHeuristicResult_t verdict;
  return !cublasLtMatmulAlgoCheck(handle, &engine->operation, &engine->left, &engine->right, &engine->result,
                                  &engine->result, &engine->algorithm, &verdict) &&
         verdict.workspaceSize <= call->workspace_bytes;
}

static void launch(netc_run *run, const netc_call *call, const netc_recipe *recipe, void *built) {
  (void)recipe;
  Engine *engine = built;
  const netc_real one = 1, zero = 0;
  void *a = call->tensors[0], *b = call->tensors[1], *c = call->tensors[2];
  check(run,
        cublasLtMatmul(get_handle(run), &engine->operation, &one, b, &engine->left, a, &engine->right, &zero,
                       c, &engine->result, c, &engine->result, &engine->algorithm, call->workspace,
                       call->workspace_bytes, netc_cuda_stream(run)),
        "multiply");
}

const netc_family netc_cublas_products = {.name = "cublasLt",
                                          .is_library = true,
                                          .version = cublasLtGetVersion,
                                          .propose = propose,
                                          .build = build,
                                          .launch = launch,
                                          .destroy = free};
