// Sends a recording to a dwell that accepts them. The file is the only buffer, so a link that is
// down costs no memory and loses nothing.
#pragma once
#include "cli/client.h"
#include "store/store.h"

// Asks whether it would be accepted.
bool send_check(const Client *client, Store *store, GError **err);

// A thread that follows a recording as it grows. Borrows both.
typedef struct Sender Sender;

Sender *sender_start(const Client *client, Store *store);
void sender_stop(Sender *sender);

// Sends whatever has not arrived yet. While the link is down it tries again for a while, unless
// interrupt_fd, if not -1, becomes readable.
bool send_rest(const Client *client, const char *path, int interrupt_fd, GError **err);
