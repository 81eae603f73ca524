#include "feed.h"

#include <inttypes.h>
#include <stdlib.h>

#include "console.h"

// A loaded chunk is small, so that the first comes soon; a gathered one is large, so that few kernels run.
enum { LOADED_BYTES = 4 << 20, GATHERED_BYTES = 16 << 20, MOST_LOADED_IMAGES = 512 };

bool netc_succeeded(const netc_model *model, int status, netc_problem *problem) {
  return status == NETC_OK || NETC_REFUSE(problem, "%s", netc_error(model));
}

static int64_t lesser(int64_t a, int64_t b) {
  return a < b ? a : b;
}

// Makes a chunk the fewest batches that have this many rows.
static void lay_out_chunk(netc_feed *feed, int64_t rows) {
  const int64_t batch = netc_batch_rows();
  feed->chunk_rows = (rows + batch - 1) / batch * batch;
  feed->chunk_bytes = 0;
  for (int slot = 0; slot < netc_description.input_count; slot++) {
    const netc_source *source = netc_batched_source(feed->dataset, slot);
    const size_t bytes = source ? (size_t)feed->chunk_rows * source->row_bytes : 0;
    feed->offsets[slot] = feed->chunk_bytes;
    feed->chunk_bytes += (bytes + NETC_ALIGNMENT - 1) / NETC_ALIGNMENT * NETC_ALIGNMENT;
  }
}

static bool allocate(const netc_feed *feed, size_t bytes, void **memory, netc_problem *problem) {
  return netc_succeeded(feed->model, netc_device_allocate(netc_run_of(feed->model), bytes, memory), problem);
}

static bool copy(const netc_feed *feed, void *to, const void *from, size_t bytes, netc_problem *problem) {
  return netc_succeeded(feed->model, netc_device_copy(netc_run_of(feed->model), to, from, bytes), problem);
}

static bool keep_whole_input(netc_feed *feed, int slot, netc_problem *problem) {
  const netc_source *source = &feed->dataset->sources[slot];
  void *elements = malloc(source->row_bytes);
  const bool kept = (elements || NETC_REFUSE(problem, "out of memory reading %s", source->path)) &&
                    netc_read_rows(source, 0, 1, elements, problem) &&
                    allocate(feed, source->row_bytes, &feed->kept[slot], problem) &&
                    copy(feed, feed->kept[slot], elements, source->row_bytes, problem);
  feed->inputs[slot] = feed->kept[slot];
  free(elements);
  return kept;
}

static int64_t rows_of_next_chunk(const netc_feed *feed) {
  return lesser(feed->chunk_rows, feed->end - feed->position);
}

static void load_ahead(netc_feed *feed) {
  netc_loading *loading = &feed->loading;
  loading->dataset = feed->dataset;
  loading->order = feed->order;
  loading->position = feed->position;
  loading->count = rows_of_next_chunk(feed);
  loading->memory = feed->trays.host[feed->next_tray];
  loading->offsets = feed->offsets;
  netc_begin_loading(loading);
}

void netc_start_feed(netc_feed *feed, netc_order order, int64_t position, int64_t end) {
  feed->order = order;
  feed->position = position;
  feed->end = end;
  feed->taken = feed->filled = 0;
  if (feed->trays.bytes)
    load_ahead(feed);
}

static bool receive_chunk(netc_feed *feed, netc_problem *problem) {
  const int tray = feed->next_tray;
  feed->next_tray = !tray;
  feed->chunk = feed->trays.device[tray];
  return netc_finish_loading(&feed->loading, problem) &&
         netc_succeeded(feed->model, netc_send_tray(netc_run_of(feed->model), &feed->trays, tray), problem);
}

static bool gather_chunk(netc_feed *feed, netc_problem *problem) {
  int status = NETC_OK;
  feed->chunk = feed->gathered;
  for (int slot = 0; status == NETC_OK && slot < netc_description.input_count; slot++)
    if (netc_batched_source(feed->dataset, slot))
      status = netc_gather_rows(netc_run_of(feed->model), (char *)feed->gathered + feed->offsets[slot],
                                feed->kept[slot], feed->dataset->sources[slot].row_bytes, &feed->order,
                                feed->position, feed->filled);
  return netc_succeeded(feed->model, status, problem);
}

static bool next_chunk(netc_feed *feed, netc_problem *problem) {
  feed->taken = 0;
  feed->filled = rows_of_next_chunk(feed);
  if (!(feed->trays.bytes ? receive_chunk : gather_chunk)(feed, problem))
    return false;
  feed->position += feed->filled;
  if (feed->trays.bytes)
    load_ahead(feed);
  return true;
}

int64_t netc_take_rows(netc_feed *feed, int64_t most, netc_problem *problem) {
  if (feed->taken == feed->filled && !next_chunk(feed, problem))
    return 0;
  for (int slot = 0; slot < netc_description.input_count; slot++)
    if (netc_batched_source(feed->dataset, slot))
      feed->inputs[slot] =
          feed->chunk + feed->offsets[slot] + (size_t)feed->taken * feed->dataset->sources[slot].row_bytes;
  const int64_t rows = lesser(most, feed->filled - feed->taken);
  feed->taken += rows;
  return rows;
}

static bool keep_next_rows(netc_feed *feed, int64_t *done, netc_problem *problem) {
  const int64_t rows = netc_take_rows(feed, INT64_MAX, problem);
  for (int slot = 0; rows && slot < netc_description.input_count; slot++) {
    const netc_source *source = netc_batched_source(feed->dataset, slot);
    if (source && !copy(feed, (char *)feed->kept[slot] + (size_t)*done * source->row_bytes,
                        feed->inputs[slot], (size_t)rows * source->row_bytes, problem))
      return false;
  }
  *done += rows;
  return rows > 0;
}

// Streams the data set once, and keeps it.
static bool make_resident(netc_feed *feed, netc_problem *problem) {
  const int64_t rows = feed->dataset->rows;
  for (int slot = 0; slot < netc_description.input_count; slot++) {
    const netc_source *source = netc_batched_source(feed->dataset, slot);
    if (source && !allocate(feed, (size_t)rows * source->row_bytes, &feed->kept[slot], problem))
      return false;
  }
  netc_start_feed(feed, (netc_order){.rows = rows, .epoch_rows = rows}, 0, rows);
  for (int64_t done = 0; done < rows;) {
    netc_show_status("loading row %" PRId64 " of %" PRId64, done, rows);
    if (!keep_next_rows(feed, &done, problem))
      return false;
  }
  netc_clear_status();
  netc_close_trays(netc_run_of(feed->model), &feed->trays);
  return true;
}

// The CPU gains nothing from a copy of what is in memory or mapped already.
static bool is_worth_keeping(const netc_feed *feed, int64_t total_rows) {
  const netc_dataset *dataset = feed->dataset;
  return total_rows > dataset->rows &&
         (netc_find_images(dataset) || strcmp(netc_description.target, "cpu") != 0) &&
         (size_t)dataset->rows * netc_bytes_of_row(dataset) <= netc_room_for_data(netc_run_of(feed->model));
}

static bool open_rows(netc_feed *feed, int64_t row_bytes, int64_t total_rows, netc_problem *problem) {
  const int64_t most_rows = netc_find_images(feed->dataset) ? MOST_LOADED_IMAGES : INT64_MAX;
  lay_out_chunk(feed, lesser(lesser(1 + LOADED_BYTES / row_bytes, most_rows), total_rows));
  if (!netc_succeeded(feed->model, netc_open_trays(netc_run_of(feed->model), &feed->trays, feed->chunk_bytes),
                      problem))
    return false;
  if (!is_worth_keeping(feed, total_rows))
    return true;
  if (!make_resident(feed, problem))
    return false;
  lay_out_chunk(feed, lesser(1 + GATHERED_BYTES / row_bytes, total_rows));
  return allocate(feed, feed->chunk_bytes, &feed->gathered, problem);
}

bool netc_open_feed(netc_feed *feed, netc_model *model, const netc_dataset *dataset, int64_t total_rows,
                    netc_problem *problem) {
  const size_t room = (size_t)netc_description.input_count + 1;
  *feed = (netc_feed){.model = model,
                      .dataset = dataset,
                      .chunk_rows = netc_batch_rows(),
                      .offsets = calloc(room, sizeof *feed->offsets),
                      .kept = calloc(room, sizeof *feed->kept),
                      .inputs = calloc(room, sizeof *feed->inputs)};
  if (!feed->offsets || !feed->kept || !feed->inputs)
    return NETC_REFUSE(problem, "out of memory");
  for (int slot = 0; slot < netc_description.input_count; slot++)
    if (dataset->sources[slot].input && !netc_batched_source(dataset, slot) &&
        !keep_whole_input(feed, slot, problem))
      return false;
  const int64_t row_bytes = (int64_t)netc_bytes_of_row(dataset);
  return !row_bytes || open_rows(feed, row_bytes, total_rows, problem);
}

void netc_close_feed(netc_feed *feed) {
  if (!feed->model)
    return;
  netc_run *run = netc_run_of(feed->model);
  netc_cancel_loading(&feed->loading);
  netc_close_trays(run, &feed->trays);
  netc_device_free(run, feed->gathered);
  for (int slot = 0; feed->kept && slot < netc_description.input_count; slot++)
    netc_device_free(run, feed->kept[slot]);
  free(feed->offsets);
  free(feed->kept);
  free(feed->inputs);
  feed->model = NULL;
}
