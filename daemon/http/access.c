#include "http/access.h"

#include <unistd.h>

#define FIRST_TOKEN_ID (1ULL << 32)

// A page that rebinds its own name to us has no token, so with one any Host will do. A browser
// adds a Basic password by itself, so the Origin still matters.
static bool admit_token(const Access *access, const GuardedHeaders *headers,
			const char *authorization, Peer *peer, GError **err)
{
	const Token *token = tokens_match(access->tokens, authorization);

	if (!token)
		return fail(
			err, ERROR_UNAUTHENTICATED,
			"the token is not one of this daemon's; send one from its --token-file, as Bearer or as a Basic password");
	*peer = (Peer){ FIRST_TOKEN_ID + (token - (const Token *)access->tokens->data), true,
			token->is_admin };
	return guard_request(headers, (const char *const[]){ headers->host, NULL }, err);
}

static bool admit_user(const Access *access, int socket, Way way, Peer *peer, GError **err)
{
	uint32_t uid;

	if (!peer_uid(socket, &uid))
		return fail(
			err, ERROR_DENIED,
			"cannot tell which user is asking; keep the connection open in both directions, or use the Unix socket");
	if (access->is_private && uid && uid != geteuid())
		return fail(err, ERROR_DENIED,
			    "this shows another user's recording; ask them for the file");
	bool sees_all = uid == geteuid() || peer_has_full_access(socket, uid);
	*peer = (Peer){ uid, sees_all, sees_all && way == WAY_UNIX };
	return true;
}

bool access_admit(const Access *access, int socket, GuardedHeaders headers,
		  const char *authorization, Peer *peer, GError **err)
{
	Way way = peer_way(socket);

	if (way == WAY_UNIX) // No browser can reach it, and clients make up a name for it.
		headers.host = NULL;
	if (authorization && access->tokens)
		return admit_token(access, &headers, authorization, peer, err);
	if (way == WAY_NETWORK || (way == WAY_LOOPBACK && access->require_token))
		return fail(
			err, ERROR_UNAUTHENTICATED,
			"this address needs a token; send it as Bearer or as a Basic password, or give dwell --token-file");
	return guard_request(&headers, access->allowed_hosts, err) &&
	       admit_user(access, socket, way, peer, err);
}
