// Decides who a request is from, and so what it may see and do.
#pragma once
#include "http/guard.h"
#include "http/peer.h"
#include "http/tokens.h"

typedef struct {
	const char *const *allowed_hosts; // NULL-terminated
	const GArray *tokens;		  // NULL if there are none
	bool require_token;		  // on loopback too
	bool is_private;		  // only for root and the user that we run as
} Access;

typedef struct {
	uint64_t id; // a uid, or above all uids the number of a token
	bool sees_all;
	bool is_admin; // may attach probes and send data in
} Peer;

// authorization is that header, or NULL.
bool access_admit(const Access *access, int socket, GuardedHeaders headers,
		  const char *authorization, Peer *peer, GError **err);
