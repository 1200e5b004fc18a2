// The host as a daemon in a container reaches it: through pid 1, whose pid namespace it shares.
// Outside a container all of this is the daemon's own.
#pragma once
#include <stdbool.h>

// The folder that is the host's "/". Our own if pid 1 is closed to us.
const char *host_root(void);

// Borrowed, and read only once.
const char *host_name(void);

// Moves this thread, and all that it starts, into the host's namespace of that kind, such as
// "cgroup". Returns whether it is there.
bool host_join(const char *kind);
// Whether it can do that.
bool host_can_be_joined(void);

// Whether pids are the host's, and so all of its processes can be seen.
bool host_shares_pids(void);
// Whether pid 1's files and namespaces can be opened.
bool host_is_open(void);

// Where the host has mounted the cgroups that tell services apart, as it names that folder; NULL
// if nowhere. The second is a hierarchy of version 1.
const char *host_cgroups(void);
const char *host_cgroups_v1(void);
