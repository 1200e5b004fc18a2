// What a route is given and what it gives back. Knows nothing of the HTTP library.
#pragma once
#include "http/service.h"

#include <jansson.h>

#define NOTE_HEADER "X-Dwell-Note"
#define PLAIN_TEXT "text/plain; charset=utf-8"

typedef struct {
	Service *service;
	const char *method, *path;
	const GPtrArray *parameters; // name, value, name, value...
	const char *content_type, *content_encoding, *accept_encoding; // "" if absent
	GBytes *body;
	Peer peer;
	Store *store;	       // that of the file named by source=, or else the service's
	Store *baseline_store; // likewise by baseline=, or else NULL
	int client_fd;
	bool has_place;	   // one of the client's, until the answer has been sent
	bool is_computing; // it has one of the service's turns, until it has been answered
} Request;

typedef struct {
	const char *content_type;
	const char *content_encoding; // or NULL
	const char *policy;	      // for Content-Security-Policy; NULL allows nothing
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

// A query for everything that the client may see.
Query *request_query(const Request *request);
// Waits until the query's window is stored, and loads it.
Profile *request_load(Request *request, const Query *query, GError **err);
// Whether the URL names something to compare with.
bool request_has_baseline(const Request *request, const Query *query);
// Loads query->baseline. window is what the query itself covered.
bool request_load_baseline(Request *request, Query *query, Span window, GError **err);
// As request_load(), in store_each()'s pieces, so that a long window takes bounded memory.
bool request_each(Request *request, const Query *query, StoreVisitor visit, void *context,
		  GError **err);
// The time that there is data for; zeroes if none.
bool request_history(const Request *request, Span *span, GError **err);

// Before a large body is read. Computing does this itself.
bool request_take_place(Request *request, GError **err);
// For other work that takes memory and a CPU. Loading does this itself.
bool request_begin_computing(Request *request, GError **err);
void request_end_computing(Request *request);
