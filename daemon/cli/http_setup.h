// The HTTP side that `serve` and `view` share: its options, its sockets, and running until told
// to stop.
#pragma once
#include "api/api.h"
#include "cli/source_setup.h"
#include "http/server.h"

typedef struct {
	GPtrArray *addresses, *allowed_hosts;
	const char *token_path, *certificate_path, *key_path;
	bool require_token;
	SourceSetup sources;

	GArray *tokens;
	Tls tls;
	GPtrArray *listeners;
} HttpSetup;

void http_setup_init(HttpSetup *http, Options *options, const char *listen_help);
void http_setup_clear(HttpSetup *http);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HttpSetup, http_setup_clear)

// Reads the files that the options name, and checks the addresses. state_dir may be NULL.
bool http_setup_prepare(HttpSetup *http, const char *state_dir, GError **err);
// Also blocks the signals that stop us, so call it before starting threads.
bool http_setup_listen(HttpSetup *http, GError **err);
// Serves until one of those signals comes. Logs the addresses and then greeting.
bool http_setup_run(const HttpSetup *http, Api *api, const char *greeting, GError **err);
