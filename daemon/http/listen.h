// Listening sockets. Only local ones: the kernel can vouch for who is at the other end.
#pragma once
#include "base/error.h"

#define DEFAULT_ADDRESS "127.0.0.1:7117"
#define DEFAULT_SOCKET "/run/dwell/dwell.sock"

typedef struct {
	int fd;
	char *url;
	char *path; // of a Unix socket, which listener_free() removes
} Listener;

// address is HOST:PORT, a port alone, unix:PATH or an absolute path. Port 0 takes a free one.
bool listener_check(const char *address, GError **err);
Listener *listener_open(const char *address, GError **err);
void listener_free(Listener *listener);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listener, listener_free)
