// Who is at the other end of a connection, as far as the kernel can vouch for it.
#pragma once
#include "base/error.h"

#include <stdint.h>
#include <sys/socket.h>

#define FULL_ACCESS_GROUP "dwell"

typedef enum { WAY_UNIX, WAY_LOOPBACK, WAY_NETWORK } Way;

bool address_is_loopback(const struct sockaddr_storage *address);
Way peer_way(int socket);
// Fails for WAY_NETWORK, and for a client that has closed its side.
bool peer_uid(int socket, uint32_t *uid);
bool peer_has_full_access(int socket, uint32_t uid);
// Equal for the connections of one local user, or from one address (for IPv6, one /64).
uint64_t peer_source(int socket);
