#include "http/listen.h"

#include "base/fd.h"
#include "base/text.h"
#include "http/peer.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>

typedef union {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
	struct sockaddr_un local;
	struct sockaddr_storage storage;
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

static bool parse_host(char *host, uint16_t port, Address *address)
{
	if (host[0] == '[' && g_str_has_suffix(host, "]")) {
		host[strlen(host) - 1] = '\0';
		address->v6 = (struct sockaddr_in6){ AF_INET6, htons(port) };
		return inet_pton(AF_INET6, host + 1, &address->v6.sin6_addr) == 1;
	}
	address->v4 = (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons(port) };
	return !*host || inet_pton(AF_INET, strcmp(host, "localhost") ? host : "127.0.0.1",
				   &address->v4.sin_addr) == 1;
}

static bool parse_inet(const char *text, ListenMeans means, Address *address, GError **err)
{
	const char *colon = strrchr(text, ':');
	g_autofree char *host = colon ? g_strndup(text, colon - text) : g_strdup("localhost");
	uint64_t port;

	if (!text_parse_number(colon ? colon + 1 : text, 0, UINT16_MAX, &port, NULL) ||
	    !parse_host(host, port, address))
		return fail(err, ERROR_USAGE,
			    "not an address; write it like " DEFAULT_ADDRESS
			    ", [::1]:7117 or unix:/PATH");
	if (means.has_tokens || address_is_loopback(&address->storage))
		return true;
	return fail(
		err, ERROR_USAGE,
		"beyond loopback dwell cannot tell who is asking, so it needs a token; add --token-file FILE, or use 127.0.0.1:%u",
		(unsigned)port);
}

static bool parse_any(const char *text, ListenMeans means, Address *address, GError **err)
{
	if (g_str_has_prefix(text, "unix:") || text[0] == '/')
		return parse_unix(text[0] == '/' ? text : text + strlen("unix:"), address, err);
	if (g_str_has_prefix(text, "https://") && !means.has_certificate)
		return fail(err, ERROR_USAGE, "https needs --tls-cert and --tls-key");
	bool has_scheme = g_str_has_prefix(text, "http://") || g_str_has_prefix(text, "https://");
	return parse_inet(has_scheme ? strstr(text, "//") + 2 : text, means, address, err);
}

static bool parse(const char *text, ListenMeans means, Address *address, GError **err)
{
	*address = (Address){ .storage = {} };
	if (parse_any(text, means, address, err))
		return true;
	g_prefix_error(err, "--listen %s: ", text);
	return false;
}

bool listeners_check(const GPtrArray *addresses, ListenMeans means, GError **err)
{
	for (guint i = 0; i < addresses->len; i++)
		if (!parse(addresses->pdata[i], means, &(Address){}, err))
			return false;
	return true;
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
	// So that [::] and 0.0.0.0 can be given together.
	if (address->any.sa_family == AF_INET6)
		setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ 1 }, sizeof(int));
	// At boot, the address of a container bridge may not exist yet.
	if (address->any.sa_family != AF_UNIX)
		setsockopt(fd, IPPROTO_IP, IP_FREEBIND, &(int){ 1 }, sizeof(int));
	if (address->any.sa_family != AF_UNIX)
		return !setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) &&
		       !bind(fd, &address->any, sizeof(address->v6));
	prepare_path(address);
	mode_t mask = umask(0111);
	int result = bind(fd, &address->any, sizeof(address->local));
	umask(mask);
	return !result;
}

static char *url_of(int fd, const Address *address, const char *scheme)
{
	Address bound = { .storage = {} };
	char host[INET6_ADDRSTRLEN];

	getsockname(fd, &bound.any, &(socklen_t){ sizeof(bound) });
	if (address->any.sa_family == AF_UNIX)
		return g_strconcat("unix:", address->local.sun_path, NULL);
	if (address->any.sa_family == AF_INET6)
		return g_strdup_printf("%s://[%s]:%u", scheme,
				       inet_ntop(AF_INET6, &bound.v6.sin6_addr, host, sizeof(host)),
				       ntohs(bound.v6.sin6_port));
	return g_strdup_printf("%s://%s:%u", scheme,
			       inet_ntop(AF_INET, &bound.v4.sin_addr, host, sizeof(host)),
			       ntohs(bound.v4.sin_port));
}

static Listener *listener_open(const char *text, ListenMeans means, GError **err)
{
	Address address;
	if (!parse(text, means, &address, err))
		return NULL;

	auto_fd fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || !bind_to(fd, &address) || listen(fd, SOMAXCONN))
		return fail_null(
			err, ERROR_FAILED, "cannot listen on %s: %s; %s", text, g_strerror(errno),
			errno == EADDRINUSE ?
				"stop what uses it (another dwell?), or choose another with --listen" :
				"choose another with --listen");
	bool is_unix = address.any.sa_family == AF_UNIX;
	bool uses_tls = means.has_certificate && !is_unix && !g_str_has_prefix(text, "http://");
	Listener listener = { .url = url_of(fd, &address, uses_tls ? "https" : "http"),
			      .path = is_unix ? g_strdup(address.local.sun_path) : NULL,
			      .is_local = is_unix || address_is_loopback(&address.storage),
			      .uses_tls = uses_tls };
	listener.fd = fd_steal(&fd);
	return g_memdup2(&listener, sizeof(listener));
}

static void listener_free(Listener *listener)
{
	if (listener->path)
		unlink(listener->path);
	fd_clear(&listener->fd);
	g_free(listener->url);
	g_free(listener->path);
	g_free(listener);
}

GPtrArray *listeners_open(const GPtrArray *addresses, ListenMeans means, GError **err)
{
	g_autoptr(GPtrArray) listeners =
		g_ptr_array_new_with_free_func((GDestroyNotify)listener_free);

	for (guint i = 0; i < addresses->len; i++) {
		Listener *listener = listener_open(addresses->pdata[i], means, err);
		if (!listener)
			return NULL;
		g_ptr_array_add(listeners, listener);
	}
	return g_steal_pointer(&listeners);
}
