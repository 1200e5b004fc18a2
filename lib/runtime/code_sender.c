#include "runtime/code_sender.h"

#include "base/clock.h"
#include "runtime/code_objects.h"

// Fewer than CodeObjects keeps, so that each is sent again before it is forgotten there.
#define MAX_SENT_CODES (MAX_CODE_OBJECTS / 2)
#define CODE_RETRY_NS (200 * MILLISECOND)

struct CodeSender {
	Readers *readers;
	const RuntimeHooks *hooks;
	GHashTable *sent; // ID(key) to ID(the time from which a frame may ask for it again)
	GArray *wanted;	  // struct heap_frame
};

CodeSender *code_sender_new(Readers *readers, const RuntimeHooks *hooks)
{
	CodeSender sender = { readers, hooks, idmap_new(NULL), array_new(struct heap_frame) };
	return g_memdup2(&sender, sizeof(sender));
}

void code_sender_free(CodeSender *sender)
{
	g_hash_table_unref(sender->sent);
	g_array_unref(sender->wanted);
	g_free(sender);
}

static uint64_t key_of(const CodeRequest *request, const struct heap_frame *frame)
{
	return code_object_key(request->from.who, request->in_parents_memory,
			       request->from.interpreter->runtime, frame);
}

// Code that still runs after a failed read was not gone, so it gets another.
void code_sender_want(CodeSender *sender, const CodeRequest *request,
		      const struct heap_frame *frame)
{
	uint64_t key = key_of(request, frame);

	if (!frame->code || request->time_ns < (int64_t)idmap_get(sender->sent, key))
		return;
	g_hash_table_insert(sender->sent, ID(key), ID(monotonic_ns() + CODE_RETRY_NS));
	g_array_append_vals(sender->wanted, frame, 1);
}

// Leaves wanted those that it could not describe.
static void describe_from(CodeSender *sender, const CodeRequest *codes)
{
	RuntimeContext context = { .emit = sender->hooks->emit, .sink = sender->hooks->sink };
	GArray *wanted = sender->wanted;
	Bytes request = { (uint8_t *)wanted->data, wanted->len * sizeof(struct heap_frame) };
	g_autoptr(GBytes) reply = readers_ask(sender->readers, &codes->from, READER_DESCRIBE,
					      request);
	Bytes rest = reply ? bytes_in(reply) : (Bytes){};
	guint failed = 0;

	array_each(const struct heap_frame, frame, wanted) {
		uint64_t key = key_of(codes, frame);
		size_t size = bytes_u32(rest, 0);
		rest = bytes_from(rest, sizeof(uint32_t));
		if (size && size <= rest.size) {
			runtime_emit(&context, RECORD_CODE_OBJECT, key, (Bytes){ rest.data, size });
			g_hash_table_insert(sender->sent, ID(key), ID(INT64_MAX));
		} else {
			g_array_index(wanted, struct heap_frame, failed++) = *frame;
		}
		rest = bytes_from(rest, size);
	}
	g_array_set_size(wanted, failed);
}

void code_sender_send(CodeSender *sender, const CodeRequest *request)
{
	CodeRequest parent = *request;

	if (!sender->wanted->len)
		return;
	describe_from(sender, request);
	// If the process has gone, its parent holds the objects that it inherited.
	parent.from.pid = request->parent_pid;
	if (sender->wanted->len && parent.from.pid)
		describe_from(sender, &parent);
	g_array_set_size(sender->wanted, 0);
	if (g_hash_table_size(sender->sent) >= MAX_SENT_CODES)
		g_hash_table_remove_all(sender->sent);
}
