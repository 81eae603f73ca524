// The tables of runtime/core/net.h, in which the generated code describes its net.
#ifndef EMIT_TABLES_H
#define EMIT_TABLES_H

#include "plan/plan.h"
#include "support/writer.h"

// "netc_execute_train", and the same for "prepare" and "steps".
const char *program_symbol(Arena *arena, const char *what, netc_program_kind kind);
const char *program_name(netc_program_kind kind);

void write_tables(Writer *out, const Plan *plan);

#endif
