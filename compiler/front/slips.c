#include "front/slips.h"

#include <ctype.h>
#include <string.h>

#define COMPARISONS "'==' '!=' '<' '<=' '>' '>='"

bool is_in(const char *token, const char *tokens) {
  return strstr(tokens, token) != NULL;
}

bool is_operator(const char *token) {
  return is_in(token, COMPARISONS " '+' '-' '*' '/' '//' '%' 'and' 'or'");
}

bool is_expected(const Mismatch *mismatch, const char *token) {
  for (int at = 0; at < mismatch->count; at++)
    if (strcmp(mismatch->expected[at], token) == 0)
      return true;
  return false;
}

// How a statement or an item that starts with this word is written, or NULL.
static const char *form_of(const char *word) {
  static const char *const forms[][2] = {{"net", "net name { ... }"},
                                         {"block", "block name(a, b=default) { ... }"},
                                         {"def", "block name(a, b=default) { ... }"},
                                         {"class", "block name(a, b=default) { ... }"},
                                         {"const", "const name = value"},
                                         {"import", "import \"path.net\""},
                                         {"input", "input name: float[sizes]"},
                                         {"param", "param name: float[sizes] = first"},
                                         {"output", "output name = value"},
                                         {"metric", "metric name = value"},
                                         {"loss", "loss value"},
                                         {"optimizer", "optimizer adam(lr=1e-3)"},
                                         {"let", "name = value"},
                                         {"var", "name = value"}};
  for (int at = 0; at < COUNT_OF(forms); at++)
    if (strcmp(word, forms[at][0]) == 0)
      return forms[at][1];
  return NULL;
}

// A slip in the fixed part of a statement, before any value. Returns NULL for another.
static const char *advice_on_form(const Parser *parser, const Mismatch *mismatch) {
  Span opening = parser->opening.span;
  const char *form = form_of(span_text(parser->arena, opening));
  size_t length = (size_t)(parser->current.span.begin - opening.begin);
  bool follows_opening = parser->previous.span.begin == opening.begin;
  bool is_in_value = is_expected(mismatch, "'|>'") ||
                     memchr(parser->source->text + opening.begin, '=', length) ||
                     (is_expected(mismatch, "'none'") && !follows_opening);
  if (form && !is_in_value)
    return arena_printf(parser->arena, ": the form is `%s`", form);
  if (is_expected(mismatch, "'net'") && is_in(mismatch->found, "a name"))
    return ": outside a net or block, a value is named by `const name = value`";
  return NULL;
}

// A slip where a line starts. Returns NULL for another.
static const char *advice_on_opening(const Mismatch *mismatch) {
  const char *found = mismatch->found;
  if (is_in(found, "'//' '/'"))
    return ": a comment starts with `#`";
  if (is_operator(found))
    return ": to continue a line, put the operator at its end";
  if (is_in(found, "'if'"))
    return ": `if` gives a value, as in `y = if training then a else b`";
  if (is_in(found, "'net' 'block' 'const' 'import'"))
    return ": it belongs outside any net or block";
  return NULL;
}

// A slip after the names that a statement binds. Returns NULL for another.
static const char *advice_on_binding(const Mismatch *mismatch) {
  if (is_in(mismatch->found, "'(' '|>'"))
    return ": a result needs a name, as in `y = relu(x)`";
  return is_operator(mismatch->found) ? ": a name is bound once, so give the new value another" : NULL;
}

// A slip within an expression. Returns NULL for another.
static const char *advice_on_value(const Parser *parser, const Mismatch *mismatch) {
  const char *found = mismatch->found;
  bool follows_operand = is_expected(mismatch, "'+'");
  int bracket = parser->brackets.count ? parser->brackets.items[parser->brackets.count - 1].kind : 0;
  if (is_in(found, COMPARISONS) && follows_operand)
    return ": comparisons do not chain, so write `a < b and b < c`";
  if (is_operator(found) && is_expected(mismatch, "'|>'") && !follows_operand)
    return ": `|>` binds more loosely, so put the pipe in parentheses";
  if (is_in(found, "'for'"))
    return ": a loop is a stage of a pipe, as in `x |> for i in 0..3 { f }`";
  if (is_in(found, "'if'") && is_expected(mismatch, "'|>'"))
    return ": the form is `if condition then a else b`";
  if (is_in(found, "'if'") && is_expected(mismatch, "'none'"))
    return ": put the `if` in parentheses";
  if (is_in(found, "','") && bracket == '(' && follows_operand)
    return ": a list is written in square brackets, as in [3, 3]";
  if (is_in(found, "'..'") && bracket == '[')
    return ": write `:` for a whole axis, and `first:end` for a part of one";
  return NULL;
}

const char *advice_on_slip(const Parser *parser, const Mismatch *mismatch) {
  const char *found = mismatch->found, *advice = NULL;
  if (is_expected(mismatch, "'output'") || is_expected(mismatch, "'net'"))
    advice = advice_on_opening(mismatch);
  else if (mismatch->count == 2 && is_expected(mismatch, "'='") && is_expected(mismatch, "','"))
    advice = advice_on_binding(mismatch);
  else if (is_in(found, "'('") && !is_expected(mismatch, "'none'") && is_expected(mismatch, "a name") &&
           span_text(parser->arena, parser->previous.span)[0] == ',')
    advice = ": several results are bound without brackets, as in `y, h, c = lstm(x, 8)`";
  advice = advice ? advice : advice_on_value(parser, mismatch);
  if (!advice && *found == '\'' && isalpha((unsigned char)found[1]) && is_expected(mismatch, "a name"))
    return ", which is a keyword";
  advice = advice ? advice : advice_on_form(parser, mismatch);
  return advice ? advice : "";
}
