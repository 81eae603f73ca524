/* The tokens of the .net language, and the filter that decides which line breaks end a statement. */

%top{
#include "front/parse.h"
#include "grammar/parser.h"
}

%{
#define YY_DECL static int scan(Parser *parser, yyscan_t yyscanner)
#define YY_USER_ACTION parser->scanned = (Span){parser->source, parser->line, parser->scanned.end, parser->scanned.end + yyleng};
#define REFUSE(...) return parse_error(parser, parser->scanned, __VA_ARGS__), TOKEN_YYerror
%}

%option reentrant 8bit never-interactive nodefault noinput nounput noyywrap warn

DIGITS    [0-9]+
EXPONENT  [eE][-+]?{DIGITS}
NAME      [A-Za-z_][A-Za-z0-9_]*
TAIL      [\x80-\xbf]
NON_ASCII [\xc2-\xdf]{TAIL}|(\xe0[\xa0-\xbf]|[\xe1-\xec\xee\xef]{TAIL}|\xed[\x80-\x9f]){TAIL}|(\xf0[\x90-\xbf]|[\xf1-\xf3]{TAIL}|\xf4[\x80-\x8f]){TAIL}{2}
QUOTE     '|`|\xe2\x80[\x98\x99\x9c\x9d\x9e]

%%

[ \t]+|#[^\r\n]*  ;
\r\n?|\n          { parser->line++; return '\n'; }

"net"       return TOKEN_NET;
"block"     return TOKEN_BLOCK;
"const"     return TOKEN_CONST;
"import"    return TOKEN_IMPORT;
"input"     return TOKEN_INPUT;
"output"    return TOKEN_OUTPUT;
"param"     return TOKEN_PARAM;
"loss"      return TOKEN_LOSS;
"metric"    return TOKEN_METRIC;
"optimizer" return TOKEN_OPTIMIZER;
"over"      return TOKEN_OVER;
"return"    return TOKEN_RETURN;
"if"        return TOKEN_IF;
"then"      return TOKEN_THEN;
"else"      return TOKEN_ELSE;
"for"       return TOKEN_FOR;
"in"        return TOKEN_IN;
"and"       return TOKEN_AND;
"or"        return TOKEN_OR;
"not"       return TOKEN_NOT;
"true"      return TOKEN_TRUE;
"false"     return TOKEN_FALSE;
"none"      return TOKEN_NONE;

"|>"  return TOKEN_PIPE;
".."  return TOKEN_RANGE;
"//"  return TOKEN_FLOOR_DIV;
"=="  return TOKEN_EQ;
"!="  return TOKEN_NE;
"<="  return TOKEN_LE;
">="  return TOKEN_GE;
[-+*/%<>=()\[\]{},:;]  return yytext[0];

{NAME}                                                {
  if (yyleng > MAX_NAME_LENGTH)
    REFUSE("a name has at most %d characters", MAX_NAME_LENGTH);
  return TOKEN_NAME;
}
{DIGITS}/".."                                         return TOKEN_INTEGER;
{DIGITS}                                              return TOKEN_INTEGER;
({DIGITS}("."[0-9]*)?|"."{DIGITS}){EXPONENT}?         return TOKEN_REAL;
\"([ !#-~\t]|{NON_ASCII})*\"                          return TOKEN_STRING;

\"[^"\r\n]*\"  REFUSE("this string holds a control character, or text that is not UTF-8");
\"[^"\r\n]*    REFUSE("this string is not closed on its line");
{QUOTE}        REFUSE("a string is written in straight double quotes, as in \"same\"");
"**"|"^"       REFUSE("there is no `%s` operator: write pow(x, y)", yytext);
"@"            REFUSE("there is no `@` operator: write matmul(a, b)");
"&"+|"|"+|"!"  REFUSE("there is no `%s` operator: write `and`, `or` or `not`, and `|>` for a pipe", yytext);
"."            REFUSE("unexpected `.`: values have no members; write shape(x) or x |> relu");
\xc2\xa0       REFUSE("this is a no-break space (U+00A0): replace it with an ordinary one");
{NON_ASCII}    REFUSE("unexpected `%s`: outside comments and strings, only ASCII is allowed", yytext);
[!-~]          REFUSE("unexpected `%s`", yytext);
.              REFUSE("unexpected byte 0x%02x: a .net file is UTF-8 text", (unsigned char)yytext[0]);

%%

static bool is_among(int token, const int *tokens, int count) {
  while (count > 0 && tokens[count - 1] != token)
    count--;
  return count > 0;
}

// Whether a statement goes on past a line break between these two tokens.
static bool joins(int before, int after) {
  static const int trailing[] = {'+', '-', '*', '/', '%', '<', '>', '=', ',', TOKEN_FLOOR_DIV, TOKEN_EQ,
                                 TOKEN_NE, TOKEN_LE, TOKEN_GE, TOKEN_AND, TOKEN_OR, TOKEN_NOT, TOKEN_PIPE,
                                 TOKEN_RANGE, TOKEN_IF, TOKEN_THEN, TOKEN_ELSE, TOKEN_OVER};
  static const int leading[] = {'{', TOKEN_PIPE, TOKEN_THEN, TOKEN_ELSE, TOKEN_OVER};
  return is_among(before, trailing, COUNT_OF(trailing)) || is_among(after, leading, COUNT_OF(leading));
}

static int innermost_bracket(const Parser *parser) {
  return parser->brackets.count ? parser->brackets.items[parser->brackets.count - 1].kind : 0;
}

// The braces of a block or net, as opposed to those of a loop.
static bool is_in_body(const Parser *parser) {
  return parser->brackets.count == 1 && innermost_bracket(parser) == '{' && parser->item != TOKEN_CONST;
}

// Scans the next token that is not a line break. Returns whether it passed one.
static bool scan_ahead(Parser *parser) {
  bool broke = false, in_loop = innermost_bracket(parser) == '{' && !is_in_body(parser);
  int kind;
  while ((kind = scan(parser, parser->scanner)) == '\n' || (kind == ';' && in_loop))
    broke = true;
  parser->ahead = (Token){kind, kind == TOKEN_YYEOF ? span_end(parser->current.span) : parser->scanned};
  return broke;
}

// Statements stand outside all brackets, or in the body of a block or net, whose `}` ends the last of them.
static bool statement_ends(const Parser *parser, bool broke) {
  int next = parser->ahead.kind;
  bool in_body = is_in_body(parser);
  if (parser->brackets.count && !in_body)
    return false;
  return next == (in_body ? '}' : TOKEN_YYEOF) || (broke && !joins(parser->current.kind, next));
}

static void track_brackets(Parser *parser, Token token) {
  int open = innermost_bracket(parser);
  if (!open && (token.kind == TOKEN_CONST || token.kind == TOKEN_BLOCK || token.kind == TOKEN_NET))
    parser->item = token.kind;
  if (token.kind == '(' || token.kind == '[' || token.kind == '{')
    PUSH(parser->arena, parser->brackets, token);
  else if (open && token.kind == (open == '(' ? ')' : open == '[' ? ']' : '}'))
    parser->brackets.count--;
}

int next_token(Parser *parser, Span *span) {
  parser->previous = parser->current;
  track_brackets(parser, parser->previous);
  parser->is_holding = !parser->is_holding && statement_ends(parser, scan_ahead(parser));
  parser->current = parser->is_holding ? (Token){';', span_end(parser->previous.span)} : parser->ahead;
  int before = parser->previous.kind;
  if (before == ';' || (before == '{' && is_in_body(parser)) || (before == '}' && !parser->brackets.count))
    parser->opening = parser->current;
  *span = parser->current.span;
  return parser->error_count < MAX_ERRORS ? parser->current.kind : TOKEN_YYEOF;
}

bool parse_source(Arena *arena, Diagnostics *diagnostics, const Source *source, SyntaxList *items) {
  Parser parser = {.arena = arena, .diagnostics = diagnostics, .source = source, .line = 1};
  parser.current = (Token){';', {source, 1, 0, 0}};
  yylex_init(&parser.scanner);
  yy_scan_bytes(source->text, (int)source->length, parser.scanner);
  yyparse(&parser);
  yylex_destroy(parser.scanner);
  *items = parser.items;
  return parser.error_count == 0;
}
