// Asks a daemon.
#pragma once
#include "cli/options.h"

#include <stdint.h>

// Whether a SOURCE names a daemon: http://..., unix:PATH, HOST:PORT, or a socket's path.
bool is_daemon_address(const char *source);

// Paths, borrowed from the Options; NULL if not given.
typedef struct {
	const char *token_path, *authority_path;
} Credentials;

void credentials_add_options(Credentials *credentials, Options *options);

typedef struct {
	char *address, *token, *authority_path;
} Client;

// Of several tokens in the file, it takes one with no more rights than needed.
Client *client_new(const char *address, Credentials credentials, bool needs_admin, GError **err);
void client_free(Client *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Client, client_free)

typedef struct {
	const char *path;
	const GPtrArray *parameters; // names and values in turn, or NULL
	GBytes *body;		     // makes it a POST
	int64_t wait_ns;	     // how long the daemon will rightly take
	GPtrArray *notes;	     // gets those that come with the answer, if not NULL
	const int *stop;	     // if not NULL, gives up once this is set
} ClientRequest;

// The daemon's error becomes ours. It is ERROR_UNAVAILABLE if trying again may help.
GBytes *client_ask(const Client *client, ClientRequest ask, GError **err);
