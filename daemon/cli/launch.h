// Starts the command that `record` follows, as if the user had run it without us.
#pragma once
#include "base/error.h"

#include <sys/types.h>

typedef struct {
	bool used_sudo;
	uid_t uid;
	gid_t gid;
} Caller;

// The user who called sudo, if that is how we became root.
Caller caller_find(void);

typedef struct {
	pid_t pid;
	int socket;
} Launch;

// Forks a child that waits to be released. Call it before any thread is started and before
// signals, limits or the umask are changed, since the command inherits those.
bool launch_prepare(Launch *launch, char **argv, Caller caller, GError **err);
// Returns 0 once the command runs, or the errno of its failure to start.
int launch_release(Launch *launch);
// Ends a child that was never released.
void launch_cancel(Launch *launch);
