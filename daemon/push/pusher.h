// What push.c, which chooses the windows, shares with delivery.c, which sends them. All of it
// belongs to the pushing thread.
#pragma once
#include "push/cursor.h"
#include "push/transport.h"

#define CANNOT_PUSH "cannot push, and will try again"
#define CANNOT_NOTE "cannot note what was pushed, so a restart would repeat it"

struct Pusher {
	const PushSettings *settings;
	const PushTarget *target;
	Store *store;
	bool metrics[METRIC_COUNT];
	GPtrArray *labels;
	int stop_fd;
	GThread *thread;

	// The thread's own.
	Transport *transport;
	Cursor cursor;
	int64_t boot_ns;	// as of the last look at the clocks
	int64_t server_boot_ns; // the same by the server's clock; 0 until it has answered
	guint width;		// how many requests go side by side
	int64_t backoff_ns;
	int64_t quiet_until_ns; // monotonic; no request before then
	GHashTable *warned;	// kinds of warning, to ID(when it was last given)

	GMutex lock; // for the rest
	PushCounts counts;
	char *problem; // the latest
};

// Returns false if it was cut short by push_stop().
bool pusher_rest(const Pusher *pusher, int64_t until_ns);
// kind is a literal. detail is for the log only.
void pusher_warn(Pusher *pusher, const char *kind, const char *problem, const char *detail);
void pusher_count(Pusher *pusher, PushCounts more);

// Sends the uploads that are not done yet. Returns whether all are; if not, it has backed off.
bool pusher_send(Pusher *pusher, const GPtrArray *uploads);
// Puts off the next request, for longer each time.
void pusher_back_off(Pusher *pusher, int64_t retry_after_ns);
// Sets server_boot_ns.
bool pusher_ask_for_date(Pusher *pusher, GError **err);
