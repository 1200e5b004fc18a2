// Tells a local client that asks for itself from a relay: a proxy or a tunnel, whose user is not
// the one who asks. The bytes can be the same, so it goes by what else the client's process holds.
#pragma once
#include "http/peer.h"

// Why the client may be a relay, as a constant clause such as "its process accepts connections", or
// NULL if it is none. Can block for as long as that process likes.
const char *relay_evidence(const LocalClient *client);
