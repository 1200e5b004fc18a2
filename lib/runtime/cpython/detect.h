// Recognises CPython in a program or a library of any name, and finds where its version keeps
// threads, frames and code objects. bpf/python.h walks those. Only workers use this.
#pragma once
#include "abi/records.h"
#include "elf/image.h"

// False if the file holds no CPython. For a version that we do not know, minor is 0.
// interpreter_at is counted from where the file's code at code_offset is mapped.
bool cpython_detect(const Image *image, uint64_t code_offset, struct python_layout *layout);
