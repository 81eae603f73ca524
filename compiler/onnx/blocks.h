// Blocks that spell out, in .net, the ONNX operators for which the language has no operation of its own.
#ifndef ONNX_BLOCKS_H
#define ONNX_BLOCKS_H

#include <stdint.h>

#include "support/writer.h"

typedef uint64_t BlockSet;

BlockSet block_named(const char *name); // empty where there is none

// Writes these blocks, and those that they call.
void write_blocks(Writer *out, BlockSet wanted);

#endif
