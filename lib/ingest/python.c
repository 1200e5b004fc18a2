#include "ingest/python.h"

#include "runtime/cpython/line_table.h"

// The probe forgets what it has sent at a lower count, and then sends each one again.
#define MAX_CODES 32768

typedef struct {
	char *function, *file;
	struct code_record *record;
} Code;

struct Codes {
	GHashTable *recent, *older; // ID(key) to Code
	char *unknown;
};

static void code_free(void *item)
{
	Code *code = item;

	g_ref_string_release(code->function);
	g_ref_string_release(code->file);
	g_free(code->record);
	g_free(code);
}

Codes *codes_new(void)
{
	Codes codes = { idmap_new(code_free), idmap_new(code_free), g_ref_string_new("[python]") };
	return g_memdup2(&codes, sizeof(codes));
}

void codes_free(Codes *codes)
{
	g_hash_table_unref(codes->recent);
	g_hash_table_unref(codes->older);
	g_ref_string_release(codes->unknown);
	g_free(codes);
}

void codes_add(Codes *codes, const struct code_record *record)
{
	const char *function = record->text + record->lines_bytes;
	Code code = { g_ref_string_new_intern(function),
		      g_ref_string_new_intern(function + strlen(function) + 1),
		      g_memdup2(record, sizeof(*record) + record->lines_bytes) };

	if (g_hash_table_size(codes->recent) >= MAX_CODES) {
		g_hash_table_unref(codes->older);
		codes->older = codes->recent;
		codes->recent = idmap_new(code_free);
	}
	g_hash_table_insert(codes->recent, ID(record->key), g_memdup2(&code, sizeof(code)));
}

// The frames of one call of the C interpreter. The last entry has their place on the C stack.
typedef struct {
	uint64_t place;
	size_t first, count;
} Group;

static int by_place(const void *a, const void *b)
{
	return COMPARE(((const Group *)a)->place, ((const Group *)b)->place);
}

void python_stack_order(struct python_stack *stack)
{
	if (stack->interpreters < 2)
		return;
	g_autofree struct python_frame *frames = g_memdup2(stack->frames, sizeof(stack->frames));
	g_autoptr(GArray) groups = array_new(Group);
	struct python_frame *to = stack->frames;

	for (size_t first = 0, i = 0; i < MIN(stack->count, PYTHON_FRAMES); i++) {
		if (frames[i].code)
			continue;
		g_array_append_vals(groups, &(Group){ frames[i].place, first, i + 1 - first }, 1);
		first = i + 1;
	}
	g_array_sort(groups, by_place);
	array_each(const Group, group, groups)
		to = mempcpy(to, frames + group->first, group->count * sizeof(*to));
}

Splice splice_begin(const Codes *codes, const struct event *event)
{
	const struct python_stack *stack = event_python(event);

	if (!stack)
		return (Splice){ .is_partial = event->flags & EVENT_KNOWN_PYTHON };
	return (Splice){ codes,
			 event,
			 stack,
			 MIN(stack->count, PYTHON_FRAMES),
			 stack->is_too_deep || stack->next,
			 !stack->is_whole };
}

// 3.10 keeps the instruction's index, and later versions its address.
static RawFrame name_frame(Splice *splice, const struct python_frame *frame)
{
	void *key = ID(code_key(&splice->event->who, frame));
	const Code *code = g_hash_table_lookup(splice->codes->recent, key) ?:
				   g_hash_table_lookup(splice->codes->older, key);
	splice->is_partial |= !code;
	if (!code)
		return (RawFrame){ .kind = RAW_SCRIPT, .function = splice->codes->unknown };

	const struct code_record *record = code->record;
	int64_t offset = record->minor == 10 ?
				 2 * (int64_t)(int32_t)frame->place :
				 (int64_t)(frame->place - frame->code - record->code_start);
	Bytes lines = { (const uint8_t *)record->text, record->lines_bytes };
	return (RawFrame){ .kind = RAW_SCRIPT,
			   .address = record->first_line,
			   .function = code->function,
			   .file = code->file,
			   .line = python_line((int)record->minor, lines, record->first_line,
					       offset) };
}

void splice_above(Splice *splice, uint64_t sp, Parts *parts)
{
	for (; splice->left; splice->left--) {
		const struct python_frame *frame = &splice->stack->frames[splice->left - 1];
		if (!frame->code && frame->place < sp)
			return;
		if (frame->code)
			*parts_add(parts, RAW_SCRIPT, 0) = name_frame(splice, frame);
	}
}

// How many native frames lie within the Python frames that we have. Between those further out,
// Python frames would be missing unseen.
static size_t count_reached(const Splice *splice, const uint64_t *sps, size_t count)
{
	size_t last = splice->left;

	while (last && splice->stack->frames[last - 1].code)
		last--;
	while (count > 1 && (!last || sps[count - 1] > splice->stack->frames[last - 1].place))
		count--;
	return count;
}

size_t splice_cut(Splice *splice, const uint64_t *sps, size_t count, Parts *parts)
{
	size_t reached = splice->is_cut ? count_reached(splice, sps, count) : count;

	splice_above(splice, reached < count ? UINT64_MAX : sps[count - 1], parts);
	return reached;
}
