// Who is at the other end of a connection, as far as the kernel can vouch for it.
#pragma once
#include "base/error.h"

#include <stdint.h>
#include <sys/socket.h>
#include <sys/un.h>

#define FULL_ACCESS_GROUP "dwell"

typedef enum { CONNECTION_UNIX, CONNECTION_LOOPBACK, CONNECTION_NETWORK } ConnectionKind;

bool address_is_loopback(const struct sockaddr_storage *address);
ConnectionKind peer_connection_kind(int socket);

typedef struct {
	uint32_t uid;
	// On loopback, the client's socket and the port that it reached. Otherwise 0.
	uint64_t inode;
	uint16_t our_port;
	// On a Unix socket, the process that connected (0 if we cannot see it), and to which path.
	pid_t pid;
	char our_path[sizeof(((struct sockaddr_un *)NULL)->sun_path) + 1];
} LocalClient;

// Fails for CONNECTION_NETWORK, and for a client that has closed its side.
bool peer_identify(int socket, LocalClient *client);

// Whether the user database has them in FULL_ACCESS_GROUP.
bool user_is_in_group(uint32_t uid);
// The same by the groups that the process has, which only a Unix socket tells.
bool peer_is_in_group(int socket);

// Equal for the connections of one local user, or from one address (for IPv6, one /64).
uint64_t peer_source(int socket);
