// Sends history to Pyroscope, window by window, from a thread of its own. It reads the store like
// any query, so capture never waits for it and an outage costs no memory.
#pragma once
#include "cli/options.h"
#include "http/service.h"

#include <jansson.h>

// The text is borrowed from the Options.
typedef struct {
	const char *url, *tenant, *auth_file, *ca_file;
	const char *metrics, *labels; // separated by commas
	uint32_t services;
} PushOptions;

// Also sets the defaults.
void push_add_options(Options *options, PushOptions *push);
bool push_check(const PushOptions *options, GError **err);

// NULL without an error if there is no URL. Borrows options and sink until push_stop().
Pusher *push_start(const PushOptions *options, const Sink *sink, const char *state_dir,
		   GError **err);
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
