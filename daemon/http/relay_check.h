// Runs relay_evidence() where a client that makes it block holds up only its own user.
#pragma once
#include "http/peer.h"

// Fails with ERROR_UNAVAILABLE if there is no answer in time. Any thread may call it.
bool relay_check(const LocalClient *client, const char **evidence, GError **err);
