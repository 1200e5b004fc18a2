#pragma once
#include "base/error.h"

#include <stdint.h>

// Gives up, for good, everything but memory and the descriptors that the process has or is
// sent: root, capabilities, and every syscall that names a path, a socket or a process.
bool sandbox_enter(uint64_t memory_bytes, GError **err);
