// Advice for the usual slips of syntax, most of which are habits from other languages.
#ifndef FRONT_SLIPS_H
#define FRONT_SLIPS_H

#include "front/parse.h"

// Whether a token is among several, which are written as the grammar names them: "'+' '-'".
bool is_in(const char *token, const char *tokens);
bool is_operator(const char *token);
bool is_expected(const Mismatch *mismatch, const char *token);

// What to add to the message about the parser's current token; often "".
const char *advice_on_slip(const Parser *parser, const Mismatch *mismatch);

#endif
