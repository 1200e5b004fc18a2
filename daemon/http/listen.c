#include "http/listen.h"

#include "base/fd.h"
#include "base/text.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>

#define BACKLOG 128

typedef union {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
	struct sockaddr_un local;
} Address;

static bool parse_unix(const char *path, Address *address, GError **err)
{
	address->local.sun_family = AF_UNIX;
	if (path[0] != '/' ||
	    g_strlcpy(address->local.sun_path, path, sizeof(address->local.sun_path)) >=
		    sizeof(address->local.sun_path))
		return fail(err, ERROR_USAGE,
			    "a socket needs an absolute path of at most %zu bytes",
			    sizeof(address->local.sun_path) - 1);
	return true;
}

static bool parse_inet(const char *text, Address *address, GError **err)
{
	const char *colon = strrchr(text, ':');
	g_autofree char *host = colon ? g_strndup(text, colon - text) : g_strdup("localhost");
	uint64_t port;

	if (!text_parse_number(colon ? colon + 1 : text, 0, UINT16_MAX, &port, NULL))
		return fail(err, ERROR_USAGE,
			    "not an address; write it like " DEFAULT_ADDRESS " or unix:/PATH");
	if (!strcmp(host, "[::1]")) {
		address->v6 = (struct sockaddr_in6){ AF_INET6, htons(port), 0, in6addr_loopback,
						     0 };
		return true;
	}
	address->v4 = (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons(port) };
	if (inet_pton(AF_INET, strcmp(host, "localhost") ? host : "127.0.0.1",
		      &address->v4.sin_addr) == 1 &&
	    ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET)
		return true;
	return fail(
		err, ERROR_USAGE,
		"dwell listens only on loopback, where it can tell who is asking; use 127.0.0.1:%u, and reach it from elsewhere through an SSH tunnel",
		(unsigned)port);
}

static bool parse(const char *text, Address *address, GError **err)
{
	*address = (Address){};
	if (g_str_has_prefix(text, "unix:") ? parse_unix(text + strlen("unix:"), address, err) :
	    text[0] == '/'		    ? parse_unix(text, address, err) :
					      parse_inet(text, address, err))
		return true;
	g_prefix_error(err, "--listen %s: ", text);
	return false;
}

bool listener_check(const char *address, GError **err)
{
	return parse(address, &(Address){}, err);
}

// A daemon that was killed leaves its socket behind. Anything else there is left alone.
static void prepare_path(const Address *address)
{
	const char *path = address->local.sun_path;
	g_autofree char *directory = g_path_get_dirname(path);
	auto_fd probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct stat status;

	if (!mkdir(directory, 0755))
		chmod(directory, 0755);
	if (!lstat(path, &status) && S_ISSOCK(status.st_mode) &&
	    connect(probe, &address->any, sizeof(address->local)) && errno == ECONNREFUSED)
		unlink(path);
}

// Anyone may connect to the Unix socket; what they see depends on who they are.
static bool bind_to(int fd, const Address *address)
{
	if (address->any.sa_family != AF_UNIX)
		return !setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) &&
		       !bind(fd, &address->any, sizeof(address->v6));
	prepare_path(address);
	mode_t mask = umask(0111);
	int result = bind(fd, &address->any, sizeof(address->local));
	umask(mask);
	return !result;
}

static char *url_of(int fd, const Address *address)
{
	Address bound = {};
	socklen_t size = sizeof(bound);
	char host[INET_ADDRSTRLEN];

	getsockname(fd, &bound.any, &size);
	if (address->any.sa_family == AF_UNIX)
		return g_strconcat("unix:", address->local.sun_path, NULL);
	if (address->any.sa_family == AF_INET6)
		return g_strdup_printf("http://[::1]:%u", ntohs(bound.v6.sin6_port));
	return g_strdup_printf("http://%s:%u",
			       inet_ntop(AF_INET, &bound.v4.sin_addr, host, sizeof(host)),
			       ntohs(bound.v4.sin_port));
}

Listener *listener_open(const char *text, GError **err)
{
	Address address;
	if (!parse(text, &address, err))
		return NULL;

	auto_fd fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || !bind_to(fd, &address) || listen(fd, BACKLOG))
		return fail_null(
			err, ERROR_FAILED, "cannot listen on %s: %s; %s", text, g_strerror(errno),
			errno == EADDRINUSE ?
				"stop what uses it (another dwell?), or choose another with --listen" :
				"choose another with --listen");
	Listener listener = { .url = url_of(fd, &address),
			      .path = address.any.sa_family == AF_UNIX ?
					      g_strdup(address.local.sun_path) :
					      NULL };
	listener.fd = g_steal_fd(&fd);
	return g_memdup2(&listener, sizeof(listener));
}

void listener_free(Listener *listener)
{
	if (listener->path)
		unlink(listener->path);
	fd_clear(&listener->fd);
	g_free(listener->url);
	g_free(listener->path);
	g_free(listener);
}
