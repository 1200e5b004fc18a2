// The HTTP side of pushing: one request at a time, and what its answer means.
#pragma once
#include "fleet/push.h"

typedef struct Link Link;

typedef struct {
	long status;   // 0 if there was no answer
	char *problem; // with its remedy, in our own words; NULL if the server took all
	char *message; // the server's own, or ""
	bool is_invalid;
	bool is_in_doubt; // the server may have taken it all the same
	int64_t retry_after_ns;
} Reply;

void reply_clear(Reply *reply);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reply, reply_clear)

typedef enum { FATE_TAKEN, FATE_REFUSED, FATE_AGAIN } Fate;

// What became of the profile with that id.
Fate reply_fate(const Reply *reply, const char *id);

// A request is given up soon after stop_fd becomes readable.
Link *link_new(const PushOptions *options, int stop_fd);
void link_free(Link *link);

Reply link_post(Link *link, GBytes *body);
