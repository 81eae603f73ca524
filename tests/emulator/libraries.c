// cuDNN and cuBLASLt, as far as starting and then declining every problem. Neither header is included, since
// most of these functions ignore their arguments.
#include <stddef.h>

enum { SUCCESS, REFUSAL };

#define DEFINE(type, name, result)                                                                           \
  type name(void);                                                                                           \
  type name(void) {                                                                                          \
    return result;                                                                                           \
  }
#define SUCCEEDS(name) DEFINE(int, name, SUCCESS)
#define REFUSES(name) DEFINE(int, name, REFUSAL)
#define STARTS(name)                                                                                         \
  int name(void **handle);                                                                                   \
  int name(void **handle) {                                                                                  \
    static char library;                                                                                     \
    *handle = &library;                                                                                      \
    return SUCCESS;                                                                                          \
  }

STARTS(cudnnCreate)
SUCCEEDS(cudnnDestroy)
SUCCEEDS(cudnnSetStream)
SUCCEEDS(cudnnGetLastErrorString)
DEFINE(size_t, cudnnGetVersion, 0)
DEFINE(const char *, cudnnGetErrorString, "emulated")
REFUSES(cudnnBackendCreateDescriptor)
REFUSES(cudnnBackendDestroyDescriptor)
REFUSES(cudnnBackendExecute)
REFUSES(cudnnBackendFinalize)
REFUSES(cudnnBackendGetAttribute)
REFUSES(cudnnBackendSetAttribute)

STARTS(cublasLtCreate)
SUCCEEDS(cublasLtDestroy)
DEFINE(size_t, cublasLtGetVersion, 0)
DEFINE(const char *, cublasLtGetStatusString, "emulated")
REFUSES(cublasLtMatmul)
REFUSES(cublasLtMatmulAlgoCheck)
REFUSES(cublasLtMatmulAlgoGetHeuristic)
REFUSES(cublasLtMatmulDescInit_internal)
REFUSES(cublasLtMatmulDescSetAttribute)
REFUSES(cublasLtMatmulPreferenceInit_internal)
REFUSES(cublasLtMatmulPreferenceSetAttribute)
REFUSES(cublasLtMatrixLayoutInit_internal)
REFUSES(cublasLtMatrixLayoutSetAttribute)
