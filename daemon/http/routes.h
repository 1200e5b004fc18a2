// What each path answers. Knows nothing of the HTTP library.
#pragma once
#include "http/service.h"

#define NOTE_HEADER "X-Dwell-Note"

typedef struct {
	Service *service;
	const char *path;
	const GPtrArray *parameters; // name, value, name, value...
	Peer peer;
	int client_fd;
} Request;

typedef struct {
	const char *content_type;
	GBytes *body;
	char *file_name;  // to save it as, or NULL
	GPtrArray *notes; // for formats that have no room for them, or NULL
} Answer;

void answer_clear(Answer *answer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Answer, answer_clear)

// For a client that has been identified.
bool route_request(const Request *request, Answer *answer, GError **err);
// For anyone.
bool route_health(Service *service, Answer *answer, GError **err);

// In the form that the path's clients expect. Returns the HTTP status.
unsigned route_error(const char *path, const GError *error, Answer *answer);
bool is_pprof_path(const char *path);
