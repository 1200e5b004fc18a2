// Connect's unary calls: one bare message each way, as protobuf or as JSON.
#include "grafana/querier.h"

#include "formats/protojson.h"
#include "grafana/graphs.h"
#include "grafana/render.h"

#include <string.h>

#define QUERIER "/querier.v1.QuerierService/"
#define PROTO_TYPE "application/proto"
#define JSON_TYPE "application/json"

// A reply with a pprof profile in it does not come from here.
static const struct {
	const char *name;
	Method *answer;
} methods[] = {
	{ "GetProfileStats", answer_stats },
	{ "ProfileTypes", answer_types },
	{ "LabelNames", answer_label_names },
	{ "LabelValues", answer_label_values },
	{ "Series", answer_label_sets },
	{ "SelectSeries", answer_timelines },
	{ "SelectMergeStacktraces", answer_graph },
	{ "Diff", answer_diff },
};

static bool has_type(const Request *request, const char *type)
{
	return strcspn(request->content_type, "; ") == strlen(type) &&
	       !g_ascii_strncasecmp(request->content_type, type, strlen(type));
}

// A reply has its request's content type, even if it is empty.
static bool choose_encoding(const Request *request, Answer *answer, bool *is_json, GError **err)
{
	*is_json = has_type(request, JSON_TYPE);
	answer->content_type = *is_json ? JSON_TYPE : PROTO_TYPE;
	if (!*is_json && !has_type(request, PROTO_TYPE))
		return fail(err, ERROR_USAGE,
			    "Content-Type must be " JSON_TYPE " or " PROTO_TYPE
			    "; dwell speaks Connect, and not gRPC");
	if (*request->content_encoding &&
	    g_ascii_strcasecmp(request->content_encoding, "identity") != 0)
		return fail(err, ERROR_UNIMPLEMENTED,
			    "Content-Encoding: send the request without compression");
	return true;
}

static bool has_only_known_fields(const ProtobufCMessage *message, GError **err);

static bool holds_only_known_fields(const ProtobufCMessage *message,
				    const ProtobufCFieldDescriptor *field, GError **err)
{
	bool is_list = field->label == PROTOBUF_C_LABEL_REPEATED;
	ProtobufCMessage *const *inner = G_STRUCT_MEMBER_P(message, field->offset);
	size_t count = is_list ? G_STRUCT_MEMBER(size_t, message, field->quantifier_offset) :
				 *inner != NULL;

	if (is_list)
		inner = G_STRUCT_MEMBER(ProtobufCMessage **, message, field->offset);
	for (size_t i = 0; i < count; i++)
		if (!has_only_known_fields(inner[i], err))
			return g_prefix_error(err, "%s: ", field->name), false;
	return true;
}

// A field of a later Pyroscope may narrow the selection, and to pass over it would answer another
// question. A number that is 0 has not been set.
static bool has_only_known_fields(const ProtobufCMessage *message, GError **err)
{
	const ProtobufCMessageDescriptor *type = message->descriptor;

	for (unsigned i = 0; i < message->n_unknown_fields; i++) {
		const ProtobufCMessageUnknownField *field = &message->unknown_fields[i];
		if (field->wire_type != PROTOBUF_C_WIRE_TYPE_VARINT || *field->data)
			return fail(err, ERROR_UNIMPLEMENTED,
				    "dwell does not have the field number %u; leave it out",
				    field->tag);
	}
	for (unsigned i = 0; i < type->n_fields; i++)
		if (type->fields[i].type == PROTOBUF_C_TYPE_MESSAGE &&
		    !holds_only_known_fields(message, &type->fields[i], err))
			return false;
	return true;
}

static ProtobufCMessage *unpack(const ProtobufCMessageDescriptor *type, GBytes *bytes, GError **err)
{
	size_t size = 0;
	const uint8_t *data = g_bytes_get_data(bytes, &size);
	g_autoptr(ProtobufCMessage) message = protobuf_c_message_unpack(type, NULL, size, data);

	if (!message)
		return fail_null(
			err, ERROR_USAGE,
			"not this call's protobuf message; for JSON, send Content-Type: " JSON_TYPE);
	return has_only_known_fields(message, err) ? g_steal_pointer(&message) : NULL;
}

static GBytes *pack(const ProtobufCMessage *message)
{
	size_t size = protobuf_c_message_get_packed_size(message);
	uint8_t *data = g_malloc(size + 1);

	return g_bytes_new_take(data, protobuf_c_message_pack(message, data));
}

// Takes packed, which is NULL after a failure.
static GBytes *encode_packed(const ProtobufCMessageDescriptor *type, GBytes *packed, bool is_json,
			     GError **err)
{
	if (!packed || !is_json)
		return packed;
	g_autoptr(ProtobufCMessage) reply = unpack(type, packed, err);
	g_bytes_unref(packed);
	return reply ? protojson_write(reply) : NULL;
}

static bool asks_for_pprof(const ProtobufCMessage *request)
{
	return request->descriptor == &querier__v1__graph_request__descriptor &&
	       ((const Querier__V1__GraphRequest *)request)->format == GRAPH_FORMAT(PPROF);
}

static GBytes *call_method(GrafanaCall *call, const ProtobufCMethodDescriptor *method, bool is_json,
			   GError **err)
{
	g_autoptr(ProtobufCMessage) request =
		(is_json ? protojson_read : unpack)(method->input, call->request->body, err);
	if (!request)
		return g_prefix_error(err, "the request: "), NULL;
	if (asks_for_pprof(request))
		return encode_packed(method->output, answer_graph_pprof(call, (void *)request, err),
				     is_json, err);

	for (size_t i = 0; i < G_N_ELEMENTS(methods); i++) {
		if (strcmp(method->name, methods[i].name) != 0)
			continue;
		ProtobufCMessage **reply = call_messages(call, method->output, 1);
		return methods[i].answer(call, request, *reply, err) ?
			       (is_json ? protojson_write : pack)(*reply) :
			       NULL;
	}
	return encode_packed(method->output, answer_pprof(call, (void *)request, err), is_json,
			     err);
}

static const ProtobufCMethodDescriptor *find_method(const char *path)
{
	return g_str_has_prefix(path, QUERIER) ?
		       protobuf_c_service_descriptor_get_method_by_name(
			       &querier__v1__querier_service__descriptor, path + strlen(QUERIER)) :
		       NULL;
}

static bool route(GrafanaCall *call, Answer *answer, GError **err)
{
	const char *path = call->request->path;
	const ProtobufCMethodDescriptor *method = find_method(path);
	bool is_json;

	if (!strcmp(path, "/pyroscope/render") || !strcmp(path, "/pyroscope/render-diff"))
		return render_graph(call, g_str_has_suffix(path, "diff"), answer, err);
	// Drilldown warns if it cannot read its settings. With none, it takes its defaults.
	if (!method && strcmp(path, "/settings.v1.SettingsService/Get") != 0)
		return fail(
			err, ERROR_UNIMPLEMENTED,
			"dwell does not have %.100s; it answers for labels, time series, flame graphs and diffs, and keeps no settings",
			path);
	if (!choose_encoding(call->request, answer, &is_json, err))
		return false;
	answer->body = method ? call_method(call, method, is_json, err) :
				g_bytes_new_static("{}", is_json ? 2 : 0);
	return answer->body;
}

bool grafana_answer(ProfileRequest *asked, Answer *answer, GError **err)
{
	g_auto(GrafanaCall) call = call_begin(asked);

	if (!route(&call, answer, err))
		return false;
	answer->notes = call_notes(&call);
	return true;
}

unsigned grafana_explain(Failure failure, Answer *answer)
{
	enum { TOO_LARGE = 413, EXHAUSTED = 429 };

	answer_json(answer, json_pack("{ss ss}", "code", failure.code, "message", failure.message));
	return failure.status == TOO_LARGE ? EXHAUSTED : failure.status;
}
