// Gives a local user a token with their own rights to read.
#include "api/handlers.h"

#include "base/clock.h"

// With a token that could be traded for a new one, none would ever end.
bool token_route(Request *request, Answer *answer, GError **err)
{
	if (request->peer.has_token)
		return fail(err, ERROR_DENIED,
			    "a token gets no other token; run `dwell token` on the daemon's host");
	g_autofree char *token = user_token_new(&request->access->key, request->peer.id,
						clock_ns(CLOCK_BOOTTIME));
	answer_json(answer, json_pack("{ss ss}", "token", token, "scope",
				      request->peer.sees_all ? "all" : "own"));
	return true;
}
