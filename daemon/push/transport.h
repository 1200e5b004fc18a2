// The HTTP side of pushing: requests, and what their answers mean.
//
// A server may take or refuse each profile of a request on its own, and answer with one of the
// errors, which names none of them. So a request holds one profile, and several go side by side.
#pragma once
#include "push/push.h"

#define MAX_PARALLEL_REQUESTS 32

typedef struct Transport Transport;

typedef enum { OUTCOME_TAKEN, OUTCOME_REFUSED, OUTCOME_AGAIN } Outcome;

typedef struct {
	long status;   // 0 if there was no answer
	char *problem; // with its remedy, in our own words; NULL if the server took it
	char *message; // the server's own, or ""
	Outcome outcome;
	bool is_in_doubt; // the server may have taken it all the same
	bool is_misdated; // refused for its time
	int64_t retry_after_ns;
	int64_t date_ns; // by the server's clock, or 0
} Reply;

// A request is given up soon after stop_fd becomes readable.
Transport *transport_new(const PushSettings *settings, int stop_fd);
void transport_free(Transport *transport);

// index is that of the body. The reply is borrowed.
typedef void ReplyTaker(void *context, guint index, const Reply *reply);

// Sends each body (GBytes) at once, and calls take once for each, as soon as its request ends.
void transport_post(Transport *transport, const GPtrArray *bodies, ReplyTaker *take, void *context);
