#include "front/module.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "front/parse.h"
#include "front/wording.h"

typedef struct {
  Arena *arena;
  Diagnostics *diagnostics;
  Module *module;
  Map files, definitions;
  size_t bytes;
  int error_count;
} Loader;

// Reports an error and, where `earlier` is not NULL, what it clashes with.
PRINTF_LIKE(4, 5)
static void refuse(Loader *loader, Span span, const Syntax *earlier, const char *format, ...) {
  if (loader->error_count++ >= MAX_ERRORS)
    return;
  va_list arguments;
  va_start(arguments, format);
  vreport_error(loader->diagnostics, span, format, arguments);
  va_end(arguments);
  if (earlier)
    report_note(loader->diagnostics, earlier->span, "the first is here");
}

// Enters a thing under its name, which no other in the map may have.
static void declare(Loader *loader, Map *map, Syntax *syntax, const char *problem) {
  void **slot = map_text_slot(loader->arena, map, syntax->text);
  if (*slot)
    refuse(loader, syntax->span, *slot, "`%s` %s", syntax->text, problem);
  else
    *slot = syntax;
}

static void check_block(Loader *loader, const Syntax *block) {
  static const char *const net_only[SYNTAX_RETURN + 1] = {[SYNTAX_INPUT] = "an input",
                                                          [SYNTAX_OUTPUT] = "an output",
                                                          [SYNTAX_LOSS] = "a loss",
                                                          [SYNTAX_METRIC] = "a metric",
                                                          [SYNTAX_OPTIMIZER] = "an optimizer"};
  Map formals = {0};
  EACH (formal, block->names)
    declare(loader, &formals, formal, "names two arguments");
  bool has_returned = false;
  EACH (statement, block->items) {
    if (net_only[statement->kind])
      refuse(loader, statement->span, NULL, "only a net has %s: a block takes arguments and returns results",
             net_only[statement->kind]);
    else if (has_returned)
      refuse(loader, statement->span, NULL, "this never runs: it follows the block's `return`");
    has_returned |= statement->kind == SYNTAX_RETURN;
  }
  if (!has_returned)
    refuse(loader, block->span, NULL, "block `%s` ends without a `return`", block->text);
}

static void check_net(Loader *loader, const Syntax *net) {
  Map reported = {0};
  bool has_result = false;
  EACH (statement, net->items) {
    if (statement->kind == SYNTAX_RETURN)
      refuse(loader, statement->span, NULL, "a net gives its results with `output name = ...`, not `return`");
    if (statement->kind == SYNTAX_LOSS || statement->kind == SYNTAX_OPTIMIZER ||
        statement->kind == SYNTAX_METRIC)
      declare(loader, &reported, statement, "is stated twice");
    has_result |= statement->kind == SYNTAX_OUTPUT || statement->kind == SYNTAX_LOSS ||
                  statement->kind == SYNTAX_METRIC || statement->kind == SYNTAX_RETURN;
  }
  const Syntax *optimizer = map_find_text(&reported, "optimizer");
  if (optimizer && !map_find_text(&reported, "loss"))
    refuse(loader, optimizer->span, NULL, "there is no `loss` for the optimizer to minimise");
  else if (!has_result)
    refuse(loader, net->span, NULL, "net `%s` computes nothing: it needs an `output` or a `loss`", net->text);
}

// Returns NULL, or why the file cannot be read.
static const char *read_text(Loader *loader, Source *source) {
  struct stat status;
  if (stat(source->path, &status) != 0)
    return strerror(errno);
  if (!S_ISREG(status.st_mode))
    return "it is not a regular file";
  if ((size_t)status.st_size > MAX_SOURCE_BYTES - loader->bytes || loader->files.count > MAX_FILES)
    return arena_printf(loader->arena, "a net's source is limited to %d MiB, in at most %d files",
                        MAX_SOURCE_BYTES >> 20, MAX_FILES);
  FILE *file = fopen(source->path, "rb");
  if (!file)
    return strerror(errno);
  char *text = arena_allocate(loader->arena, (size_t)status.st_size + 1);
  source->text = text;
  source->length = fread(text, 1, (size_t)status.st_size, file);
  loader->bytes += source->length;
  const char *problem = ferror(file) ? strerror(errno) : NULL;
  fclose(file);
  return problem;
}

static bool is_new_file(Loader *loader, const char *path) {
  char *real = realpath(path, NULL);
  void **slot = map_text_slot(loader->arena, &loader->files, real ? real : path);
  free(real);
  bool is_new = !*slot;
  *slot = loader;
  return is_new;
}

static SyntaxList parse_items(Loader *loader, const Source *source) {
  SyntaxList items;
  if (parse_source(loader->arena, loader->diagnostics, source, &items))
    return items;
  loader->error_count++;
  return (SyntaxList){0};
}

static const char *imported_path(Arena *arena, const Syntax *import) {
  const char *importer = import->span.source->path, *slash = strrchr(importer, '/');
  int folder_length = slash && import->text[0] != '/' ? (int)(slash + 1 - importer) : 0;
  return arena_printf(arena, "%.*s%s", folder_length, importer, import->text);
}

// `import` is NULL for the file being compiled. Where `text` is NULL the file is read.
static void load_file(Loader *loader, const char *path, const char *text, const Syntax *import) {
  if (!is_new_file(loader, path) || loader->error_count >= MAX_ERRORS)
    return;
  Source *source = NEW(loader->arena, Source);
  *source = (Source){path, text, text ? strlen(text) : 0};
  const char *problem = text ? NULL : read_text(loader, source);
  if (problem) {
    refuse(loader, import ? import->span : (Span){0}, NULL, "cannot read %s: %s", path, problem);
    return;
  }
  if (source->length >= 3 && memcmp(source->text, "\xef\xbb\xbf", 3) == 0) // a byte-order mark
    *source = (Source){path, source->text + 3, source->length - 3};

  SyntaxList items = parse_items(loader, source);
  EACH (item, items) {
    if (item->kind == SYNTAX_IMPORT) {
      load_file(loader, imported_path(loader->arena, item), NULL, item);
    } else if (item->kind != SYNTAX_NET) {
      declare(loader, &loader->definitions, item, "is defined twice");
      PUSH(loader->arena, loader->module->definitions, item);
      if (item->kind == SYNTAX_BLOCK)
        check_block(loader, item);
    } else if (!import && loader->module->net) {
      refuse(loader, item->span, loader->module->net, "a file has one net, and this is a second");
    } else if (!import) {
      loader->module->net = item;
      check_net(loader, item);
    }
  }
  if (!import && !loader->module->net && !loader->error_count)
    refuse(loader, (Span){source, 1, 0, 0}, NULL,
           "there is nothing to compile: the file has no `net name { ... }`");
}

static Syntax *find_constant(const Loader *loader, const char *name) {
  Syntax *definition = map_find_text(&loader->definitions, name);
  return definition && definition->kind == SYNTAX_CONST ? definition : NULL;
}

static void apply_define(Loader *loader, const char *define) {
  const char *name = arena_printf(loader->arena, "%.*s", (int)strcspn(define, "= "), define);
  Syntax *constant = find_constant(loader, name);
  if (!constant) {
    Words names = {0};
    EACH (definition, loader->module->definitions)
      if (definition->kind == SYNTAX_CONST)
        PUSH(loader->arena, names, definition->text);
    refuse(loader, (Span){0}, NULL, "-D %s: the net has no constant `%s`%s", define, name,
           suggestion(loader->arena, name, names));
    return;
  }
  Source *source = NEW(loader->arena, Source);
  const char *text = arena_printf(loader->arena, "const %s", define);
  *source = (Source){DEFINE_PATH, text, strlen(text)};
  SyntaxList items = parse_items(loader, source);
  if (items.count > 1)
    refuse(loader, items.items[1]->span, NULL, "-D takes one name=value");
  else if (items.count == 1)
    constant->value = items.items[0]->value;
}

bool load_module(Arena *arena, Diagnostics *diagnostics, const FrontOptions *options, Module *module) {
  *module = (Module){0};
  Loader loader = {.arena = arena, .diagnostics = diagnostics, .module = module};
  load_file(&loader, options->path, options->text, NULL);
  if (loader.error_count)
    return false;
  EACH (define, options->defines)
    apply_define(&loader, define);
  Syntax *batch = find_constant(&loader, "batch");
  if (batch && options->batch)
    batch->value = syntax_create(
        arena, (Syntax){.kind = SYNTAX_INTEGER, .span = batch->span, .integer = options->batch});
  return loader.error_count == 0;
}
