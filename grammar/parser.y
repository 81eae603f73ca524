/* The grammar of the .net language. Line breaks that end a statement arrive as ';': see lexer.l. */

%require "3.6"
%expect 0
%define api.pure full
%define api.token.prefix {TOKEN_}
%define api.value.type union
%define api.location.type {Span}
%define parse.error custom
%define parse.lac full
%locations
%param {Parser *parser}

%code requires {
#include "front/parse.h"
}

%code {
#define yylex(value, span, parser) next_token(parser, span)
#define yyerror(span, parser, message) parse_error(parser, *(span), "this is nested too deeply")
#define YYLLOC_DEFAULT(span, parts, count) \
  ((span) = (count) ? span_join(YYRHSLOC(parts, 1), YYRHSLOC(parts, count)) : span_end(YYRHSLOC(parts, 0)))

#define NODE(which, where, ...) \
  syntax_create(parser->arena, (Syntax){.kind = SYNTAX_##which, .span = where, __VA_ARGS__})
#define WORD(kind, span, ...) NODE(kind, span, .text = span_text(parser->arena, span), __VA_ARGS__)
#define APPEND(list, item) syntax_append(parser->arena, list, item)
#define EMPTY ((SyntaxList){0})
#define CHAIN(start, step) syntax_chain(parser->arena, start, step)
#define BINARY(operation, a, span, b) CHAIN(a, WORD(BINARY, span, .op = operation, .value = b))
}

%token YYEOF 0 "the end of the file"
%token NAME "a name" INTEGER "an integer" REAL "a number" STRING "a string"
%token NET "'net'" BLOCK "'block'" CONST "'const'" IMPORT "'import'" INPUT "'input'" OUTPUT "'output'"
%token PARAM "'param'" LOSS "'loss'" METRIC "'metric'" OPTIMIZER "'optimizer'" OVER "'over'" RETURN "'return'"
%token IF "'if'" THEN "'then'" ELSE "'else'" FOR "'for'" IN "'in'" AND "'and'" OR "'or'" NOT "'not'"
%token TRUE "'true'" FALSE "'false'" NONE "'none'"
%token PIPE "'|>'" RANGE "'..'" FLOOR_DIV "'//'" EQ "'=='" NE "'!='" LE "'<='" GE "'>='"

%left OR
%left AND
%precedence NOT
%nonassoc EQ NE '<' LE '>' GE
%left '+' '-'
%left '*' '/' FLOOR_DIV '%'
%precedence NEGATION

%nterm <Syntax *> item formal statement type weights expression pipe stage sequence call argument
%nterm <Syntax *> operand primary name subscript bound
%nterm <SyntaxList> formals formal_list body statements names stages arguments argument_list
%nterm <SyntaxList> elements expressions subscripts

%%

file
  : %empty
  | file ';'
  | file item  { parser->items = APPEND(parser->items, $item); }
  ;

item
  : IMPORT STRING ';'                { $$ = NODE(IMPORT, @2, .text = parse_string(parser, @2)); }
  | CONST NAME '=' expression ';'    { $$ = WORD(CONST, @2, .value = $expression); }
  | BLOCK NAME '(' formals ')' body  { $$ = WORD(BLOCK, @2, .names = $formals, .items = $body); }
  | NET NAME body                    { $$ = WORD(NET, @2, .items = $body); }
  ;

formals: %empty { $$ = EMPTY; } | formal_list | formal_list ',' { $$ = $1; };
formal_list: formal { $$ = APPEND(EMPTY, $1); } | formal_list ',' formal { $$ = APPEND($1, $3); };
formal: name | NAME '=' expression { $$ = WORD(NAMED, @1, .value = $expression); };

body: '{' statements '}' { $$ = $statements; };

statements
  : %empty                    { $$ = EMPTY; }
  | statements ';'            { $$ = $1; }
  | statements statement ';'  { $$ = APPEND($1, $statement); }
  | statements error ';'      { $$ = $1; }
  ;

statement
  : names '=' expression                { $$ = WORD(BIND, $1.items[0]->span, .names = $1, .value = $3); }
  | INPUT NAME ':' type                 { $$ = WORD(INPUT, @2, .other = $type); }
  | PARAM NAME ':' type '=' expression  { $$ = WORD(PARAM, @2, .value = $expression, .other = $type); }
  | OUTPUT NAME '=' expression          { $$ = WORD(OUTPUT, @2, .value = $expression); }
  | LOSS expression weights             { $$ = WORD(LOSS, @1, .value = $expression, .other = $weights); }
  | METRIC NAME '=' expression weights  { $$ = WORD(METRIC, @2, .value = $expression, .other = $weights); }
  | OPTIMIZER call                      { $$ = WORD(OPTIMIZER, @1, .value = $call); }
  | RETURN expressions                  { $$ = WORD(RETURN, @1, .items = $expressions); }
  ;

names: name { $$ = APPEND(EMPTY, $1); } | names ',' name { $$ = APPEND($1, $3); };
type: NAME '[' elements ']' { $$ = WORD(TYPE, @1, .items = $elements); };
weights: %empty { $$ = NULL; } | OVER expression { $$ = $expression; };

expression
  : pipe
  | IF expression THEN expression ELSE expression  { $$ = NODE(IF, @$, .value = $2, .other = $4, .last = $6); }
  ;

pipe: operand | pipe PIPE stage { $$ = CHAIN($1, $stage); };
stages: stage { $$ = APPEND(EMPTY, $1); } | stages PIPE stage { $$ = APPEND($1, $3); };

stage
  : NAME                                 { $$ = WORD(CALL, @1); }
  | call
  | FOR name IN sequence '{' stages '}'  { $$ = NODE(FOR, @1, .other = $name, .value = $sequence, .items = $stages); }
  ;

sequence: operand | operand RANGE operand { $$ = NODE(RANGE, @$, .value = $1, .other = $3); };

operand
  : primary
  | NOT operand                 { $$ = WORD(UNARY, @1, .op = OP_NOT, .value = $2); }
  | '-' operand %prec NEGATION  { $$ = WORD(UNARY, @1, .op = OP_NEG, .value = $2); }
  | operand OR operand          { $$ = BINARY(OP_OR, $1, @2, $3); }
  | operand AND operand         { $$ = BINARY(OP_AND, $1, @2, $3); }
  | operand EQ operand          { $$ = BINARY(OP_EQ, $1, @2, $3); }
  | operand NE operand          { $$ = BINARY(OP_NE, $1, @2, $3); }
  | operand '<' operand         { $$ = BINARY(OP_LT, $1, @2, $3); }
  | operand LE operand          { $$ = BINARY(OP_LE, $1, @2, $3); }
  | operand '>' operand         { $$ = BINARY(OP_GT, $1, @2, $3); }
  | operand GE operand          { $$ = BINARY(OP_GE, $1, @2, $3); }
  | operand '+' operand         { $$ = BINARY(OP_ADD, $1, @2, $3); }
  | operand '-' operand         { $$ = BINARY(OP_SUB, $1, @2, $3); }
  | operand '*' operand         { $$ = BINARY(OP_MUL, $1, @2, $3); }
  | operand '/' operand         { $$ = BINARY(OP_DIV, $1, @2, $3); }
  | operand FLOOR_DIV operand   { $$ = BINARY(OP_FLOOR_DIV, $1, @2, $3); }
  | operand '%' operand         { $$ = BINARY(OP_MOD, $1, @2, $3); }
  ;

primary
  : name
  | call
  | INTEGER                           { $$ = NODE(INTEGER, @1, .integer = parse_integer(parser, @1)); }
  | REAL                              { $$ = NODE(REAL, @1, .real = parse_real(parser, @1)); }
  | STRING                            { $$ = NODE(STRING, @1, .text = parse_string(parser, @1)); }
  | TRUE                              { $$ = NODE(BOOL, @1, .integer = 1); }
  | FALSE                             { $$ = NODE(BOOL, @1, .integer = 0); }
  | NONE                              { $$ = NODE(NONE, @1); }
  | '(' expression ')'                { $$ = $expression; }
  | '[' elements ']'                  { $$ = NODE(LIST, @$, .items = $elements); }
  | primary '[' subscripts comma ']'  { $$ = CHAIN($1, NODE(INDEX, span_join(@2, @5), .items = $subscripts)); }
  ;

name: NAME { $$ = WORD(NAME, @1); };
call: NAME '(' arguments ')' { $$ = WORD(CALL, @1, .items = $arguments); };

arguments: %empty { $$ = EMPTY; } | argument_list comma { $$ = $1; };
argument_list: argument { $$ = APPEND(EMPTY, $1); } | argument_list ',' argument { $$ = APPEND($1, $3); };
argument: expression | NAME '=' expression { $$ = WORD(NAMED, @1, .value = $expression); };

elements: %empty { $$ = EMPTY; } | expressions comma { $$ = $1; };
expressions: expression { $$ = APPEND(EMPTY, $1); } | expressions ',' expression { $$ = APPEND($1, $3); };

subscripts: subscript { $$ = APPEND(EMPTY, $1); } | subscripts ',' subscript { $$ = APPEND($1, $3); };

subscript
  : expression
  | bound ':' bound            { $$ = NODE(SLICE, @2, .value = $1, .other = $3); }
  | bound ':' bound ':' bound  { $$ = NODE(SLICE, @2, .value = $1, .other = $3, .last = $5); }
  ;

bound: %empty { $$ = NULL; } | expression;
comma: %empty | ',';

%%

static int yyreport_syntax_error(const yypcontext_t *context, Parser *parser) {
  yysymbol_kind_t symbols[YYNTOKENS];
  const char *expected[YYNTOKENS];
  int count = yypcontext_expected_tokens(context, symbols, YYNTOKENS);
  for (int at = 0; at < count; at++)
    expected[at] = yysymbol_name(symbols[at]);
  report_unexpected(parser, &(Mismatch){yysymbol_name(yypcontext_token(context)), expected, count});
  return 0;
}
