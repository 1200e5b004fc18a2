#include "http/request.h"

#include <string.h>

void answer_clear(Answer *answer)
{
	g_clear_pointer(&answer->body, g_bytes_unref);
	g_clear_pointer(&answer->file_name, g_free);
	g_clear_pointer(&answer->notes, g_ptr_array_unref);
	answer->content_encoding = NULL;
}

void answer_text(Answer *answer, const char *content_type, GString *text)
{
	answer->content_type = content_type;
	answer->body = g_string_free_to_bytes(text);
}

static int append_json(const char *bytes, size_t size, void *text)
{
	g_string_append_len(text, bytes, (gssize)size);
	return 0;
}

void answer_json(Answer *answer, json_t *json)
{
	GString *text = g_string_new(NULL);

	json_dump_callback(json, append_json, text, JSON_COMPACT | JSON_REAL_PRECISION(6));
	json_decref(json);
	answer_text(answer, "application/json", g_string_append_c(text, '\n'));
}

const char *request_parameter(const Request *request, const char *name)
{
	for (guint i = request->parameters->len; i; i -= 2)
		if (!strcmp(request->parameters->pdata[i - 2], name))
			return request->parameters->pdata[i - 1];
	return NULL;
}

static bool is_wanted(const void *asker, GError **err)
{
	const Request *request = asker;
	return service_has_client(request->service, request->client_fd, err);
}

Query *request_query(const Request *request)
{
	Query *query = query_new();

	query->viewer = request->peer.sees_all ? EVERYONE : (int64_t)request->peer.id;
	query->is_wanted = is_wanted;
	query->asker = request;
	return query;
}

bool request_begin_computing(Request *request, GError **err)
{
	if (!request->is_computing)
		request->is_computing = service_begin_computing(request->service, &request->peer,
								request->client_fd, err);
	return request->is_computing;
}

void request_end_computing(Request *request)
{
	if (request->is_computing)
		service_end_computing(request->service, &request->peer);
	request->is_computing = false;
}

static bool prepare(Request *request, const Query *query, Span *window, GError **err)
{
	return service_window(request->service, query, request->client_fd, window, err) &&
	       request_begin_computing(request, err);
}

Profile *request_load(Request *request, const Query *query, GError **err)
{
	Span window;

	return prepare(request, query, &window, err) ?
		       store_load(request->service->sink->store, window, query, err) :
		       NULL;
}

bool request_each(Request *request, const Query *query, StoreVisitor visit, void *context,
		  GError **err)
{
	Span window;

	return prepare(request, query, &window, err) &&
	       store_each(request->service->sink->store, window, query, visit, context, err);
}

bool request_history(const Request *request, Span *span, GError **err)
{
	return store_span(request->service->sink->store, span, err);
}
