#include "http/access.h"

#include "base/clock.h"
#include "http/relay_check.h"

#include <unistd.h>

#define FIRST_TOKEN_ID (1ULL << 32)

static bool admit_user(const Access *access, uint32_t uid, bool is_in_group, Peer *peer,
		       GError **err)
{
	if (access->is_private && uid && uid != geteuid())
		return fail(err, ERROR_DENIED,
			    "this shows another user's recording; ask them for the file");
	*peer = (Peer){ .id = uid, .sees_all = !uid || uid == geteuid() || is_in_group };
	return true;
}

// A user's token does not open an address that the user could not reach without it.
static bool admit_token(const Access *access, const char *offered, ConnectionKind kind, Peer *peer,
			GError **err)
{
	const Token *token = access->tokens ? tokens_match(access->tokens, offered) : NULL;
	uint32_t uid;

	if (token) {
		*peer = (Peer){ FIRST_TOKEN_ID + (token - (const Token *)access->tokens->data),
				true, token->is_admin };
		return true;
	}
	if (kind == CONNECTION_NETWORK || !is_user_token(offered))
		return fail(
			err, ERROR_UNAUTHENTICATED,
			"the token is not one of this daemon's; send one from its --token-file, as Bearer or as a Basic password");
	if (!user_token_check(&access->key, offered, clock_ns(CLOCK_BOOTTIME), &uid))
		return fail(
			err, ERROR_UNAUTHENTICATED,
			"the token has ended, or is not this daemon's; get a new one with `dwell token` on its host");
	return admit_user(access, uid, user_is_in_group(uid), peer, err);
}

static bool refuse_relay(const Access *access, const LocalClient *client, const char *evidence,
			 GError **err)
{
	g_autofree char *address = !access->is_private ?
					   g_strdup("") :
				   client->our_port ?
					   g_strdup_printf(" localhost:%u", client->our_port) :
					   g_strconcat(" unix:", client->our_path, NULL);

	return fail(
		err, ERROR_UNAUTHENTICATED,
		"this request may come through a proxy or a tunnel (%s), so it needs a token; run `dwell token%s` on this host, and send that as Bearer or as a Basic password",
		evidence, address);
}

static bool check_direct(const Access *access, const LocalClient *client, bool is_forwarded,
			 bool *is_direct, GError **err)
{
	const char *evidence = is_forwarded ? "it has a forwarding header" : NULL;

	if (!evidence && !*is_direct && !relay_check(client, &evidence, err))
		return false;
	*is_direct = !evidence;
	return !evidence || refuse_relay(access, client, evidence, err);
}

// Whoever put a user in the group has decided that what this user relays may see everything.
static bool admit_local(const Access *access, int socket, const Claims *claims, bool *is_direct,
			Peer *peer, GError **err)
{
	LocalClient client;

	if (!peer_identify(socket, &client))
		return fail(
			err, ERROR_DENIED,
			"cannot tell which user is asking; keep the connection open in both directions, or use the Unix socket");
	bool is_in_group = user_is_in_group(client.uid) || peer_is_in_group(socket);
	if ((!is_in_group || access->is_private) &&
	    !check_direct(access, &client, claims->is_forwarded, is_direct, err))
		return false;
	if (!guard_request(&claims->headers, access->allowed_hosts, err) ||
	    !admit_user(access, client.uid, is_in_group, peer, err))
		return false;
	peer->is_admin = peer->sees_all && !client.our_port;
	return true;
}

// A page that rebinds its own name to us has no token, so with one any Host will do. A browser
// adds a Basic password by itself, so the Origin still matters.
bool access_admit(const Access *access, int socket, Claims claims, bool *is_direct, Peer *peer,
		  GError **err)
{
	g_autofree char *offered = token_offered(claims.authorization);
	ConnectionKind kind = peer_connection_kind(socket);

	if (claims.authorization && (access->tokens || is_user_token(offered))) {
		const char *const any_host[] = { claims.headers.host, NULL };
		return admit_token(access, offered, kind, peer, err) && (peer->has_token = true) &&
		       guard_request(&claims.headers, any_host, err);
	}
	if (kind == CONNECTION_NETWORK || (kind == CONNECTION_LOOPBACK && access->require_token))
		return fail(
			err, ERROR_UNAUTHENTICATED,
			"this address needs a token; send it as Bearer or as a Basic password, or give dwell --token-file");
	if (kind == CONNECTION_UNIX) // No browser can reach it, and clients make up a name for it.
		claims.headers.host = NULL;
	return admit_local(access, socket, &claims, is_direct, peer, err);
}
