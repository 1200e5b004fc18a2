// Sends history to a Pyroscope server.
#pragma once
#include "cli/options.h"
#include "http/service.h"

#include <jansson.h>

typedef struct {
	const char *url;
} PushOptions;

// Also sets the defaults.
void push_add_options(Options *options, PushOptions *push);
bool push_check(const PushOptions *push, GError **err);

// NULL, with no error, if there is nowhere to push.
Pusher *push_start(const PushOptions *push, const Sink *sink, const char *state_dir, GError **err);
void push_stop(Pusher *pusher);
json_t *push_status(Pusher *pusher);
