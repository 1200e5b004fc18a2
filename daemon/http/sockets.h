// The kernel's lists of sockets, as /proc shows them to anyone.
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
	uint64_t inode; // 0 if no process holds it
	uint32_t uid;
	uint16_t port, remote_port;
	bool is_tcp, is_listening;
	bool is_to_loopback;
} InetSocket;

typedef struct {
	uint64_t inode;
	// It listens, or was accepted from a socket that does or did.
	bool is_server;
} UnixSocket;

// Of the network namespace that the process is in. Empty if it has gone.
GArray *sockets_inet(pid_t pid);
GArray *sockets_unix(pid_t pid);
