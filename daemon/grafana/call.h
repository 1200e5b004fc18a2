// One call of Pyroscope's query API, and the function that answers each.
#pragma once
#include "profiles/served.h"

#include "querier.pb-c.h"

typedef struct {
	Request *request;
	ProfileRequest *asked;
	GPtrArray *memory; // of the reply, freed with the call
	GStringChunk *text;
	Profile *summary; // the losses and notes of the windows that were read
} GrafanaCall;

GrafanaCall call_begin(ProfileRequest *asked);
void call_clear(GrafanaCall *call);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GrafanaCall, call_clear)

// What these return lasts until call_clear().
void *call_alloc(GrafanaCall *call, size_t count, size_t size);
char *call_text(GrafanaCall *call, const char *text);
// The list that protobuf-c wants for a repeated field: pointers to so many empty messages.
void *call_messages(GrafanaCall *call, const ProtobufCMessageDescriptor *type, size_t count);

// Sentences on what the reply leaves out. Caller frees.
GPtrArray *call_notes(const GrafanaCall *call);

// Each is given the request and an empty reply, of the types that querier.proto names.
typedef bool Method(GrafanaCall *call, const void *request, void *reply, GError **err);

Method answer_stats, answer_types, answer_label_names, answer_label_values, answer_label_sets,
	answer_timelines, answer_graph, answer_diff;

// Packed already, since as messages a profile takes many times the memory. Caller frees.
GBytes *answer_pprof(GrafanaCall *call, const Querier__V1__PprofRequest *request, GError **err);
GBytes *answer_graph_pprof(GrafanaCall *call, const Querier__V1__GraphRequest *request,
			   GError **err);
