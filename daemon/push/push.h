// Sends history to a server, window by window, from a thread of its own. It reads the store like
// any query, so capture never waits for it and an outage costs no memory.
#pragma once
#include "push/target.h"
#include "store/store.h"

#include <jansson.h>

#define DEFAULT_PUSH_METRICS "cpu,offcpu"

typedef struct Pusher Pusher;

// The text is borrowed.
typedef struct {
	const char *urls[PUSH_TARGETS]; // for each of push_targets; at most one is not NULL
	const char *tenant, *auth_file, *ca_file;
	const char *metrics, *labels; // separated by commas
	uint32_t services;
	// Set by push_check(); NULL if nothing is pushed.
	const PushTarget *target;
	const char *url;
} PushSettings;

bool push_check(PushSettings *settings, GError **err);

// The settings must be checked, and have a URL. Borrows them and the store until push_stop().
Pusher *push_start(const PushSettings *settings, Store *store, const char *state_dir, GError **err);
// What is not sent yet goes after the next start.
void push_stop(Pusher *pusher);

typedef struct {
	int64_t until_ns; // all before this Unix time is dealt with; 0 until that is known
	uint64_t sent, refused, unconfirmed; // profiles
	uint64_t failed_requests;
	int64_t skipped_ns;
	bool is_failing;
} PushCounts;

PushCounts push_counts(Pusher *pusher);
// Holds nothing that the server said, which can name anyone's services.
json_t *push_status(Pusher *pusher);
