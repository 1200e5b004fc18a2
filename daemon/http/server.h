// HTTP, with a thread for each connection so that a request can simply wait out its seconds.
#pragma once
#include "http/route.h"

typedef struct Server Server;

// As PEM text; NULL if no listener uses TLS.
typedef struct {
	char *certificate, *key;
} Tls;

// The server borrows all that this refers to.
typedef struct {
	const GPtrArray *listeners;
	Tls tls;
	Access access;
	const Route *routes;
	const void *context; // for each Request
} ServerSettings;

Server *server_start(const ServerSettings *settings, GError **err);
// Interrupts the requests that are waiting, and waits for the rest.
void server_stop(Server *server);
