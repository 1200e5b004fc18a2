#include "http/request.h"

#include "formats/json_text.h"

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

void answer_json(Answer *answer, json_t *json)
{
	GString *text = g_string_new(NULL);

	json_append(text, json, JSON_COMPACT | JSON_REAL_PRECISION(6));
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
	// Anyone can run a program whose debug data names any file.
	query->roots = request->peer.sees_all ? request->service->roots : NULL;
	query->are_roots_withheld = request->service->roots && !query->roots;
	query->is_wanted = is_wanted;
	query->asker = request;
	return query;
}

bool request_take_place(Request *request, GError **err)
{
	if (!request->has_place)
		request->has_place = service_take_place(request->service, &request->peer,
							request->client_fd, err);
	return request->has_place;
}

bool request_begin_computing(Request *request, GError **err)
{
	if (!request->is_computing && request_take_place(request, err))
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

static bool prepare(Request *request, Store *store, const Query *query, Span *window, GError **err)
{
	Span all;
	bool has_window =
		request->service->is_recording ?
			store_span(store, &all, err) && query_window_in(query, all, window, err) :
			service_window(request->service, query, request->client_fd, window, err);

	return has_window && request_begin_computing(request, err);
}

static Profile *load_from(Request *request, Store *store, const Query *query, GError **err)
{
	Span window;

	return prepare(request, store, query, &window, err) ?
		       store_load(store, window, query, err) :
		       NULL;
}

Profile *request_load(Request *request, const Query *query, GError **err)
{
	return load_from(request, request->store, query, err);
}

bool request_has_baseline(const Request *request, const Query *query)
{
	return request->baseline_store || query_names_baseline(query);
}

bool request_load_baseline(Request *request, Query *query, Span window, GError **err)
{
	Query other = query_for_baseline(query, window, !request->baseline_store);

	if (query->slow)
		return fail(err, ERROR_USAGE, "slow takes no baseline");
	query->baseline = load_from(request, request->baseline_store ?: request->store, &other,
				    err);
	return query->baseline;
}

bool request_each(Request *request, const Query *query, StoreVisitor visit, void *context,
		  GError **err)
{
	Span window;

	return prepare(request, request->store, query, &window, err) &&
	       store_each(request->store, window, query, visit, context, err);
}

bool request_history(const Request *request, Span *span, GError **err)
{
	return store_span(request->store, span, err);
}
