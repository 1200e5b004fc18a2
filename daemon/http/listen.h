// Listening sockets.
#pragma once
#include "base/error.h"

#define DEFAULT_ADDRESS "127.0.0.1:7117"
#define DEFAULT_SOCKET "/run/dwell/dwell.sock"

typedef struct {
	int fd;
	char *url;
	char *path;    // of a Unix socket, which is removed with the listener
	bool is_local; // the kernel can vouch for who is at the other end
	bool uses_tls;
} Listener;

typedef struct {
	bool has_tokens, has_certificate;
} ListenMeans;

// An address is HOST:PORT, a port alone, unix:PATH or an absolute path. Port 0 takes a free one.
// With a certificate, a TCP address uses TLS unless it starts with http://.
bool listeners_check(const GPtrArray *addresses, ListenMeans means, GError **err);
// Returns an array of Listener that closes them.
GPtrArray *listeners_open(const GPtrArray *addresses, ListenMeans means, GError **err);
