// A kind of server that profiles can be pushed to. A new one is a file that fills in a PushTarget,
// and a line in push_targets. Windows, the cursor, retries and the rate are the pusher's.
#pragma once
#include "fleet/uploads.h"

// What an answer's body says.
typedef struct {
	char *message;	  // the server's own, or ""; the caller frees it
	bool is_final;	  // it refuses the profile, and sending that again would not help
	bool is_invalid;  // it finds fault with the profile itself
	bool is_misdated; // with its time
} Complaint;

typedef struct {
	const char *name;	   // for messages
	const char *option, *help; // that takes its URL
	const char *example_url;
	const char *path;	   // added to the URL, unless that ends with it
	const char *content_type;  // of requests, and of the answer to one that it takes
	const char *header;	   // a line for each request, or NULL
	const char *tenant_header; // its name

	int64_t max_age_ns;	    // of what it takes, by its own clock
	const char *max_age_reason; // follows "because"
	// With a clock that is further off than this, it would refuse even the latest profiles.
	int64_t max_ahead_ns, max_behind_ns;
	int64_t active_ns; // for how long it counts a service as active
	size_t bytes_per_second;

	bool is_long_reply_final; // one past our limit counts as a refusal

	UploadFormat format;
	// Whether its profiles can have a label of this name, besides a service's.
	bool (*has_label)(const char *name);
	Complaint (*read_complaint)(long status, const GString *body);
} PushTarget;

// Its defaults. Its rate is four times this one, and shared by all hosts of a tenant, and its burst
// is twice a request's most.
#define PYROSCOPE_LIMITS(encoder)                                                               \
	.max_age_ns = 58 * MINUTE, .max_ahead_ns = 5 * MINUTE, .max_behind_ns = 55 * MINUTE,    \
	.active_ns = 10 * MINUTE, .bytes_per_second = 1000000,                                  \
	.format = {                                                                             \
		.max_bytes = 1000000, .max_stacks = 16000, .max_depth = 1000, .encode = encoder \
	}

extern const PushTarget pyroscope_target, otlp_target;

enum { PUSH_TARGETS = 2 };
extern const PushTarget *const push_targets[PUSH_TARGETS];
