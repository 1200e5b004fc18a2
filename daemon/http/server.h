// HTTP, with a thread for each connection so that a request can simply wait out its seconds.
#pragma once
#include "http/service.h"

typedef struct Server Server;

// As PEM text; NULL if no listener uses TLS.
typedef struct {
	char *certificate, *key;
} Tls;

// Borrows the listeners and everything that service refers to. Only the fields of service above
// stop_fd need be set.
Server *server_start(const GPtrArray *listeners, const Tls *tls, const Service *service,
		     GError **err);
// Interrupts the requests that are waiting, and waits for the rest.
void server_stop(Server *server);
