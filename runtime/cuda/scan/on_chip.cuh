// The scan as one kernel, with the recurrent weights in registers and shared memory throughout.
#ifndef NETC_CUDA_SCAN_ON_CHIP_CUH
#define NETC_CUDA_SCAN_ON_CHIP_CUH

#include "../start.cuh"
#include "backward.cuh"
#include "forward.cuh"

template <class Layer, class Kernel>
static int netc_teams_that_fit(netc_run *run, Kernel *kernel, const netc_geometry &geometry,
                               size_t workspace_bytes) {
  int by_blocks = run->device->multiprocessors / Layer::blocks;
  if (Layer::shared_bytes > run->device->shared_bytes)
    return 0;
  if constexpr (Layer::clustered)
    return min(by_blocks, netc_clusters_that_fit(run, kernel, geometry));
  else
    return min(min(by_blocks, NETC_COUNTERS / NETC_COUNTER_GAP / Layer::tiles),
               (int)(workspace_bytes / Layer::workspace_bytes));
}

// A step costs more with each row that a team has, so the rows are spread over all the teams that fit, in the
// fewest waves. A row's bits do not depend on this.
static inline netc_muster netc_share_rows(const netc_scanning *scanning, int tiles, int at_once) {
  int64_t waves =
      netc_parts(scanning->directions * netc_parts(scanning->rows, tiles * NETC_TILE_ROWS), at_once);
  netc_muster muster = {};
  muster.team_rows = (int)netc_parts(scanning->rows, waves * at_once / scanning->directions);
  muster.tile_rows = min(muster.team_rows, (int)netc_parts(muster.team_rows, 2 * tiles) * 2);
  return muster;
}

// Returns false where this card cannot hold a team.
template <class Layer, class Tensors>
static bool netc_start_teams(netc_run *run, void (*kernel)(netc_scan_sizes, netc_muster, Tensors),
                             const netc_scanning *scanning, Tensors tensors, void *workspace) {
  netc_geometry geometry = {};
  geometry.blocks[0] = Layer::blocks, geometry.blocks[1] = geometry.blocks[2] = 1;
  geometry.threads = 2 * NETC_CREW;
  geometry.shared_bytes =
      max(Layer::shared_bytes, run->device->shared_bytes / 2 + 1024); // a multiprocessor each
  geometry.cluster = Layer::clustered ? Layer::blocks : 0;
  geometry.together = !Layer::clustered;
  int at_once = netc_teams_that_fit<Layer>(run, kernel, geometry, scanning->workspace_bytes);
  if (!at_once)
    return false;
  netc_muster muster =
      netc_share_rows(scanning, Layer::tiles, scanning->overlaps ? max(1, at_once / 2) : at_once);
  muster.workspace = (char *)workspace, muster.counters = netc_cuda_counters(run);
  int teams = (int)(scanning->directions * netc_parts(scanning->rows, muster.team_rows));
  int in_launch = Layer::clustered ? teams : at_once;
  for (; muster.first_team < teams; muster.first_team += in_launch) {
    geometry.blocks[0] = (unsigned)(min(in_launch, teams - muster.first_team) * Layer::blocks);
    netc_start(run, kernel, geometry, netc_sizes_of(scanning), muster, tensors);
  }
  return true;
}

template <netc_cell cell, int hidden, int tiles, bool clustered, int far>
static void netc_scan_on_chip(netc_run *run, const netc_scanning *scanning, netc_scan_tensors tensors,
                              void *workspace) {
  using Layer = netc_scan_layer<cell, hidden, tiles, clustered, far, false>;
  if (!netc_start_teams<Layer>(run, netc_scan_kernel<Layer>, scanning, tensors, workspace))
    netc_scan(run, scanning, tensors, workspace);
}

template <netc_cell cell, int hidden, int tiles, bool clustered, int far>
static void netc_scan_grad_on_chip(netc_run *run, const netc_scanning *scanning,
                                   netc_scan_grad_tensors tensors, void *workspace) {
  using Layer = netc_scan_layer<cell, hidden, tiles, clustered, far, true>;
  if (!netc_start_teams<Layer>(run, netc_scan_grad_kernel<Layer>, scanning, tensors, workspace))
    netc_scan_grad(run, scanning, tensors, workspace);
}

#endif
