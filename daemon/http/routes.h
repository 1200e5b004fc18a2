// Which path answers what, and to whom.
#pragma once
#include "http/request.h"

typedef enum { NEEDS_USER, NEEDS_NOTHING, NEEDS_ADMIN } Need;
// The form in which a route's clients expect an error.
typedef enum { DIALECT_API, DIALECT_PPROF, DIALECT_CONNECT } Dialect;

typedef struct {
	const char *pattern; // with * for any text
	const char *methods; // as an Allow header lists them
	bool (*answer)(Request *request, Answer *answer, GError **err);
	Dialect dialect;
	size_t max_body_bytes;
	Need need;
} Route;

// Never NULL: the last route says that there is nothing.
const Route *route_find(const char *path);

// Returns the HTTP status.
unsigned route_error(const Route *route, const GError *error, Answer *answer);
