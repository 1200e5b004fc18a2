// Decides who a request is from, and so what it may see and do.
#pragma once
#include "http/guard.h"
#include "http/peer.h"
#include "http/tokens.h"
#include "http/user_token.h"

typedef struct {
	const char *const *allowed_hosts; // NULL-terminated
	const GArray *tokens;		  // NULL if there are none
	bool require_token;		  // on loopback too
	bool is_private;		  // only for root and the user that we run as
	SigningKey key;
} Access;

// What a request says of itself.
typedef struct {
	GuardedHeaders headers;
	const char *authorization; // that header, or NULL
	bool is_forwarded;	   // it has a header that proxies add
} Claims;

typedef struct {
	uint64_t id; // a uid, or above all uids the number of a token
	bool sees_all;
	bool is_admin; // may attach probes and send data in
	bool has_token;
} Peer;

// is_direct belongs to the connection and starts as false. It spares later requests the look at the
// client's process.
bool access_admit(const Access *access, int socket, Claims claims, bool *is_direct, Peer *peer,
		  GError **err);
