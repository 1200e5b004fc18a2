// The HTTP side of pushing: requests, and what their answers mean.
//
// Pyroscope takes or refuses each profile of a request on its own, and answers with one of the
// errors, which names none of them. So a request holds one profile, and several go side by side.
#pragma once
#include "push/push.h"

#define MAX_PARALLEL_REQUESTS 32

typedef struct Link Link;

typedef enum { FATE_TAKEN, FATE_REFUSED, FATE_AGAIN } Fate;

typedef struct {
	long status;   // 0 if there was no answer
	char *problem; // with its remedy, in our own words; NULL if the server took it
	char *message; // the server's own, or ""
	Fate fate;
	bool is_in_doubt; // the server may have taken it all the same
	bool is_misdated; // refused for its time
	int64_t retry_after_ns;
	int64_t date_ns; // by the server's clock, or 0
} Reply;

// A request is given up soon after stop_fd becomes readable.
Link *link_new(const PushOptions *options, int stop_fd);
void link_free(Link *link);

// index is that of the body. The reply is borrowed.
typedef void ReplyTaker(void *context, guint index, const Reply *reply);

// Sends each body (GBytes) at once, and calls take once for each, as soon as its request ends.
void link_post(Link *link, const GPtrArray *bodies, ReplyTaker *take, void *context);
