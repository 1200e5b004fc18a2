// The kernel's and the C library's frames that every stack passes through, and that say nothing
// about the program. These take names, since text is drawn from a report's JSON alone.
#pragma once
#include "model/dict.h"

// Whether a kernel frame is where an interrupt came in, and so was not called by the one above.
bool frame_enters_interrupt(const Dict *dict, uint32_t frame);
// Where a syscall or a preemption enters or leaves the kernel.
bool function_enters_kernel(const char *function);
bool function_starts_kernel_thread(const char *function);

// The C library itself. Not its loader, where time is worth a path.
bool module_is_libc(const char *path);
// The libraries that start threads and processes for others.
bool module_spawns_for_others(const char *path);
