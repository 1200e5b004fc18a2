// How a worker gives up the daemon's rights.
#pragma once
#include "base/error.h"

#include <stdint.h>

// Becomes the user nobody, unless the process has no privileges to begin with. The daemon's own
// user owns the history and has full rights on its socket. Needs CAP_SETUID and CAP_SETGID.
bool sandbox_leave_user(void);
bool sandbox_drop_capabilities(void);

// Gives up, for good, everything but memory and the descriptors that the process has or is
// sent: root, capabilities, and every syscall that names a path, a socket or a process.
bool sandbox_enter(uint64_t memory_bytes, GError **err);
