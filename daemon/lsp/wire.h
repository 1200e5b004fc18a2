// The Language Server Protocol's framing, on standard input and output.
#pragma once
#include "report/report.h"

#define MAX_MESSAGE_BYTES (64u << 20)

typedef enum {
	WIRE_MESSAGE,
	WIRE_NOT_JSON,
	WIRE_QUIET, // the deadline passed
	WIRE_CLOSED,
	WIRE_BROKEN, // err says how
} WireEvent;

// pending keeps what has arrived beyond a message. Caller frees the message.
WireEvent wire_read(GString *pending, int64_t deadline_ns, json_t **message, GError **err);

// Takes the message, and adds the protocol's version.
void wire_send(json_t *message);
// Takes parameters.
void wire_notify(const char *method, json_t *parameters);
