// Asks a daemon.
#pragma once
#include "base/error.h"

#include <stdint.h>

// Whether a SOURCE names a daemon: http://..., unix:PATH, HOST:PORT, or a socket's path.
bool is_daemon_address(const char *source);

// parameters holds names and values in turn. wait_ns is how long the daemon will rightly take.
// The notes that come with the answer are added to notes. Its error becomes ours.
GBytes *client_get(const char *address, const char *path, const GPtrArray *parameters,
		   int64_t wait_ns, GPtrArray *notes, GError **err);
