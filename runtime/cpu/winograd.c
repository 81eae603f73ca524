// Convolution, and its data gradient, by Winograd's method. A task takes some patches and filters through
// both transforms and the products between them, within the cache.
#include "winograd.h"

#include "parallel.h"
#include "tile.h"

// The last transform magnifies the rounding of the sums at the points, so those are made of short ones.
enum { CHAIN = 16 };

// A task's buffers, together, stay in a level-2 cache of 1 MB.
enum {
  SUMS = 12288 / sizeof(netc_real),    // at each point
  OWN_DEPTH = 256 / sizeof(netc_real), // the channels summed at a time, where a task transforms the filters
  SHARED_DEPTH = 512 / sizeof(netc_real), // and where it does not
  SHARED_PATCHES = 24                     // enough to hide the reading of shared filters
};

typedef struct {
  const netc_windows *windows;
  int64_t patches; // of one set of filters
  int64_t depth;   // the channels that are summed at a time
  int64_t patch_shares, filter_shares;
  netc_real *shared; // all the filters' points, or NULL where each task transforms those that it needs
} Winograd;

// Some channels of the filters of one panel.
typedef struct {
  int64_t set;
  netc_range channels, filters;
} FilterBlock;

// The two kinds of square that a patch has: the 6x6 pixels that it reads of x, and its own 4x4 of dy.
NETC_INLINE void transform_patches(bool of_x, const netc_patch_points *to, const netc_convolution *conv,
                                   const netc_real *image) {
  const netc_range patches = to->patches, channels = to->channels;
  const int side = of_x ? SIDE : PATCH;
  const int64_t *sizes = of_x ? conv->in : conv->out, pitch = of_x ? conv->channels : conv->filters;
  netc_square target = netc_square_of_points(to->stride);
  int64_t grid[3], width = netc_round_up(channels.count, NETC_LANES);
  netc_patch_grid(grid, conv);
  netc_pixel patch = netc_pixel_at(grid, patches.first);
  for (int64_t row = 0; row < patches.count; row++, netc_advance_pixel(&patch, grid, 1)) {
    netc_pixel corner = of_x ? netc_window_corner(conv, netc_patch_corner(patch)) : netc_patch_corner(patch);
    netc_square source = netc_pixels_from(corner, side, sizes, pitch);
    const netc_real *from = image + netc_pixel_index(sizes, corner) * pitch + channels.first;
    for (int64_t at = 0; at < channels.count; at += NETC_LANES) {
      int64_t place =
          to->packed ? netc_packed_index(patches.count, channels.count, row, at) : row * width + at;
      source.lanes = channels.count - at;
      netc_transform_square(of_x ? netc_points_of_inputs : netc_points_of_outputs, to->points + place, target,
                            SIDE, from + at, source, side);
    }
  }
}

void netc_transform_x(netc_patch_points to, const netc_convolution *conv, const netc_real *x) {
  transform_patches(true, &to, conv, x);
}

void netc_transform_dy(netc_patch_points to, const netc_convolution *conv, const netc_real *dy) {
  transform_patches(false, &to, conv, dy);
}

static int64_t filter_point_stride(const FilterBlock *block) {
  return netc_point_stride(netc_packed_size(block->channels.count, block->filters.count));
}

// Gives each point a packed [channels, filters]. `spare` has room for the block's taps.
static void transform_filters(netc_real *points, const netc_windows *windows, const FilterBlock *block,
                              netc_real *spare) {
  int64_t channels = windows->conv.channels, depth = block->channels.count, filters = block->filters.count;
  int64_t width = netc_round_up(filters, NETC_LANES), stride = filter_point_stride(block), step = width;
  const netc_real *w =
      windows->w + block->set * (windows->fusion.packed
                                     ? netc_packed_count(1, TAPS * TAPS * channels, windows->conv.filters)
                                     : windows->w_group);
  netc_square taps;
  if (windows->fusion.packed) {
    w += block->filters.first * TAPS * TAPS * channels + block->channels.first * width;
    taps = netc_whole_square(TAPS * channels * width, channels * width, TAPS);
  } else {
    w += block->filters.first * windows->w_filter + block->channels.first * windows->w_channel;
    taps = netc_whole_square(windows->w_tap[1], windows->w_tap[2], TAPS);
    step = windows->w_channel;
  }
  if (!windows->fusion.packed && windows->w_filter != 1) {
    for (int tap = 0; tap < TAPS * TAPS; tap++)
      netc_pack(spare, TAPS * TAPS * depth, filters, (netc_range){tap * depth, depth},
                (netc_matrix){w + tap * taps.across, 1, windows->w_filter});
    w = spare;
    taps = netc_whole_square(TAPS * depth * width, depth * width, TAPS);
    step = width;
  }
  for (int64_t channel = 0; channel < depth; channel++)
    for (int64_t at = 0; at < filters; at += NETC_LANES) {
      taps.lanes = filters - at;
      netc_transform_square(netc_points_of_taps, points + channel * width + at, netc_square_of_points(stride),
                            SIDE, w + channel * step + at, taps, TAPS);
    }
}

static void transform_outputs(const netc_windows *windows, const netc_real *points, int64_t point_stride,
                              netc_range patches, netc_range filters) {
  const netc_convolution *conv = &windows->conv;
  netc_square source = netc_square_of_points(point_stride);
  int64_t grid[3], width = netc_round_up(filters.count, NETC_LANES);
  netc_patch_grid(grid, conv);
  netc_pixel patch = netc_pixel_at(grid, patches.first);
  netc_vector probe = {0};
  for (int64_t row = 0; row < patches.count; row++, netc_advance_pixel(&patch, grid, 1)) {
    netc_pixel corner = netc_patch_corner(patch);
    netc_square target = netc_pixels_from(corner, PATCH, conv->out, conv->filters);
    int64_t pixel = netc_pixel_index(conv->out, corner);
    for (int64_t at = 0; at < filters.count; at += NETC_LANES) {
      target.lanes = filters.count - at;
      probe += netc_transform_square(netc_outputs_of_points,
                                     windows->y + pixel * conv->filters + filters.first + at, target, PATCH,
                                     points + row * width + at, source, SIDE);
    }
    if (patch.at[2] + 1 < grid[2] && row + 1 < patches.count)
      continue;
    int64_t earlier = netc_lesser(row, patch.at[2]) * PATCH; // this task's pixels on the same lines
    int64_t length = earlier + target.columns.count;
    bool is_finite = netc_is_all_finite(probe);
    for (int64_t line = 0; line < target.lines.count; line++) {
      netc_range pixels = {pixel - earlier + line * conv->out[2], length};
      if (!is_finite)
        netc_mend(windows, pixels, filters);
      netc_finish(windows->fusion.epilogue, pixels, filters);
    }
  }
}

static FilterBlock filter_block(const Winograd *winograd, int64_t set, int64_t channel, int64_t filter) {
  const netc_convolution *conv = &winograd->windows->conv;
  return (FilterBlock){set,
                       {channel, netc_lesser(winograd->depth, conv->channels - channel)},
                       {filter, netc_lesser(NETC_PANEL, conv->filters - filter)}};
}

// The shared blocks lie in the order of their use. Each has room for netc_point_stride's padding.
static netc_real *shared_points(const Winograd *winograd, const FilterBlock *block) {
  int64_t width = netc_round_up(winograd->windows->conv.filters, NETC_LANES);
  int64_t padding = 3 * NETC_WIDEST_VECTOR, panels = netc_pieces(width, NETC_PANEL);
  int64_t blocks = block->channels.first / winograd->depth * panels + block->filters.first / NETC_PANEL;
  return winograd->shared + POINTS * (block->channels.first * width +
                                      block->channels.count * block->filters.first + blocks * padding);
}

static void share_filter_block(const void *context, int64_t task, netc_real *scratch) {
  const Winograd *winograd = context;
  int64_t panels = netc_pieces(winograd->windows->conv.filters, NETC_PANEL);
  FilterBlock block = filter_block(winograd, 0, task / panels * winograd->depth, task % panels * NETC_PANEL);
  transform_filters(shared_points(winograd, &block), winograd->windows, &block, scratch);
}

static void convolve_share(const void *context, int64_t task, netc_real *scratch) {
  const Winograd *winograd = context;
  const netc_windows *windows = winograd->windows;
  const netc_convolution *conv = &windows->conv;
  int64_t set = task / winograd->filter_shares / winograd->patch_shares;
  netc_range filters =
      netc_share(conv->filters, NETC_PANEL, task % winograd->filter_shares, winograd->filter_shares);
  netc_range patches =
      netc_share(winograd->patches, NETC_TILE_ROWS, task / winograd->filter_shares % winograd->patch_shares,
                 winograd->patch_shares);
  patches.first += set * winograd->patches;

  int64_t width = netc_round_up(filters.count, NETC_LANES);
  int64_t sums_stride = netc_point_stride(patches.count * width);
  int64_t inputs_stride = netc_point_stride(netc_packed_size(patches.count, winograd->depth));
  netc_real *sums = scratch, *inputs = sums + POINTS * sums_stride, *own = inputs + POINTS * inputs_stride;
  netc_lookahead next_x = netc_look_past(conv, patches, windows->x, conv->in, conv->channels);
  netc_lookahead next_y = netc_look_past(conv, patches, windows->y, conv->out, conv->filters);
  for (int64_t channel = 0; channel < conv->channels; channel += winograd->depth) {
    netc_range channels = filter_block(winograd, set, channel, 0).channels;
    netc_transform_x((netc_patch_points){inputs, inputs_stride, patches, channels, false}, conv, windows->x);
    for (int64_t column = 0; column < filters.count; column += NETC_PANEL) {
      FilterBlock block = filter_block(winograd, set, channel, filters.first + column);
      int64_t stride = filter_point_stride(&block);
      if (!winograd->shared)
        transform_filters(own, windows, &block, own + POINTS * stride);
      netc_block product = {.a = {inputs, netc_round_up(channels.count, NETC_LANES), 1},
                            .b = winograd->shared ? shared_points(winograd, &block) : own,
                            .c = sums + column,
                            .c_row = width,
                            .rows = patches.count,
                            .columns = netc_round_up(block.filters.count, NETC_LANES),
                            .depth = channels.count,
                            .chain = CHAIN,
                            .adds = channel > 0};
      for (int point = 0; point < POINTS; point++) {
        if (channel == 0 && column == 0 && winograd->filter_shares == 1) {
          netc_look_ahead(&next_x);
          netc_look_ahead(&next_y);
        }
        netc_multiply_block(&product);
        product.a.start += inputs_stride;
        product.b += stride;
        product.c += sums_stride;
      }
    }
  }
  transform_outputs(windows, sums, sums_stride, patches, filters);
}

// Whatever tasks share is transformed again by each, so they are as large as the cache and the threads allow.
static void cut_into_tasks(Winograd *winograd, int threads) {
  const netc_convolution *conv = &winograd->windows->conv;
  int64_t panels = netc_pieces(conv->filters, NETC_PANEL),
          tiles = netc_pieces(winograd->patches, NETC_TILE_ROWS);
  int64_t width = netc_lesser(netc_round_up(conv->filters, NETC_LANES), winograd->shared ? 128 : 64);
  int64_t patches = SUMS / netc_greater(width, winograd->depth);
  if (winograd->shared)
    patches = netc_lesser(patches, SHARED_PATCHES);
  winograd->patch_shares = netc_pieces(tiles, netc_greater(patches / NETC_TILE_ROWS, 1));
  patches = netc_lesser(netc_pieces(tiles, winograd->patch_shares) * NETC_TILE_ROWS, winograd->patches);
  winograd->filter_shares = netc_pieces(panels, netc_greater(SUMS / patches / NETC_PANEL, 1));
  while (netc_loads_are_uneven(netc_filter_sets(conv) * winograd->patch_shares * winograd->filter_shares,
                               threads)) {
    bool by_patches = winograd->shared || winograd->filter_shares == panels;
    if (by_patches && winograd->patch_shares < tiles)
      winograd->patch_shares++;
    else if (winograd->filter_shares < panels)
      winograd->filter_shares++;
    else
      break;
  }
}

void netc_convolve_by_winograd(const netc_run *run, const netc_windows *windows, void *workspace) {
  const netc_convolution *conv = &windows->conv;
  bool shares = netc_winograd_shares_filters(conv);
  int64_t sets = netc_filter_sets(conv), deepest = shares ? SHARED_DEPTH : OWN_DEPTH;
  Winograd winograd = {.windows = windows,
                       .patches = netc_winograd_patches(conv),
                       .depth = netc_round_up(netc_even_size(conv->channels, deepest), 16),
                       .shared = shares ? workspace : NULL};
  int threads = netc_threads_for(run, 4 * POINTS * sets * winograd.patches * conv->channels * conv->filters);
  cut_into_tasks(&winograd, threads);
  if (shares)
    netc_parallel(run, threads,
                  netc_pieces(conv->channels, winograd.depth) * netc_pieces(conv->filters, NETC_PANEL),
                  share_filter_block, &winograd);
  netc_parallel(run, threads, sets * winograd.patch_shares * winograd.filter_shares, convolve_share,
                &winograd);
}
