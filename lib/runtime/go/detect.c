// A stripped binary has no symbol for the list of goroutines, but its tables name the function that
// adds to it.
#include "base/text.h"
#include "runtime/go/go.h"
#include "runtime/go/module.h"
#include "runtime/go/references.h"
#include "runtimes/dispatch.h"

G_STATIC_ASSERT(sizeof(GoLandmarks) <= sizeof((struct interpreter){}.layout));

#define ADD(list, offset) add_once(list, G_N_ELEMENTS(list), (int32_t)(offset))

static void add_once(int32_t *list, size_t room, int32_t offset)
{
	size_t i = 0;

	while (i < room && list[i] && list[i] != offset)
		i++;
	if (i < room)
		list[i] = offset;
}

static bool find_data(const Image *image, const CodeTable *table, struct interpreter *found)
{
	for (uint64_t i = 0, start, end; i < table->function_count; i++) {
		if (g_strcmp0(table->ops->function(table->data, i, &start, &end),
			      "runtime.allgadd"))
			continue;
		found->root = start;
		Bytes code = image_rest(image, found->root);
		code.size = MIN(code.size, MIN(end - found->root, PAGE_BYTES));
		g_autoptr(GArray) references = go_references(code, found->root);
		array_each(const GoReference, reference, references)
			if (!reference->is_call)
				ADD(go_landmarks(found)->data, reference->target - found->root);
		return true;
	}
	return false;
}

// Go 1.24 moved the mutex into internal/sync.
static void find_locks(const CodeTable *table, struct interpreter *found)
{
	for (uint64_t i = 0, start, end; i < table->function_count; i++) {
		const char *name = table->ops->function(table->data, i, &start, &end) ?: "";
		name += g_str_has_prefix(name, "internal/") ? strlen("internal/") : 0;
		if (text_matches_glob("sync.(?*Mutex).*nlock sync.(?*Mutex).*nlockSlow", name))
			ADD(go_landmarks(found)->unlocks, start - found->root);
		else if (text_matches_glob("sync.(?Mutex).lockSlow sync.(?*Mutex).*Lock", name))
			ADD(go_landmarks(found)->locks, start - found->root);
	}
}

bool go_detect(const Image *image, struct interpreter *found)
{
	CodeTable table = go_module_open(image);
	g_autofree void *data = table.data;

	if (!data || !find_data(image, &table, found))
		return false;
	find_locks(&table, found);
	found->walker = WALKER_NONE;
	return true;
}
