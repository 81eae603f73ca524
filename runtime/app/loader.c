#include "loader.h"

#include <sched.h>

enum { SLICE_BYTES = 256 << 10, STACK_BYTES = 1 << 20 };

// Rows that follow one another in the file are read together.
static bool load_slice(const netc_loading *loading, int64_t first, int64_t end, netc_problem *problem) {
  const netc_order *order = &loading->order;
  for (int64_t at = first, length; at < end; at += length) {
    const int64_t row = netc_row_at(order, loading->position + at);
    length = order->shuffled        ? 1
             : order->processes > 1 ? order->turn_rows - row % order->turn_rows
                                    : order->epoch_rows - row;
    length = length < end - at ? length : end - at;
    for (int slot = 0; slot < netc_description.input_count; slot++) {
      const netc_source *source = netc_batched_source(loading->dataset, slot);
      if (source &&
          !netc_read_rows(source, row, length,
                          loading->memory + loading->offsets[slot] + (size_t)at * source->row_bytes, problem))
        return false;
    }
  }
  return true;
}

static void *load_slices(void *context) {
  netc_loading *loading = context;
  netc_problem problem;
  for (int64_t first; (first = loading->next_slice++ * loading->slice_rows) < loading->count;) {
    const int64_t end =
        first + loading->slice_rows < loading->count ? first + loading->slice_rows : loading->count;
    if (loading->has_failed)
      break;
    if (!load_slice(loading, first, end, &problem) && !atomic_exchange(&loading->has_failed, true))
      loading->problem = problem;
  }
  return NULL;
}

static int64_t choose_slice_rows(const netc_dataset *dataset) {
  return netc_find_images(dataset) ? 1 : 1 + (int64_t)(SLICE_BYTES / netc_bytes_of_row(dataset));
}

// Decoding images is work for every core; copying is not.
static int64_t choose_thread_count(const netc_loading *loading) {
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  const int64_t useful = netc_find_images(loading->dataset) ? cores : (cores + 1) / 2;
  const int64_t slices = loading->count / loading->slice_rows;
  return useful < slices ? useful : slices;
}

void netc_begin_loading(netc_loading *loading) {
  loading->slice_rows = choose_slice_rows(loading->dataset);
  loading->next_slice = 0;
  loading->has_failed = false;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_BYTES);
  const int64_t wanted = choose_thread_count(loading);
  while (loading->thread_count < wanted && loading->thread_count < NETC_MOST_LOADERS &&
         pthread_create(&loading->threads[loading->thread_count], &attributes, load_slices, loading) == 0)
    loading->thread_count++;
  pthread_attr_destroy(&attributes);
}

static void join_threads(netc_loading *loading) {
  while (loading->thread_count)
    pthread_join(loading->threads[--loading->thread_count], NULL);
}

bool netc_finish_loading(netc_loading *loading, netc_problem *problem) {
  load_slices(loading);
  join_threads(loading);
  return !loading->has_failed || NETC_REFUSE(problem, "%s", loading->problem.text);
}

void netc_cancel_loading(netc_loading *loading) {
  loading->has_failed = true;
  join_threads(loading);
}
