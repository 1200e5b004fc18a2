// The HTTP side that `serve` and `view` share: its options, its sockets, and running until told
// to stop.
#pragma once
#include "cli/checkout.h"
#include "http/server.h"

typedef struct {
	GPtrArray *addresses, *allowed_hosts;
	const char *token_path, *certificate_path, *key_path;
	bool require_token;
	Checkout checkout;

	GArray *tokens;
	Tls tls;
	GPtrArray *listeners;
} Front;

void front_init(Front *front, Options *options, const char *listen_help);
void front_clear(Front *front);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Front, front_clear)

// Reads the files that the options name, and checks the addresses. state_dir may be NULL.
bool front_prepare(Front *front, const char *state_dir, GError **err);
// Also blocks the signals that stop us, so call it before starting threads.
bool front_listen(Front *front, GError **err);
// Serves until one of those signals comes. Logs the addresses and then greeting.
bool front_run(const Front *front, Service *service, const char *greeting, GError **err);
