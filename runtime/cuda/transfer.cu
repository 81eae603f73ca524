// core/transfer.h on a GPU. Trays travel on a stream of their own, beside the programs.
#include <stdlib.h>

#include "../core/transfer.h"
#include "context.h"

struct netc_tray_traffic {
  cudaStream_t stream;
  cudaEvent_t arrived[2];
  cudaEvent_t vacated; // the programs are done with the tray that is sent next
};

namespace {

constexpr int GATHER_THREADS = 256, WARP = 32;

// A team of threads, a power of two, copies each row.
template <typename Word>
__global__ void gather_rows(Word *__restrict__ to, const Word *__restrict__ from, int64_t row_words, int team,
                            netc_order order, int64_t position, int64_t count) {
  const int64_t at = ((int64_t)blockIdx.x * GATHER_THREADS + threadIdx.x) / team;
  if (at >= count)
    return;
  from += netc_row_at(&order, position + at) * row_words;
  to += at * row_words;
#pragma unroll 4
  for (int64_t word = threadIdx.x % team; word < row_words; word += team)
    to[word] = from[word];
}

template <typename Word>
cudaError_t start_gathering(cudaStream_t stream, void *to, const void *from, size_t row_bytes,
                            netc_order order, int64_t position, int64_t count) {
  int64_t row_words = (int64_t)(row_bytes / sizeof(Word));
  int team = 1;
  while (team < GATHER_THREADS && team * (team < WARP ? 1 : 16) < row_words)
    team *= 2;
  void *arguments[] = {&to, &from, &row_words, &team, &order, &position, &count};
  const dim3 blocks((unsigned)((count * team + GATHER_THREADS - 1) / GATHER_THREADS));
  return cudaLaunchKernel(gather_rows<Word>, blocks, dim3(GATHER_THREADS), arguments, 0, stream);
}

// The executable has one model, so its card may stay the current one.
bool use_card(netc_run *run) {
  return netc_cuda_check(run, cudaSetDevice(run->device->ordinal), "use the GPU");
}

bool make_event(netc_run *run, cudaEvent_t *event) {
  return netc_cuda_check(run, cudaEventCreateWithFlags(event, cudaEventDisableTiming), "make an event");
}

bool make_trays(netc_run *run, netc_trays *trays) {
  netc_tray_traffic *traffic = trays->traffic;
  return netc_cuda_check(run, cudaStreamCreateWithFlags(&traffic->stream, cudaStreamNonBlocking),
                         "make a stream") &&
         make_event(run, &traffic->arrived[0]) && make_event(run, &traffic->arrived[1]) &&
         make_event(run, &traffic->vacated) &&
         netc_cuda_check(run, cudaMallocHost((void **)&trays->host[0], 2 * trays->bytes),
                         "pin memory for data") &&
         netc_cuda_check(run, cudaMalloc((void **)&trays->device[0], 2 * trays->bytes),
                         "allocate memory on the GPU for data");
}

} // namespace

size_t netc_room_for_data(netc_run *run) {
  size_t available = 0, total = 0;
  cudaSetDevice(run->device->ordinal);
  return cudaMemGetInfo(&available, &total) == cudaSuccess ? available / 2 : 0;
}

int netc_gather_rows(netc_run *run, void *to, const void *from, size_t row_bytes, const netc_order *order,
                     int64_t position, int64_t count) {
  const auto start = row_bytes % sizeof(uint4) == 0      ? start_gathering<uint4>
                     : row_bytes % sizeof(uint32_t) == 0 ? start_gathering<uint32_t>
                                                         : start_gathering<uint8_t>;
  if (use_card(run))
    netc_cuda_check(run, start(run->device->stream, to, from, row_bytes, *order, position, count),
                    "gather rows");
  return netc_cuda_report(run);
}

int netc_open_trays(netc_run *run, netc_trays *trays, size_t bytes) {
  *trays = netc_trays{};
  trays->bytes = bytes;
  trays->traffic = (netc_tray_traffic *)netc_cuda_resize(run, NULL, sizeof *trays->traffic);
  if (trays->traffic && use_card(run) && make_trays(run, trays)) {
    trays->host[1] = trays->host[0] + bytes;
    trays->device[1] = trays->device[0] + bytes;
  }
  return netc_cuda_report(run);
}

void netc_close_trays(netc_run *run, netc_trays *trays) {
  netc_tray_traffic *traffic = trays->traffic;
  if (traffic) {
    cudaStreamSynchronize(run->device->stream);
    cudaFree(trays->device[0]);
    cudaFreeHost(trays->host[0]);
    const cudaEvent_t events[] = {traffic->arrived[0], traffic->arrived[1], traffic->vacated};
    for (cudaEvent_t event : events)
      if (event)
        cudaEventDestroy(event);
    if (traffic->stream)
      cudaStreamDestroy(traffic->stream);
  }
  free(traffic);
  *trays = netc_trays{};
}

int netc_send_tray(netc_run *run, netc_trays *trays, int which) {
  const netc_tray_traffic *traffic = trays->traffic;
  const cudaStream_t programs = run->device->stream;
  const auto check = [run](cudaError_t error) { netc_cuda_check(run, error, "send data to the GPU"); };
  use_card(run);
  check(cudaStreamWaitEvent(traffic->stream, traffic->vacated, 0));
  check(cudaMemcpyAsync(trays->device[which], trays->host[which], trays->bytes, cudaMemcpyHostToDevice,
                        traffic->stream));
  check(cudaEventRecord(traffic->arrived[which], traffic->stream));
  check(cudaEventRecord(traffic->vacated, programs));
  check(cudaStreamWaitEvent(programs, traffic->arrived[which], 0));
  check(cudaEventSynchronize(traffic->arrived[!which]));
  return netc_cuda_report(run);
}
