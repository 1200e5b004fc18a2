#include "http/guard.h"

#include <arpa/inet.h>
#include <string.h>

static char *without_port(const char *host)
{
	const char *colon = strrchr(host, ':');
	bool has_port = colon && !colon[1 + strspn(colon + 1, "0123456789")];
	return g_ascii_strdown(host, has_port ? colon - host : -1);
}

// Someone else's name that resolves to loopback is how DNS rebinding gets in.
static bool is_our_name(const char *host, const char *const *allowed)
{
	g_autofree char *name = without_port(host);
	struct in_addr address;

	if (!strcmp(name, "localhost") || !strcmp(name, "[::1]") ||
	    (inet_pton(AF_INET, name, &address) == 1 &&
	     ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET))
		return true;
	for (; *allowed; allowed++)
		if (!g_ascii_strcasecmp(name, *allowed) || !g_ascii_strcasecmp(host, *allowed))
			return true;
	return false;
}

static bool is_same_origin(const char *origin, const char *host)
{
	const char *rest = g_str_has_prefix(origin, "http://")	? origin + strlen("http://") :
			   g_str_has_prefix(origin, "https://") ? origin + strlen("https://") :
								  NULL;
	return rest && host && !g_ascii_strcasecmp(rest, host);
}

bool guard_request(const GuardedHeaders *headers, const char *const *allowed_hosts, GError **err)
{
	if (headers->host && !is_our_name(headers->host, allowed_hosts))
		return fail(
			err, ERROR_DENIED,
			"the Host \"%.100s\" is not this daemon's; use localhost, or start it with --allow-host NAME",
			headers->host);
	// An image, a frame or a script tag sends no Origin. Following a link is harmless.
	bool is_embedded = headers->fetch_site && g_str_has_suffix(headers->fetch_site, "-site") &&
			   g_strcmp0(headers->fetch_destination, "document") != 0;
	if (is_embedded || (headers->origin && !is_same_origin(headers->origin, headers->host)))
		return fail(
			err, ERROR_DENIED,
			"a page from another Origin may not use this daemon; open the daemon's own address instead");
	return true;
}
