// Waits for the end of a recording: its process exits, its time is up, or a signal comes.
#pragma once
#include "base/error.h"

#include <stdint.h>
#include <sys/types.h>

typedef struct {
	int signal_fd, pid_fd;
	pid_t child; // 0 if the process is not ours
} Watch;

typedef enum { WATCH_EXITED, WATCH_TIMED_OUT, WATCH_INTERRUPTED } WatchEnd;

// pid is 0 for none. Blocks the signals that end a recording, so call it before starting threads.
bool watch_start(Watch *watch, pid_t pid, bool is_child, GError **err);
void watch_clear(Watch *watch);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Watch, watch_clear)

// A timeout_ns of 0 is none. A signal that was sent to us alone is passed on to our child.
WatchEnd watch_wait(const Watch *watch, int64_t timeout_ns);
bool watch_has_signal(const Watch *watch);

// Waits for the child, and returns its status as a shell would.
int watch_reap(const Watch *watch);
