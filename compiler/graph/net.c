#include "graph/net.h"

#include <string.h>

#include "graph/build.h"

Net *net_create(Arena *arena) {
  static const char *const control_names[NETC_CONTROL_COUNT] = {[NETC_FAULT] = "fault",
                                                                [NETC_ROWS] = "rows",
                                                                [NETC_SEED_LOW] = "seed_low",
                                                                [NETC_SEED_HIGH] = "seed_high",
                                                                [NETC_DRAW] = "draw",
                                                                [NETC_STEP] = "step",
                                                                [NETC_STEPS] = "steps",
                                                                [NETC_UPDATES] = "updates",
                                                                [NETC_LOSS_SCALE] = "loss_scale",
                                                                [NETC_PROBING] = "probing",
                                                                [NETC_OVERFLOWED] = "overflowed"};
  Net *net = NEW(arena, Net);
  net->arena = arena;
  for (int word = 0; word < NETC_CONTROL_COUNT; word++)
    net_add_state(net, (State){.name = control_names[word], .role = ROLE_CONTROL, .type = TYPE_INT});
  return net;
}

State *net_add_state(Net *net, State state) {
  state.slot = net->states.count;
  State *kept = arena_copy(net->arena, &state, sizeof state);
  PUSH(net->arena, net->states, kept);
  return kept;
}

int net_add_fault(Net *net, const char *message) {
  EACH (known, net->faults)
    if (strcmp(known, message) == 0)
      return known_at + 1;
  PUSH(net->arena, net->faults, message);
  return net->faults.count;
}

Node *build_control(Graph *graph, const Net *net, netc_control word) {
  return build_state(graph, net->states.items[word]);
}

Node *build_uniform(Graph *graph, Net *net, Shape shape) {
  Node *stream =
      build_node(graph, OP_STREAM, TYPE_INT, SCALAR_SHAPE, (Attributes){.slot = net->streams++}, 0, NULL);
  Node *by_stream = build_binary(graph, OP_HASH, build_control(graph, net, NETC_SEED_LOW), stream);
  Node *by_draw = build_binary(graph, OP_HASH, build_control(graph, net, NETC_SEED_HIGH),
                               build_control(graph, net, NETC_DRAW));
  Node *element = build_reshape(graph, build_iota(graph, SHAPE(shape_count(shape)), 0), shape);
  return build_ternary(graph, OP_UNIFORM, by_stream, by_draw, element);
}
