// Downloads through the real worker and library, from a server in this process.
#include "test.h"

#include "base/fd.h"
#include "proc/fetcher.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#define FILE_BYTES 10000
#define PATIENCE_MS 60000
#define SIZED "HTTP/1.0 200 OK\r\nContent-Length: " G_STRINGIFY(FILE_BYTES) "\r\n\r\n"
#define UNSIZED "HTTP/1.0 200 OK\r\n\r\n"

typedef struct {
	int socket;
	char *url;
	Fetcher *fetcher;
} Server;

static GAsyncQueue *warnings;

static void on_warning(const char *build_id, const char *reason)
{
	g_async_queue_push(warnings, g_strdup(build_id));
}

static Server server_start(uint32_t max_seconds)
{
	struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(address);
	Server server = { socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0) };

	g_assert_false(server.socket < 0 || bind(server.socket, (void *)&address, size) ||
		       listen(server.socket, 8) ||
		       getsockname(server.socket, (void *)&address, &size));
	warnings = g_async_queue_new_full(g_free);
	server.url = g_strdup_printf("http://127.0.0.1:%u", ntohs(address.sin_port));
	server.fetcher = fetcher_new((FetcherOptions){ server.url, FILE_BYTES, 2ULL * FILE_BYTES,
						       max_seconds, on_warning });
	return server;
}

static void server_stop(Server *server)
{
	fetcher_free(server->fetcher);
	g_assert_cmpint(g_async_queue_length(warnings), ==, 0);
	g_async_queue_unref(warnings);
	g_free(server->url);
	close(server->socket);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Server, server_stop)

// The next request must be for this file. Returns its connection.
static int ask(Server *server, const char *build_id)
{
	g_autofree char *expected = g_strdup_printf("GET /buildid/%s/debuginfo ", build_id);
	char request[4096] = "";

	g_assert_cmpint(fetcher_open(server->fetcher, build_id), ==, -1);
	g_assert_cmpint(poll(&(struct pollfd){ server->socket, POLLIN }, 1, PATIENCE_MS), ==, 1);
	int connection = accept4(server->socket, NULL, NULL, SOCK_CLOEXEC);
	g_assert_cmpint(read(connection, request, sizeof(request) - 1), >, 0);
	assert_contains(request, expected);
	return connection;
}

static void answer(Server *server, const char *build_id, const char *head, size_t bytes)
{
	auto_fd connection = ask(server, build_id);
	g_autofree char *body = g_strnfill(bytes, 'x');
	g_autofree char *reply = g_strconcat(head, body, NULL);

	g_assert_cmpint(send(connection, reply, strlen(reply), MSG_NOSIGNAL), ==, strlen(reply));
}

static void assert_arrives(Server *server, const char *build_id)
{
	auto_fd fd = -1;
	struct stat status;

	for (int ms = 0; ms < PATIENCE_MS && (fd = fetcher_open(server->fetcher, build_id)) < 0;
	     ms++)
		g_usleep(1000);
	g_assert_cmpint(fstat(fd, &status), ==, 0);
	g_assert_cmpint(status.st_size, ==, FILE_BYTES);
	g_assert_cmpuint(status.st_nlink, ==, 0);
}

static void assert_fails(Server *server, const char *build_id)
{
	g_autofree char *warned = g_async_queue_timeout_pop(warnings, PATIENCE_MS * 1000ULL);

	g_assert_cmpstr(warned, ==, build_id);
	g_assert_cmpint(fetcher_open(server->fetcher, build_id), ==, -1);
}

static void fetch(Server *server, const char *build_id)
{
	answer(server, build_id, SIZED, FILE_BYTES);
	assert_arrives(server, build_id);
}

TEST(a_full_cache_drops_the_least_used_file_and_does_not_fetch_it_again)
{
	g_auto(Server) server = server_start(60);

	fetch(&server, "aaaa");
	fetch(&server, "bbbb");
	assert_arrives(&server, "aaaa");
	fetch(&server, "cccc");
	assert_arrives(&server, "aaaa");
	g_assert_cmpint(fetcher_open(server.fetcher, "bbbb"), ==, -1);
	fetch(&server, "dddd");
}

TEST(a_miss_is_remembered_and_is_no_failure)
{
	g_auto(Server) server = server_start(60);

	answer(&server, "aaaa", "HTTP/1.0 404 Not Found\r\n\r\n", 20);
	fetch(&server, "bbbb");
	g_assert_cmpint(fetcher_open(server.fetcher, "aaaa"), ==, -1);
	fetch(&server, "cccc");
}

TEST(a_file_that_is_too_large_or_cut_short_is_refused)
{
	g_auto(Server) server = server_start(60);

	answer(&server, "aaaa", UNSIZED, FILE_BYTES + 1);
	assert_fails(&server, "aaaa");
	fetch(&server, "bbbb");
	answer(&server, "cccc", SIZED, FILE_BYTES / 2);
	assert_fails(&server, "cccc");
	fetch(&server, "dddd");
}

TEST(a_silent_server_is_given_up)
{
	g_auto(Server) server = server_start(2);
	auto_fd connection = ask(&server, "aaaa");

	assert_fails(&server, "aaaa");
}

// Without the cancellation this would take the 30 s after which the library gives up.
TEST(stopping_does_not_wait_for_a_server)
{
	Server server = server_start(60);
	auto_fd connection = ask(&server, "aaaa");
	int64_t start_ns = monotonic_ns();

	server_stop(&server);
	g_assert_cmpint(monotonic_ns() - start_ns, <, 20 * SECOND);
}
