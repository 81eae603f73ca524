// Graph to graph: everything between reversal and planning.
#ifndef PASSES_PASSES_H
#define PASSES_PASSES_H

#include "graph/net.h"
#include "support/target.h"

void optimize_net(Net *net, const Target *target);

// Returns an empty graph that simplifies each node as it is added, and has no node twice.
Graph *simplifying_graph(Arena *arena, const Target *target);

// Merges OP_ALL_REDUCE nodes into few, on flat tensors.
Graph *bucket_sums(const Graph *graph, const Target *target);

// Merges chains of scales and shifts by vectors, such as a batchnorm's and its gradient's.
Graph *fold_affine(const Graph *graph, const Target *target);

// Has the backward pass write very large activations again, so that they need not be kept.
Graph *recompute_activations(const Graph *graph, const Target *target);

// Whether it is what a product or convolution gives, if only with a bias.
bool comes_from_product(const Node *x);

// The elements at one place, counted in row-major order, along the axes.
Node *slice_cell(Graph *graph, Node *x, Axes axes, int64_t cell);

// Each other pass is a Rewrite whose context is the Target.

// Spells out the reductions that kernels do not have, and those over small windows.
Rewrite expand_reductions;

// Computes what follows a max-pool's gradient on the pooled tensor.
Rewrite shrink_pool_gradients;

// Turns small depthwise convolutions into sums of slices, which fuse with their neighbours.
Rewrite expand_depthwise;

// Joins the groups of a convolution until they fill a CPU's vectors, or a GPU's tiles.
Rewrite merge_narrow_groups;

// Pads x itself, where a convolution's own padding would keep it from cuDNN.
Rewrite copy_uneven_padding;

// Gives products and convolutions the channel counts that tensor cores need.
Rewrite fit_tensor_cores;

// Keeps that padding from one product to the next. It knows it by build_crop, a slice from 0.
Rewrite carry_padding;
Node *build_crop(Graph *graph, Node *x, int axis, int64_t size);

#endif
