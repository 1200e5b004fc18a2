// Bounds how many connections clients hold, and for how long. The HTTP library knows only a limit
// on silence, which a client escapes by sending or reading a byte now and then.
#pragma once
#include "base/error.h"

#include <stdint.h>

#define MAX_CONNECTIONS 1024
#define MAX_CONNECTIONS_EACH 256
#define IDLE_SECONDS 15

// Any thread may call these.
typedef struct Connections Connections;
typedef struct Connection Connection;

Connections *connections_new(void);
// All must have been removed.
void connections_free(Connections *all);

// The socket must stay open until its removal.
Connection *connections_add(Connections *all, int socket);
void connections_remove(Connection *connection);

// Fails for one that came when there were too many. That one is closed shortly.
bool connection_check(const Connection *connection, GError **err);
// For access_admit(), on the connection's own thread.
bool *connection_is_direct(Connection *connection);
// Closes it unless this is called again in the time that so many bytes may take.
void connection_expect(Connection *connection, size_t bytes);
// Lifts the deadline while we are the ones who take time.
void connection_hold(Connection *connection);
