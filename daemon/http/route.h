// What a server needs to know about the paths that it answers.
#pragma once
#include "http/request.h"

typedef enum { NEEDS_USER, NEEDS_NOTHING, NEEDS_ADMIN } Need;

typedef struct {
	unsigned status;
	const char *code;    // as gRPC and Connect name it
	const char *message; // safe for a terminal
} Failure;

typedef bool RouteHandler(Request *request, Answer *answer, GError **err);

typedef struct {
	const char *pattern; // with * at its end for any text
	const char *methods; // as an Allow header lists them
	RouteHandler *answer;
	// For clients that expect an error in a form of their own. Returns the status.
	unsigned (*explain)(Failure failure, Answer *answer);
	size_t max_body_bytes;
	Need need;
} Route;

// The first that fits. The last one's pattern must be "*".
const Route *route_find(const Route *routes, const char *path);

// Replaces the answer, and returns the HTTP status.
unsigned route_error(const Route *route, const GError *error, Answer *answer);
