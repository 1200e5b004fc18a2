// What a route is given and what it gives back. Knows nothing of the HTTP library.
#pragma once
#include "http/access.h"
#include "http/turns.h"

#include <jansson.h>

#define NOTE_HEADER "X-Dwell-Note"
#define PLAIN_TEXT "text/plain; charset=utf-8"

typedef struct {
	const void *context; // that the server was given for its routes
	const Access *access;
	Turns *turns;
	const char *method, *path;
	GPtrArray *parameters; // name, value, name, value...
	const char *content_type, *content_encoding, *accept_encoding; // "" if absent
	GBytes *body;
	Peer peer;
	int client_fd;
	bool has_place;	   // one of the client's, until the answer has been sent
	bool is_computing; // it has one of the server's turns, until it has been answered
} Request;

typedef struct {
	const char *content_type;
	const char *content_encoding; // or NULL
	const char *policy;	      // for Content-Security-Policy; NULL allows nothing
	const char *flag_header;      // the name of one more header, whose value is 1; or NULL
	GBytes *body;
	char *file_name;  // to save it as, or NULL
	GPtrArray *notes; // for formats that have no room for them, or NULL
} Answer;

void answer_clear(Answer *answer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Answer, answer_clear)

// These take text and json.
void answer_text(Answer *answer, const char *content_type, GString *text);
void answer_json(Answer *answer, json_t *json);

// The last value of a URL's parameter, or NULL.
const char *request_parameter(const Request *request, const char *name);

// Each call that waits gives up once the client has gone, or the server is stopping. This one looks
// at least once, even if the monotonic time has passed.
bool request_sleep_until(const Request *request, int64_t time_ns, GError **err);

// Before a large body is read. Computing does this itself.
bool request_take_place(Request *request, GError **err);
// For work that takes memory and a CPU.
bool request_begin_computing(Request *request, GError **err);
// The server calls these if the route has not.
void request_end_computing(Request *request);
void request_free_place(Request *request);
