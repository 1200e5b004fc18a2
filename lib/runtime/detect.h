// Recognises a language runtime in a binary. Only workers use this.
#pragma once
#include "object/image.h"
#include "records.h"

// False if it is not CPython. For a version that we do not know, minor is 0. interpreter_at is
// counted from where the file's code at code_offset is mapped.
bool detect_python(const Image *image, uint64_t code_offset, struct python_layout *layout);
