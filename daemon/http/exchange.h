// One request and its answer, between the HTTP library and the routes.
#pragma once
#include "http/libmicrohttpd.h"
#include "http/server.h"

// What all exchanges of a server share.
typedef struct {
	ServerSettings settings;
	Turns turns;
} Exchanges;

// The library's callbacks. The first takes Exchanges; the socket's context must be a Connection.
enum MHD_Result exchange_step(void *exchanges, struct MHD_Connection *http, const char *path,
			      const char *method, const char *version, const char *body,
			      size_t *body_size, void **state);
void exchange_end(void *unused, struct MHD_Connection *http, void **state,
		  enum MHD_RequestTerminationCode why);
