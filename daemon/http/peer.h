// Who is at the other end of a local connection.
#pragma once
#include "base/error.h"

#include <stdint.h>

#define FULL_ACCESS_GROUP "dwell"

typedef struct {
	uint32_t uid;
	bool sees_all;
} Peer;

bool peer_identify(int socket, Peer *peer, GError **err);
