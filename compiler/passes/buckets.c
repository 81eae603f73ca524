// Gathers the sums over processes into a few large ones, each started as soon as its last part is known.
#include <stdlib.h>

#include "graph/build.h"
#include "passes/passes.h"

enum {
  BUCKET_ELEMENTS = 6 << 20, // enough to fill a link, and few enough to overlap with the backward pass
  BUCKET_PARTS = 32,
  PART_ALIGNMENT = 8 // elements, so that each part can be read in vectors
};

typedef struct {
  NodeList sums; // in the old graph, by when their operands are known
  int first_id;  // of any of them
  int64_t elements;
  int waiting; // for this many operands
} Bucket;

// By the id of an old node.
typedef struct {
  Node *image;
  LIST(Bucket *) buckets; // those that it is an operand of
} Entry;

static int compare_sums(const void *first, const void *second) {
  const Node *a = *(Node *const *)first, *b = *(Node *const *)second;
  if (a->attr.slot != b->attr.slot)
    return a->attr.slot - b->attr.slot;
  return a->operands[0] != b->operands[0] ? a->operands[0]->id - b->operands[0]->id : a->id - b->id;
}

// A part that comes after one of the bucket's sums might depend on it.
static bool has_room(const Bucket *bucket, const Node *sum) {
  return bucket->sums.items[0]->attr.slot == sum->attr.slot && sum->operands[0]->id < bucket->first_id &&
         bucket->sums.count < BUCKET_PARTS && bucket->elements + node_count(sum) <= BUCKET_ELEMENTS;
}

static Entry *fill_buckets(const Graph *graph) {
  Arena *arena = graph->arena;
  const bool *live = graph_live_nodes(graph);
  NodeList sums = {0};
  EACH (node, graph->nodes)
    if (live[node->id] && node->op == OP_ALL_REDUCE)
      PUSH(arena, sums, node);
  if (sums.count > 1)
    qsort(sums.items, (size_t)sums.count, sizeof(Node *), compare_sums);
  Entry *entries = NEW_ARRAY(arena, Entry, graph->nodes.count);
  Bucket *bucket = NULL;
  EACH (sum, sums) {
    if (!bucket || !has_room(bucket, sum))
      bucket = arena_copy(arena, &(Bucket){.first_id = sum->id}, sizeof(Bucket));
    PUSH(arena, bucket->sums, sum);
    bucket->first_id = (int)min64(bucket->first_id, sum->id);
    bucket->elements += node_count(sum);
    bucket->waiting++;
    PUSH(arena, entries[sum->operands[0]->id].buckets, bucket);
  }
  return entries;
}

// Filters and their gradients have their channels last in memory, and keep that order in a bucket.
static Node *in_memory_order(Graph *graph, Node *x) {
  return x->shape.rank > 2 ? build_move_axis(graph, x, 1, x->shape.rank - 1) : x;
}

static Node *pack(Graph *graph, Node *x) {
  Node *flat = build_reshape(graph, in_memory_order(graph, x), SHAPE(node_count(x)));
  return build_pad(graph, flat, 0, 0, 1, round_up(node_count(x), PART_ALIGNMENT), 0);
}

static Node *unpack(Graph *graph, Node *total, int64_t start, Shape shape) {
  Node *flat = build_slice(graph, total, 0, start, 1, shape_count(shape));
  if (shape.rank <= 2)
    return build_reshape(graph, flat, shape);
  Shape in_memory = shape_insert(shape_without(shape, AXIS(1)), shape.rank - 1, shape.dims[1]);
  return build_move_axis(graph, build_reshape(graph, flat, in_memory), shape.rank - 1, 1);
}

static void build_bucket(Graph *graph, const Bucket *bucket, Entry *entries) {
  Node *parts[BUCKET_PARTS];
  graph->origin = bucket->sums.items[bucket->sums.count - 1]->origin;
  EACH (sum, bucket->sums)
    parts[sum_at] = pack(graph, entries[sum->operands[0]->id].image);
  Node *packed = build_concat(graph, bucket->sums.count, parts, 0);
  Node *total =
      build_node(graph, OP_ALL_REDUCE, TYPE_FLOAT, packed->shape, bucket->sums.items[0]->attr, 1, &packed);
  int64_t start = 0;
  EACH (sum, bucket->sums) {
    entries[sum->id].image = unpack(graph, total, start, sum->shape);
    start += node_count(parts[sum_at]);
  }
}

static Node *place_buckets(Graph *graph, const Node *original, Node *const *operands, void *context) {
  Entry *entries = context, *entry = &entries[original->id];
  if (!entry->image)
    entry->image = graph_add_like(graph, original, operands);
  EACH (bucket, entry->buckets)
    if (--bucket->waiting == 0)
      build_bucket(graph, bucket, entries);
  return entry->image;
}

Graph *bucket_sums(const Graph *graph, const Target *target) {
  return graph_rewrite(graph, simplifying_graph(graph->arena, target), place_buckets, fill_buckets(graph));
}
