#include "onnx/script.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "onnx/blocks.h"
#include "support/writer.h"

// A mention is this byte, the term's id, and a letter for the precedence.
enum { MENTION = '\1', LONGEST_NAME = 60, LONGEST_JOINED = 90 };

Term *add_term(Script *script, Term term) {
  term.id = script->terms.count;
  term.text = term.text ? term.text : "";
  term.subject = term.subject ? term.subject : "";
  void *own = NULL, **slot = &own;
  bool is_pure = term.kind == TERM_EXPRESSION ||
                 (term.kind == TERM_CALL && !term.weights.count && strcmp(term.function, "dropout") != 0);
  if (is_pure)
    slot = map_text_slot(script->arena, &script->terms_by_text,
                         arena_printf(script->arena, "%s(%s, %s)", term.function ? term.function : "",
                                      term.subject, term.text));
  if (!*slot) {
    *slot = arena_copy(script->arena, &term, sizeof term);
    PUSH(script->arena, script->terms, *slot);
  }
  return *slot;
}

const char *mention(Arena *arena, const Term *term, Precedence least) {
  return arena_printf(arena, "%c%d%c", MENTION, term->id, 'a' + least);
}

typedef struct {
  const char *begin, *end; // `begin` is NULL where there is none
  int id;
  Precedence least;
} Mention;

static Mention next_mention(const char *text) {
  Mention found = {.begin = strchr(text, MENTION)};
  if (found.begin) {
    char *letter;
    found.id = (int)strtol(found.begin + 1, &letter, 10);
    found.least = (Precedence)(*letter - 'a');
    found.end = letter + 1;
  }
  return found;
}

#define EACH_MENTION(found, text)                                                                            \
  for (Mention found = next_mention(text); found.begin; found = next_mention(found.end))

static bool is_reserved(const char *name) {
  static const char words[] =
      " net block const import input output param loss metric optimizer over return if then "
      "else for in and or not true false none inf pi training __metadata__ ";
  size_t length = strlen(name);
  for (const char *found = strstr(words, name); found; found = strstr(found + 1, name))
    if (found[-1] == ' ' && found[length] == ' ')
      return true;
  return false;
}

static const char *as_identifier(Arena *arena, const char *wish) {
  size_t length = strlen(wish), kept = 0;
  wish += length > LONGEST_NAME ? length - LONGEST_NAME : 0;
  char *name = arena_allocate(arena, LONGEST_NAME + 1);
  for (; *wish; wish++)
    if (isalnum((unsigned char)*wish) || *wish == '_')
      name[kept++] = *wish;
    else if (kept > 0 && wish[1] && name[kept - 1] != '_')
      name[kept++] = '_';
  return kept == 0 || isdigit((unsigned char)*name) ? arena_printf(arena, "x%s", name) : name;
}

// Each stem remembers how far its numbers have got.
static const char *numbered(Arena *arena, Map *stems, const char *stem) {
  void **slot = map_text_slot(arena, stems, arena_printf(arena, "%c%s", MENTION, stem));
  *slot = *slot ? *slot : NEW(arena, int);
  return arena_printf(arena, "%s_%d", stem, ++*(int *)*slot + 1);
}

const char *claim_identifier(Script *script, const char *wish) {
  const char *stem = as_identifier(script->arena, wish),
             *name = is_reserved(stem) ? arena_printf(script->arena, "%s_", stem) : stem;
  while (map_find_text(&script->identifiers, name))
    name = numbered(script->arena, &script->identifiers, stem);
  *map_text_slot(script->arena, &script->identifiers, name) = script;
  return name;
}

// How a term is printed.
typedef struct {
  int uses;
  bool is_joined;  // to its one user, instead of having a statement
  bool has_states; // that are used
  bool is_piped;
  int length;
  const Term *layer; // the one among those joined here
  const char *name, *weights_name;
  const char *state_names;
} Layout;

typedef struct {
  Script *script;
  Arena *arena;
  Layout *layouts;
  Map weight_names;
  SavedWeights saved;
} Printer;

static void count_uses(Printer *printer) {
  for (int id = printer->script->terms.count - 1; id >= 0; id--) {
    const Term *term = printer->script->terms.items[id];
    printer->layouts[id].uses += term->kind == TERM_OUTPUT || term->kind == TERM_INPUT;
    if (!printer->layouts[id].uses)
      continue;
    EACH_MENTION(found, term->subject)
    printer->layouts[found.id].uses++;
    EACH_MENTION(found, term->text) {
      printer->layouts[found.id].uses++;
      printer->layouts[found.id].has_states |= term->kind == TERM_STATE;
    }
  }
}

// ONNX has a node for each level of a stack, where the language has one layer with the weights of all.
static void stack_on_previous(Printer *printer, Term *top) {
  Mention subject = next_mention(top->subject);
  const Term *below = top->levels && subject.begin ? printer->script->terms.items[subject.id] : NULL;
  if (!below || !below->levels || printer->layouts[below->id].uses != 1 ||
      printer->layouts[top->id].has_states || strcmp(below->function, top->function) != 0 ||
      strcmp(below->text, top->text) != 0 || strcmp(below->name, top->name) != 0)
    return;
  SavedWeights weights = below->weights;
  EACH (weight, top->weights) {
    const char *level = strchr(weight.name, '0');
    weight.name = arena_printf(printer->arena, "%.*s%d%s", (int)(level - weight.name), weight.name,
                               below->levels, level + 1);
    PUSH(printer->arena, weights, weight);
  }
  top->weights = weights;
  top->subject = below->subject;
  top->levels += below->levels;
  printer->layouts[below->id].uses = 0;
}

// A statement has at most one layer, and only its own subject or value may be a pipe or hold that layer.
static void consider_joining(Printer *printer, const Term *user, int id, bool leads) {
  const Term *term = printer->script->terms.items[id];
  Layout *whole = &printer->layouts[user->id], *part = &printer->layouts[id];
  bool is_free =
      (term->kind == TERM_EXPRESSION || term->kind == TERM_CALL) && part->uses == 1 && !part->has_states;
  bool fits = user->kind == TERM_OUTPUT || whole->length + part->length <= LONGEST_JOINED;
  part->is_joined =
      is_free && fits && (leads ? !(part->layer && whole->layer) : !part->layer && !part->is_piped);
  whole->length += part->is_joined ? part->length : (int)strlen(term->name);
  whole->layer = part->is_joined && part->layer ? part->layer : whole->layer;
  whole->is_piped |= leads && part->is_joined && term->kind == TERM_CALL && user->kind == TERM_CALL;
}

static void lay_out(Printer *printer, const Term *term) {
  Layout *layout = &printer->layouts[term->id];
  layout->layer = term->kind == TERM_CALL && term->weights.count ? term : NULL;
  layout->length = (int)strlen(term->text) + (term->function ? (int)strlen(term->function) + 4 : 0);
  EACH_MENTION(found, term->subject)
  consider_joining(printer, term, found.id, found.begin == term->subject && !*found.end);
  EACH_MENTION(found, term->text)
  consider_joining(printer, term, found.id, term->kind == TERM_OUTPUT);
}

static const char *full_name(Arena *arena, const char *prefix, const char *leaf) {
  return *leaf ? arena_printf(arena, "%s.%s", prefix, leaf) : prefix;
}

static bool is_taken(Printer *printer, const Term *term, const char *prefix) {
  EACH (weight, term->weights)
    if (map_find_text(&printer->weight_names, full_name(printer->arena, prefix, weight.name)))
      return true;
  return map_find_text(&printer->weight_names, prefix) || !*prefix || strcmp(prefix, "__metadata__") == 0;
}

// A weight's name goes into a string literal.
static const char *as_literal(Arena *arena, const char *wish) {
  char *name = arena_printf(arena, "%.200s", wish);
  for (char *at = name; *at; at++)
    if (!isprint((unsigned char)*at) || *at == '"')
      *at = '_';
  return name;
}

static void name_weights(Printer *printer, const Term *term) {
  const char *stem = as_literal(printer->arena, term->name), *prefix = stem;
  while (is_taken(printer, term, prefix))
    prefix = numbered(printer->arena, &printer->weight_names, stem);
  *map_text_slot(printer->arena, &printer->weight_names, prefix) = printer;
  printer->layouts[term->id].weights_name = prefix;
  EACH (weight, term->weights) {
    weight.name = full_name(printer->arena, prefix, weight.name);
    *map_text_slot(printer->arena, &printer->weight_names, weight.name) = printer;
    PUSH(printer->arena, printer->saved, weight);
  }
}

static void name_statement(Printer *printer, const Term *term) {
  Layout *layout = &printer->layouts[term->id];
  const char *weights_name = printer->layouts[(layout->layer ? layout->layer : term)->id].weights_name;
  if (term->kind == TERM_INPUT || term->kind == TERM_OUTPUT) {
    layout->name = term->name;
  } else if (term->kind == TERM_STATE) {
    Layout *call = &printer->layouts[next_mention(term->text).id];
    layout->name =
        claim_identifier(printer->script, arena_printf(printer->arena, "%s_%s", call->name, term->name));
    call->state_names = arena_printf(printer->arena, "%s, %s", call->state_names, layout->name);
  } else {
    layout->name = claim_identifier(printer->script, weights_name ? weights_name : term->name);
    layout->state_names = "";
  }
}

static void write_term(Printer *printer, Writer *out, const Term *term, const char *statement);

static void write_mentions(Printer *printer, Writer *out, const char *text, const char *statement) {
  EACH_MENTION(found, text) {
    const Term *term = printer->script->terms.items[found.id];
    const Layout *layout = &printer->layouts[found.id];
    bool is_loose = layout->is_joined && term->kind == TERM_EXPRESSION && term->precedence < found.least;
    write_text(out, "%.*s%s", (int)(found.begin - text), text, is_loose ? "(" : "");
    if (layout->is_joined)
      write_term(printer, out, term, statement);
    else
      write_text(out, "%s", layout->name);
    write_text(out, "%s", is_loose ? ")" : "");
    text = found.end;
  }
  write_text(out, "%s", text);
}

// The arguments that say how a layer's weights are named and trained, each after a comma.
static const char *settings_of(Printer *printer, const Term *term, const char *statement) {
  const char *name = printer->layouts[term->id].weights_name;
  return arena_printf(
      printer->arena, "%s%s",
      name && strcmp(name, statement) != 0 ? arena_printf(printer->arena, ", name=\"%s\"", name) : "",
      term->is_frozen ? ", trainable=false" : "");
}

static void write_term(Printer *printer, Writer *out, const Term *term, const char *statement) {
  Arena *arena = printer->arena;
  const char *text = term->text;
  if (term->kind == TERM_WEIGHT) {
    text = arena_printf(arena, "learned(%s%s)", text, settings_of(printer, term, statement));
  } else if (term->kind == TERM_CALL) {
    const char *levels = term->levels > 1 ? arena_printf(arena, ", layers=%d", term->levels) : "";
    const char *rest = arena_printf(arena, "%s%s%s%s", *text ? ", " : "", text, levels,
                                    settings_of(printer, term, statement));
    if (!printer->layouts[term->id].is_piped)
      text = arena_printf(arena, "%s(%s%s)", term->function, term->subject, rest);
    else if (*rest)
      text = arena_printf(arena, "%s |> %s(%s)", term->subject, term->function, rest + strlen(", "));
    else
      text = arena_printf(arena, "%s |> %s", term->subject, term->function);
  }
  write_mentions(printer, out, text, statement);
}

static void write_statement_of(Printer *printer, Writer *out, const Term *term) {
  const Layout *layout = &printer->layouts[term->id];
  if (term->kind == TERM_INPUT) {
    write_text(out, "  input %s: %s\n", layout->name, term->text);
  } else if (term->kind == TERM_WEIGHT && !*settings_of(printer, term, layout->name)) {
    write_text(out, "  param %s: float%s = 0\n", layout->name, term->text);
  } else {
    write_text(out, "  %s%s%s = ", term->kind == TERM_OUTPUT ? "output " : "", layout->name,
               layout->has_states ? layout->state_names : "");
    write_term(printer, out, term, layout->name);
    write_text(out, "\n");
  }
}

static void write_net(Printer *printer, Writer *out) {
  write_line(out, "net model {");
  bool follows_input = false;
  EACH (term, printer->script->terms) {
    if (!printer->layouts[term_at].name || term->kind == TERM_STATE)
      continue;
    if (follows_input && term->kind != TERM_INPUT)
      write_blank_line(out);
    write_statement_of(printer, out, term);
    follows_input = term->kind == TERM_INPUT;
  }
  write_line(out, "}");
}

const char *print_script(Script *script, const char *origin, SavedWeights *saved) {
  Arena *arena = script->arena;
  Printer printer = {
      .script = script, .arena = arena, .layouts = NEW_ARRAY(arena, Layout, script->terms.count)};
  count_uses(&printer);
  EACH (term, script->terms)
    if (printer.layouts[term_at].uses)
      stack_on_previous(&printer, term);
  BlockSet blocks = 0;
  EACH (term, script->terms) {
    if (!printer.layouts[term_at].uses)
      continue;
    lay_out(&printer, term);
    if (term->weights.count)
      name_weights(&printer, term);
    blocks |= term->function ? block_named(term->function) : 0;
  }
  EACH (term, script->terms)
    if (printer.layouts[term_at].uses && !printer.layouts[term_at].is_joined)
      name_statement(&printer, term);

  Writer out = {.arena = arena};
  write_line(&out, "# Imported from %s. The weights are in model.safetensors.", as_literal(arena, origin));
  EACH (definition, script->constants)
    write_line(&out, "const %s", definition);
  write_blank_line(&out);
  write_blocks(&out, blocks);
  write_net(&printer, &out);
  *saved = printer.saved;
  return written(&out);
}
