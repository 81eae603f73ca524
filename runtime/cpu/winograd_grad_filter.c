// The filters' gradient by Winograd's method: at each point, dw = dy^T x, summed over the patches. A task
// keeps the sums of some filters and channels in the cache, and transforms them to taps at its end.
#include "winograd.h"

#include "parallel.h"
#include "tile.h"

enum {
  BLOCK = 256 / sizeof(netc_real), // a task's filters, and its channels
  DEPTH = 40                       // the patches that it transforms at a time
};

typedef struct {
  const netc_convolution *conv;
  const netc_real *x, *dy;
  netc_real *dw; // one for each part
  bool *is_finite;
  int64_t parts, filter_shares, channel_shares;
} Gradient;

// Returns whether they are all finite.
static bool transform_sums(netc_real *dw, const netc_convolution *conv, const netc_real *points,
                           int64_t point_stride, netc_range filters, netc_range channels) {
  netc_square source = netc_square_of_points(point_stride);
  netc_square taps = netc_whole_square(TAPS * conv->channels, conv->channels, TAPS);
  netc_vector probe = {0};
  for (int64_t filter = filters.first; filter < netc_end(filters); filter++)
    for (int64_t at = 0; at < channels.count; at += NETC_LANES, points += NETC_LANES) {
      taps.lanes = channels.count - at;
      probe +=
          netc_transform_square(netc_taps_of_points, dw + filter * TAPS * taps.down + channels.first + at,
                                taps, TAPS, points, source, SIDE);
    }
  return netc_is_all_finite(probe);
}

static void sum_share(const void *context, int64_t task, netc_real *scratch) {
  const Gradient *gradient = context;
  const netc_convolution *conv = gradient->conv;
  int64_t sets = netc_filter_sets(conv), shares = gradient->filter_shares * gradient->channel_shares;
  int64_t result = task / shares, set_patches = netc_winograd_patches(conv);
  netc_range channels =
      netc_share(conv->channels, NETC_LANES, task % gradient->channel_shares, gradient->channel_shares);
  netc_range filters = netc_share(conv->filters, NETC_LANES, task % shares / gradient->channel_shares,
                                  gradient->filter_shares);
  netc_range part = netc_share(set_patches, 1, result / sets, gradient->parts);

  int64_t x_width = netc_round_up(channels.count, NETC_LANES),
          dy_width = netc_round_up(filters.count, NETC_LANES);
  int64_t depth = netc_even_size(part.count, DEPTH), sums_stride = netc_point_stride(filters.count * x_width);
  int64_t x_stride = netc_point_stride(depth * x_width), dy_stride = netc_point_stride(depth * dy_width);
  netc_real *sums = scratch, *x = sums + POINTS * sums_stride, *dy = x + POINTS * x_stride;
  for (int64_t done = 0; done < part.count; done += depth) {
    netc_range patches = {result % sets * set_patches + part.first + done,
                          netc_lesser(depth, part.count - done)};
    netc_transform_x((netc_patch_points){x, x_stride, patches, channels, true}, conv, gradient->x);
    netc_transform_dy((netc_patch_points){dy, dy_stride, patches, filters, false}, conv, gradient->dy);
    netc_lookahead next_x = netc_look_past(conv, patches, gradient->x, conv->in, conv->channels);
    netc_lookahead next_dy = netc_look_past(conv, patches, gradient->dy, conv->out, conv->filters);
    for (int point = 0; point < POINTS; point++) {
      if (shares == 1) {
        netc_look_ahead(&next_x);
        netc_look_ahead(&next_dy);
      }
      netc_multiply_block(&(netc_block){.a = {dy + point * dy_stride, 1, dy_width},
                                        .b = x + point * x_stride,
                                        .c = sums + point * sums_stride,
                                        .c_row = x_width,
                                        .rows = filters.count,
                                        .columns = x_width,
                                        .depth = patches.count,
                                        .adds = done > 0});
    }
  }
  if (!transform_sums(gradient->dw + result * netc_filter_size(conv), conv, sums, sums_stride, filters,
                      channels))
    __atomic_store_n(gradient->is_finite, false, __ATOMIC_RELAXED);
}

static int64_t count_tasks(const Gradient *gradient) {
  return gradient->parts * netc_filter_sets(gradient->conv) * gradient->filter_shares *
         gradient->channel_shares;
}

// Returns false where a task is down to one vector each way.
static bool cut_finer(Gradient *gradient) {
  int64_t filters = netc_pieces(gradient->conv->filters, NETC_LANES * gradient->filter_shares);
  int64_t channels = netc_pieces(gradient->conv->channels, NETC_LANES * gradient->channel_shares);
  if (filters == 1 && channels == 1)
    return false;
  ++*(filters >= channels ? &gradient->filter_shares : &gradient->channel_shares);
  return true;
}

bool netc_grad_filter_by_winograd(const netc_run *run, const netc_convolution *conv, const netc_real *x,
                                  const netc_real *dy, netc_real *partials) {
  int64_t sets = netc_filter_sets(conv), parts = netc_grad_filter_parts(conv);
  bool is_finite = true;
  Gradient gradient = {conv,
                       x,
                       dy,
                       partials,
                       &is_finite,
                       parts,
                       netc_pieces(conv->filters, BLOCK),
                       netc_pieces(conv->channels, BLOCK)};
  int threads = netc_threads_for(run, 16 * sets * netc_winograd_patches(conv) * netc_filter_size(conv));
  while (count_tasks(&gradient) < threads && cut_finer(&gradient))
    continue;
  netc_parallel(run, threads, count_tasks(&gradient), sum_share, &gradient);
  return is_finite;
}
