#include "store/chunk/lost_entries.h"

#define MAX_DICT_BYTES (64u << 20)
// Above the ids of real threads.
#define FIRST_THREAD_ID (1ULL << 52)

// Only a dictionary with holes has this very string last.
static char damaged[] = MARKER_DAMAGED;

DictMark dict_mark(const Dict *dict)
{
	return (DictMark){ dict->strings->len, dict->modules.count, dict->frames.count,
			   dict->stacks.count, dict->threads.count };
}

static void grow(Intern *table, uint32_t count)
{
	static const Thread blank; // The largest kind.

	while (table->count < count)
		intern_append(table, &blank);
}

static void add_blanks(Dict *dict, DictMark mark, GArray *holes)
{
	g_array_append_vals(holes, (DictMark[]){ dict_mark(dict), mark }, 2);
	while (dict->strings->len < mark.strings)
		g_ptr_array_add(dict->strings, damaged);
	grow(&dict->modules, mark.modules);
	grow(&dict->frames, mark.frames);
	grow(&dict->stacks, mark.stacks);
	grow(&dict->threads, mark.threads);
}

bool lost_entries_skip_to(Dict *dict, DictMark mark, GArray *holes)
{
	DictMark now = dict_mark(dict);
	size_t bytes = mark.strings * sizeof(char *) + mark.modules * sizeof(Module) +
		       mark.frames * sizeof(Frame) + mark.stacks * sizeof(Stack) +
		       mark.threads * sizeof(Thread);

	if (!memcmp(&mark, &now, sizeof(mark)))
		return true;
	if (bytes > MAX_DICT_BYTES || mark.strings < now.strings || mark.modules < now.modules ||
	    mark.frames < now.frames || mark.stacks < now.stacks || mark.threads < now.threads)
		return false;
	add_blanks(dict, mark, holes);
	return true;
}

// Such a thread's owner is unknown, so only those who see everything see it.
static void fill(Dict *dict, DictMark from, DictMark to)
{
	uint32_t name = dict->strings->len - 1, frame = dict->frames.count - 1;

	for (uint32_t i = from.frames; i < to.frames; i++)
		*(Frame *)dict_frame(dict, i) = (Frame){ .function = name, .flags = FRAME_MARKER };
	for (uint32_t i = from.stacks; i < to.stacks; i++)
		*(Stack *)dict_stack(dict, i) = (Stack){ 0, frame };
	for (uint32_t i = from.threads; i < to.threads; i++)
		*(Thread *)dict_thread(dict,
				       i) = (Thread){ .id = FIRST_THREAD_ID + i,
						      .process_id = FIRST_THREAD_ID,
						      .flags = THREAD_MERGED,
						      .labels = { [LABEL_COMM] = name,
								  [LABEL_THREAD] = name,
								  [LABEL_SERVICE_NAME] = name } };
}

void lost_entries_fill(Dict *dict, const GArray *holes)
{
	g_autoptr(GArray) all = g_array_copy((GArray *)holes);
	DictMark end = dict_mark(dict);

	add_blanks(dict,
		   (DictMark){ end.strings + 1, end.modules, end.frames + 1, end.stacks + 1,
			       end.threads + 1 },
		   all);
	for (guint i = 0; i < all->len; i += 2)
		fill(dict, g_array_index(all, DictMark, i), g_array_index(all, DictMark, i + 1));
}

bool dict_has_lost_entries(const Dict *dict)
{
	return dict_string(dict, dict->strings->len - 1) == damaged;
}
