#include "model/dict.h"

#include "base/text.h"

#include <string.h>

const char *const label_names[LABEL_COUNT + 1] = {
	"comm",	     "thread",	       "user",	       "exe", "unit",	 "cgroup",
	"container", "container_name", "image",	       "pod", "pod_uid", "namespace",
	"workload",  "host",	       "service_name", "pid", "tid",
};

Dict *dict_new(void)
{
	Dict *dict = g_atomic_rc_box_new0(Dict);

	dict->strings = g_ptr_array_new();
	dict->string_index = g_hash_table_new(g_str_hash, g_str_equal);
	dict->text = g_string_chunk_new(16384);
	g_ptr_array_add(dict->strings, "");
	intern_init(&dict->modules, sizeof(Module));
	intern_init(&dict->frames, sizeof(Frame));
	intern_init_tree(&dict->stacks, sizeof(Stack));
	intern_init(&dict->threads, sizeof(Thread));
	dict->definitions = array_new(uint32_t);
	return dict;
}

Dict *dict_ref(Dict *dict)
{
	return g_atomic_rc_box_acquire(dict);
}

static void dict_clear(void *item)
{
	Dict *dict = item;

	g_ptr_array_unref(dict->strings);
	g_hash_table_unref(dict->string_index);
	g_string_chunk_free(dict->text);
	intern_clear(&dict->modules);
	intern_clear(&dict->frames);
	intern_clear(&dict->stacks);
	intern_clear(&dict->threads);
	g_array_unref(dict->definitions);
}

void dict_unref(Dict *dict)
{
	g_atomic_rc_box_release_full(dict, dict_clear);
}

size_t dict_bytes(const Dict *dict)
{
	const Intern *tables[] = { &dict->modules, &dict->frames, &dict->stacks, &dict->threads };
	size_t bytes = dict->text_bytes + dict->strings->len * 4 * sizeof(void *);

	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
		bytes += intern_bytes(tables[i]);
	return bytes;
}

static uint32_t add_valid_string(Dict *dict, const char *text)
{
	uint32_t index = GPOINTER_TO_UINT(g_hash_table_lookup(dict->string_index, text));
	if (index)
		return index;

	char *copy = g_string_chunk_insert(dict->text, text);
	dict->text_bytes += strlen(text) + 1;
	g_hash_table_insert(dict->string_index, copy, GUINT_TO_POINTER(dict->strings->len));
	g_ptr_array_add(dict->strings, copy);
	return dict->strings->len - 1;
}

uint32_t dict_add_string(Dict *dict, const char *text)
{
	if (!text || !*text)
		return 0;
	uint32_t known = GPOINTER_TO_UINT(g_hash_table_lookup(dict->string_index, text));
	if (known)
		return known;
	size_t length = strlen(text);
	if (length <= MAX_STRING_BYTES && g_utf8_validate(text, (gssize)length, NULL))
		return add_valid_string(dict, text);

	g_autofree char *valid = g_utf8_make_valid(text, (gssize)length);
	g_autofree char *bounded = text_bounded(valid, strlen(valid), MAX_STRING_BYTES);
	return add_valid_string(dict, bounded);
}

uint32_t dict_add_call(Dict *dict, uint32_t parent, const Frame *frame)
{
	return stacks_add(&dict->stacks, parent, intern_add(&dict->frames, frame));
}

uint32_t dict_add_marker(Dict *dict, uint32_t parent, const char *marker, uint32_t flags)
{
	Frame frame = { .function = dict_add_string(dict, marker), .flags = FRAME_MARKER | flags };
	return dict_add_call(dict, parent, &frame);
}

void dict_stack_frames(const Dict *dict, uint32_t stack, GArray *frames)
{
	guint depth = 0;

	for (uint32_t at = stack; at; at = dict_stack(dict, at)->parent)
		depth++;
	g_array_set_size(frames, depth);
	for (uint32_t at = stack; at; at = dict_stack(dict, at)->parent)
		g_array_index(frames, uint32_t, --depth) = dict_stack(dict, at)->frame;
}

struct DictMap {
	const Dict *from;
	Dict *to;
	int64_t shift_ns;
	bool drops_offsets;
	uint32_t *strings, *frames, *stacks, *threads; // 0 until copied
	uint32_t string_room, frame_room, stack_room, thread_room;
	GArray *path;
};

static void make_room(uint32_t **copies, uint32_t *room, uint32_t count)
{
	if (count <= *room)
		return;
	uint32_t wanted = MAX(count, *room + *room / 2), *larger = g_new0(uint32_t, wanted);
	if (*room)
		memcpy(larger, *copies, *room * sizeof(uint32_t));
	g_free(*copies);
	*copies = larger;
	*room = wanted;
}

void dictmap_follow(DictMap *map)
{
	make_room(&map->strings, &map->string_room, map->from->strings->len);
	make_room(&map->frames, &map->frame_room, map->from->frames.count);
	make_room(&map->stacks, &map->stack_room, map->from->stacks.count);
	make_room(&map->threads, &map->thread_room, map->from->threads.count);
}

DictMap *dictmap_new(const Dict *from, Dict *to, int64_t shift_ns)
{
	DictMap *map = g_memdup2(&(DictMap){ from, to, shift_ns, .path = array_new(uint32_t) },
				 sizeof(DictMap));

	dictmap_follow(map);
	return map;
}

void dictmap_free(DictMap *map)
{
	g_free(map->strings);
	g_free(map->frames);
	g_free(map->stacks);
	g_free(map->threads);
	g_array_unref(map->path);
	g_free(map);
}

void dictmap_drop_offsets(DictMap *map)
{
	map->drops_offsets = true;
}

uint32_t dictmap_string(DictMap *map, uint32_t string)
{
	if (string && !map->strings[string])
		map->strings[string] = add_valid_string(map->to, dict_string(map->from, string));
	return map->strings[string];
}

uint32_t dictmap_frame(DictMap *map, uint32_t index)
{
	if (map->frames[index])
		return map->frames[index];

	Frame frame = *dict_frame(map->from, index);
	Module module = *dict_module(map->from, frame.module);
	module.path = dictmap_string(map, module.path);
	module.build_id = dictmap_string(map, module.build_id);
	module.problem = dictmap_string(map, module.problem);
	frame.module = intern_add(&map->to->modules, &module);
	frame.function = dictmap_string(map, frame.function);
	frame.file = dictmap_string(map, frame.file);
	frame.offset = map->drops_offsets ? 0 : frame.offset;
	return map->frames[index] = intern_add(&map->to->frames, &frame);
}

uint32_t dictmap_stack(DictMap *map, uint32_t stack)
{
	for (size_t i = stacks_climb(&map->from->stacks, stack, map->stacks, map->path); i-- > 0;) {
		uint32_t at = g_array_index(map->path, uint32_t, i);
		const Stack *old = dict_stack(map->from, at);
		map->stacks[at] = stacks_add(&map->to->stacks, map->stacks[old->parent],
					     dictmap_frame(map, old->frame));
	}
	return map->stacks[stack];
}

uint32_t dictmap_thread(DictMap *map, uint32_t index)
{
	if (!index || map->threads[index])
		return map->threads[index];

	Thread thread = *dict_thread(map->from, index);
	thread.start_ns += map->shift_ns;
	thread.argv = dictmap_string(map, thread.argv);
	for (int label = 0; label < LABEL_STRINGS; label++)
		thread.labels[label] = dictmap_string(map, thread.labels[label]);
	return map->threads[index] = intern_add(&map->to->threads, &thread);
}

void dict_forget_argv(Dict *dict)
{
	Intern old = dict->threads;

	intern_init(&dict->threads, sizeof(Thread));
	for (uint32_t i = 1; i < old.count; i++) {
		Thread thread = *(const Thread *)intern_get(&old, i);
		thread.argv = 0;
		thread.flags &= ~THREAD_ARGV_CUT;
		intern_append(&dict->threads, &thread);
	}
	intern_clear(&old);
}

typedef struct {
	const Dict *dict;
	GHashTable *costs;
} Ranking;

static int by_cost_and_text(const void *a, const void *b, void *context)
{
	const Ranking *ranking = context;
	uint32_t left = GPOINTER_TO_UINT(a), right = GPOINTER_TO_UINT(b);

	return COMPARE(idmap_get(ranking->costs, right), idmap_get(ranking->costs, left)) ?:
		       strcmp(dict_string(ranking->dict, left), dict_string(ranking->dict, right));
}

GList *dict_strings_by_cost(const Dict *dict, GHashTable *costs)
{
	return g_list_sort_with_data(g_hash_table_get_keys(costs), by_cost_and_text,
				     &(Ranking){ dict, costs });
}
