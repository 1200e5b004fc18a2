#include "grafana/call.h"

#include "base/text.h"

GrafanaCall call_begin(ProfileRequest *asked)
{
	return (GrafanaCall){ asked->request, asked, g_ptr_array_new_with_free_func(g_free),
			      g_string_chunk_new(4096), profile_new() };
}

void call_clear(GrafanaCall *call)
{
	g_ptr_array_unref(call->memory);
	g_string_chunk_free(call->text);
	profile_free(call->summary);
}

void *call_alloc(GrafanaCall *call, size_t count, size_t size)
{
	void *block = g_malloc0_n(count, size);

	g_ptr_array_add(call->memory, block);
	return block;
}

char *call_text(GrafanaCall *call, const char *text)
{
	return g_string_chunk_insert_const(call->text, text);
}

void *call_messages(GrafanaCall *call, const ProtobufCMessageDescriptor *type, size_t count)
{
	void **list = call_alloc(call, count, sizeof(void *));
	char *messages = call_alloc(call, count, type->sizeof_message);

	for (size_t i = 0; i < count; i++)
		protobuf_c_message_init(type, list[i] = messages + i * type->sizeof_message);
	return list;
}

GPtrArray *call_notes(const GrafanaCall *call)
{
	Profile *summary = call->summary;

	if (!call->request->peer.sees_all)
		profile_note(
			summary,
			"Only your own processes are shown; root and the group dwell see all.");
	for (int cause = 0; cause < LOSS_COUNT; cause++)
		if (summary->lost[cause])
			profile_note(summary, "Lost (%s): %s %s; %s.", loss_causes[cause].name,
				     text_count(summary->lost[cause]).s, loss_causes[cause].what,
				     loss_causes[cause].remedy);
	return g_ptr_array_ref(summary->notes);
}
