// `netc import`: an ONNX model becomes FOLDER/model.net and FOLDER/model.safetensors.
#ifndef ONNX_IMPORT_H
#define ONNX_IMPORT_H

#include "front/front.h"

// The model is at options->path, and options->defines set its symbolic sizes. Says in `out` what was written.
// Returns false after reporting why it cannot be imported.
bool import_onnx(Arena *arena, Diagnostics *diagnostics, const FrontOptions *options, const char *folder,
                 Writer *out);

#endif
