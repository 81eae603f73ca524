// `netc check`: the layers, and what the whole net costs.
#include <inttypes.h>
#include <string.h>

#include "graph/flops.h"
#include "report/layers.h"
#include "report/report.h"
#include "support/diagnostics.h"

enum { LAYER, SOURCE, SHAPE_COLUMN, WEIGHTS, FLOPS, COLUMNS };

typedef struct {
  const char *cells[COLUMNS];
} Row;

// "1,234,567"
static const char *grouped(Arena *arena, int64_t number) {
  const char *lower = "";
  for (; number >= 1000; number /= 1000)
    lower = arena_printf(arena, ",%03d%s", (int)(number % 1000), lower);
  return arena_printf(arena, "%" PRId64 "%s", number, lower);
}

// "1.23 G", followed by the unit.
static const char *scaled(Arena *arena, double number, const char *unit) {
  static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
  int power = 0;
  for (; number >= 999.5 && power < COUNT_OF(prefixes) - 1; power++)
    number /= 1000;
  return arena_printf(arena, "%.3g%s%s%s", number, power > 0 || *unit ? " " : "", prefixes[power], unit);
}

static Row layer_row(Arena *arena, const Layer *layer) {
  Row row = {{[LAYER] = printable(arena, layer->name)}};
  row.cells[SOURCE] = printable(arena, span_place(arena, layer->last->origin.span));
  row.cells[SHAPE_COLUMN] = shape_text(arena, layer->last->shape);
  row.cells[WEIGHTS] = layer->weights > 0 ? grouped(arena, layer->weights) : "";
  row.cells[FLOPS] = layer->flops > 0 ? scaled(arena, layer->flops, "") : "";
  return row;
}

// Words stand at the left of their columns, and numbers at the right.
static void write_rows(Writer *out, const Row *rows, int count) {
  int widths[COLUMNS] = {0};
  for (int at = 0; at < count; at++)
    for (int column = 0; column < COLUMNS; column++)
      widths[column] = (int)max64(widths[column], (int64_t)strlen(rows[at].cells[column]));
  for (int at = 0; at < count; at++) {
    const char *const *cells = rows[at].cells;
    const char *line = arena_printf(out->arena, "%-*s  %-*s  %-*s  %*s  %*s", widths[LAYER], cells[LAYER],
                                    widths[SOURCE], cells[SOURCE], widths[SHAPE_COLUMN], cells[SHAPE_COLUMN],
                                    widths[WEIGHTS], cells[WEIGHTS], widths[FLOPS], cells[FLOPS]);
    int length = (int)strlen(line);
    while (length > 0 && line[length - 1] == ' ')
      length--;
    write_line(out, "%.*s", length, line);
  }
}

static void write_weights(Writer *out, const Net *net) {
  int64_t all = 0, trained = 0;
  EACH (state, net->states) {
    all += state->role == ROLE_WEIGHT ? shape_count(state->shape) : 0;
    trained += state->trained ? shape_count(state->shape) : 0;
  }
  write_text(out, "weights  %s", grouped(out->arena, all));
  if (trained != all)
    write_text(out, ", of which %s are trained", grouped(out->arena, trained));
  write_text(out, "\n");
}

static void write_flops(Writer *out, const Net *net) {
  const Graph *step = net->programs[NETC_TRAIN].graph;
  write_text(out, "FLOPs    %s to predict",
             scaled(out->arena, graph_flops(net->programs[NETC_PREDICT].graph), ""));
  if (net->batch > 0)
    write_text(out, " a batch of %s", grouped(out->arena, net->batch));
  if (step)
    write_text(out, ", %s to train on it", scaled(out->arena, graph_flops(step), ""));
  write_text(out, "\n");
}

void write_layer_table(Writer *out, const Net *net) {
  Outline outline = outline_net(net);
  LIST(Row) rows = {0};
  PUSH(out->arena, rows, (Row){{"layer", "source", "shape", "weights", "FLOPs"}});
  EACH (layer, outline.layers)
    PUSH(out->arena, rows, layer_row(out->arena, layer));
  write_rows(out, rows.items, rows.count);
  write_blank_line(out);
  write_weights(out, net);
  write_flops(out, net);
  const char *refusal = outline.program->mixes_rows;
  if (refusal)
    write_line(out, "rows     whole batches only: %s", printable(out->arena, refusal));
}

void write_planned_memory(Writer *out, const Plan *plan) {
  Arena *arena = out->arena;
  double total = (double)(plan->weights_bytes + plan->prepared_bytes + plan->arena_bytes);
  double optimizer = plan->net->programs[NETC_TRAIN].graph ? (double)plan->state_bytes : 0;
  write_text(out, "memory   %s: %s of weights", scaled(arena, total, "B"),
             scaled(arena, (double)plan->weights_bytes, "B"));
  if (plan->prepared_bytes > 0)
    write_text(out, ", %s prepared from them", scaled(arena, (double)plan->prepared_bytes, "B"));
  if (optimizer > 0)
    write_text(out, ", %s for the optimizer", scaled(arena, optimizer, "B"));
  write_text(out, ", %s to work in\n", scaled(arena, (double)plan->arena_bytes - optimizer, "B"));
}
