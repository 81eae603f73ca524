// `netc graph`: a box for each layer, with the line of source that made it.
#include <string.h>

#include "report/layers.h"
#include "report/report.h"

enum { LONGEST_LINE = 64 };

// Graphviz reads backslash escapes and HTML entities inside quotes.
static void write_escaped(Writer *out, const char *text) {
  for (const char *at = printable(out->arena, text); *at; at++) {
    if (*at == '&')
      write_text(out, "&amp;");
    else
      write_text(out, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
  }
}

// The span's line without its indentation, cut short where it is long.
static const char *line_of(Arena *arena, Span span) {
  if (!span.source)
    return "";
  const char *text = span.source->text;
  int begin = span.begin;
  while (begin > 0 && !strchr("\r\n", text[begin - 1]) && span.begin - begin < 4 * LONGEST_LINE)
    begin--;
  while (text[begin] == ' ' || text[begin] == '\t' || continues_character(text[begin]))
    begin++;
  int end = begin;
  while ((size_t)end < span.source->length && !strchr("\r\n", text[end])) {
    if (end - begin >= LONGEST_LINE && !continues_character(text[end]))
      return arena_printf(arena, "%.*s...", end - begin, text + begin);
    end++;
  }
  return arena_printf(arena, "%.*s", end - begin, text + begin);
}

static void write_box(Writer *out, const char *id, const char *name, const char *line, Shape shape,
                      const char *colour) {
  write_text(out, "  %s [label=\"", id);
  write_escaped(out, name);
  write_text(out, "  %s", shape_text(out->arena, shape));
  if (*line) {
    write_text(out, "\\n");
    write_escaped(out, line);
  }
  write_text(out, "\", fillcolor=\"%s\"];\n", colour);
}

static void write_layer(Writer *out, const Layer *layer) {
  const char *id = arena_printf(out->arena, "layer%d", layer->number);
  const char *line = layer->is_input ? "" : line_of(out->arena, layer->last->origin.span);
  const char *colour = layer->is_input ? "#d9f0d3" : layer->weights > 0 ? "#d6e6f5" : "#f4f4f4";
  write_box(out, id, layer->name, line, layer->last->shape, colour);
  EACH (source, layer->sources)
    write_text(out, "  layer%d -> %s;\n", source->number, id);
}

void write_dot(Writer *out, const Net *net) {
  Outline outline = outline_net(net);
  write_text(out, "digraph \"");
  write_escaped(out, net->name);
  write_text(out,
             "\" {\n  node [shape=box, style=\"rounded,filled\", fontname=\"Helvetica\", fontsize=10];\n");
  EACH (layer, outline.layers)
    write_layer(out, layer);
  EACH (result, outline.program->results) {
    const char *id = arena_printf(out->arena, "result%d", result_at);
    write_box(out, id, result.name, "", result.shape, "#fde3c8");
    if (outline.of_results[result_at])
      write_text(out, "  layer%d -> %s;\n", outline.of_results[result_at]->number, id);
  }
  write_text(out, "}\n");
}
