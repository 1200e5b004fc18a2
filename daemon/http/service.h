// What requests share, and how a query gets its data from a running capture.
#pragma once
#include "capture/capture.h"
#include "http/peer.h"

#define DEFAULT_WINDOW_NS (5 * MINUTE)

typedef struct {
	Capture *capture;
	const CaptureOptions *options;
	const Sink *sink;
	const char *const *allowed_hosts;
	int stop_fd; // becomes readable when the daemon is stopping

	GMutex lock; // for the rest
	GCond changed;
	GHashTable *requests; // ID(uid) to ID(how many of that user's are under way)
	int computing;
	int64_t others_cut_ns; // the last or next cut for a user without full rights
} Service;

// Refuses a user who has too many requests under way. Each success needs its service_leave().
bool service_enter(Service *service, const Peer *peer, GError **err);
void service_leave(Service *service, const Peer *peer);

// Waits out the query's seconds, if any, and until its window is stored. Gives up when the
// client at client_fd goes away.
bool service_window(Service *service, const Query *query, bool count_syscalls, int client_fd,
		    Span *window, GError **err);

// Around loading and analysing, which take memory and a CPU each.
void service_begin_computing(Service *service);
void service_end_computing(Service *service);
