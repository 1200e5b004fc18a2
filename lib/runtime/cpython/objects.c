#include "runtime/cpython/objects.h"

#include "base/intern.h"
#include "base/text.h"
#include "proc/remote.h"

#define MAX_TYPES 4096
#define MAX_BASES 8
#define MAX_REFERENTS 48
#define MAX_DICT_ENTRIES 16384

// The same from 3.11 to 3.15.
enum { TYPE = 8, SIZE = 16 };
enum { TYPE_NAME = 24, TYPE_BYTES = 32, TYPE_FLAGS = 168, TYPE_BASE = 256, TYPE_DICT = 288 };
enum { INLINE_VALUES = 1 << 2, MANAGED_DICT = 1 << 4 };
enum { LIST_ITEMS = 24, SET_MASK = 32, DICT_KEYS = 32, DICT_VALUES = 40, MODULE_DICT = 16 };
enum { KEYS_INDEX_LOG = 9, KEYS_KIND = 10, KEYS_COUNT = 24, KEYS_INDEX = 32 };

// The first that fits a type or one of its bases decides.
static const struct {
	PythonKind kind;
	const char *names;
} kinds[] = {
	{ PYTHON_DICT, "dict" },
	{ PYTHON_LIST, "list" },
	{ PYTHON_SET, "set" },
	{ PYTHON_METHOD, "method" },
	{ PYTHON_CONTEXT, "_contextvars.Context" },
	{ PYTHON_COROUTINE, "coroutine generator async_generator" },
	{ PYTHON_WRAPPER, "coroutine_wrapper async_generator_asend async_generator_athrow" },
	{ PYTHON_TASK, "_asyncio.Task" },
	{ PYTHON_GATHERING, "_GatheringFuture TaskGroup" },
	{ PYTHON_LOCK, "Lock Semaphore" },
	{ PYTHON_SOCKET, "_socket.socket" },
	{ PYTHON_UV_STREAM, "uvloop.loop.UVStream" },
	{ PYTHON_CONNECTION, "BaseTransport BaseProtocol uvloop.loop.*SSLProtocol*" },
};

typedef struct {
	PythonKind kind;
	uint64_t bytes, flags;
	int64_t dict_at; // if above 0, where its instances have their dictionary
} PythonType;

struct PythonObjects {
	uint32_t minor, text_start;
	GHashTable *types; // ID(address) to PythonType
};

PythonObjects *python_objects_new(uint32_t minor, uint32_t text_start)
{
	return g_memdup2(&(PythonObjects){ minor, text_start, idmap_new(g_free) },
			 sizeof(PythonObjects));
}

void python_objects_free(PythonObjects *objects)
{
	g_hash_table_unref(objects->types);
	g_free(objects);
}

static bool may_be_object(uint64_t word)
{
	return word % 8 == 0 && word >= PAGE_BYTES && !(word >> 56);
}

static PythonKind find_kind(uint64_t type)
{
	char name[64];

	for (int i = 0; type && i < MAX_BASES; i++, type = remote_word(type + TYPE_BASE)) {
		remote_string(name, sizeof(name), remote_word(type + TYPE_NAME));
		for (size_t k = 0; k < G_N_ELEMENTS(kinds); k++)
			if (text_matches_glob(kinds[k].names, name))
				return kinds[k].kind;
	}
	return PYTHON_OTHER;
}

static PythonType type_at(PythonObjects *objects, uint64_t address)
{
	const PythonType *known = g_hash_table_lookup(objects->types, ID(address));

	if (known || !may_be_object(address))
		return known ? *known : (PythonType){};
	PythonType type = { find_kind(address), remote_word(address + TYPE_BYTES),
			    remote_word(address + TYPE_FLAGS),
			    (int64_t)remote_word(address + TYPE_DICT) };
	if (g_hash_table_size(objects->types) >= MAX_TYPES)
		g_hash_table_remove_all(objects->types);
	g_hash_table_insert(objects->types, ID(address), g_memdup2(&type, sizeof(type)));
	return type;
}

static PythonType type_of(PythonObjects *objects, uint64_t object)
{
	return type_at(objects, may_be_object(object) ? remote_word(object + TYPE) : 0);
}

PythonKind python_kind(PythonObjects *objects, uint64_t object)
{
	return type_of(objects, object).kind;
}

PythonKind python_kind_of_type(PythonObjects *objects, uint64_t type)
{
	return type_at(objects, type).kind;
}

static void add_words(GArray *found, uint64_t address, uint64_t count)
{
	uint64_t words[MAX_REFERENTS];

	count = MIN(count, MAX_REFERENTS);
	if (count && remote_read(words, count * sizeof(uint64_t), address))
		for (uint64_t i = 0; i < count; i++)
			if (may_be_object(words[i]))
				g_array_append_val(found, words[i]);
}

// A slot holds an item and its hash, which is -1 once the item has been removed.
void python_set_items(uint64_t set, size_t max_slots, GArray *items)
{
	enum { BLOCK = 1024 };
	uint64_t table[2], slots[BLOCK][2];

	if (!remote_read(table, sizeof(table), set + SET_MASK))
		return;
	for (size_t first = 0, end = MIN(table[0] + 1, max_slots); first < end; first += BLOCK) {
		size_t count = MIN(end - first, BLOCK);
		if (!remote_read(slots, count * sizeof(*slots), table[1] + first * sizeof(*slots)))
			return;
		for (size_t i = 0; i < count; i++)
			if (slots[i][0] && slots[i][1] != UINT64_MAX)
				g_array_append_val(items, slots[i][0]);
	}
}

// An entry ends with its key and its value, and for keys of any type starts with their hash.
typedef struct {
	uint64_t *words;
	size_t count, width;
} Entries;

static Entries entries_of(uint64_t dict, size_t limit)
{
	uint64_t keys = remote_word(dict + DICT_KEYS);
	uint8_t head[KEYS_INDEX];

	if (!remote_read(head, sizeof(head), keys))
		return (Entries){};
	Entries entries = { NULL, MIN(bytes_u64((Bytes){ head, sizeof(head) }, KEYS_COUNT), limit),
			    head[KEYS_KIND] ? 2 : 3 };
	entries.words = remote_copy(keys + KEYS_INDEX + (1ULL << (head[KEYS_INDEX_LOG] & 31)),
				    entries.count * entries.width * sizeof(uint64_t), SIZE_MAX);
	return entries.words ? entries : (Entries){};
}

// Instances of one class share their keys, and each has only its values. Their number stands before
// them, and from 3.13 on in a word at their start.
static void add_values(const PythonObjects *objects, uint64_t values, GArray *found)
{
	if (objects->minor < 13)
		add_words(found, values, remote_number(values - 2, 1));
	else
		add_words(found, values + 8, remote_number(values + 1, 1));
}

static void add_dict_values(const PythonObjects *objects, uint64_t dict, GArray *found)
{
	uint64_t values = remote_word(dict + DICT_VALUES);

	if (values)
		return add_values(objects, values, found);
	Entries entries = entries_of(dict, MAX_REFERENTS);
	for (size_t i = 1; i <= entries.count; i++)
		g_array_append_val(found, entries.words[i * entries.width - 1]);
	g_free(entries.words);
}

// An instance gets a dictionary only when something asks for that. Both ways lie before it.
static void add_attributes(const PythonObjects *objects, uint64_t object, PythonType type,
			   GArray *found)
{
	uint64_t before[2];

	if (!remote_read(before, sizeof(before), object - 32))
		return;
	if (objects->minor == 12 && before[1] & 1)
		add_values(objects, before[1] + 1, found);
	else if (before[1])
		add_dict_values(objects, before[1], found);
	else if (objects->minor == 11 && before[0])
		add_values(objects, before[0], found);
	else if (objects->minor >= 13 && type.flags & INLINE_VALUES)
		add_values(objects, object + type.bytes, found);
}

GArray *python_referents(PythonObjects *objects, uint64_t object)
{
	PythonType type = type_of(objects, object);
	GArray *found = array_new(uint64_t);

	if (type.kind == PYTHON_LIST)
		add_words(found, remote_word(object + LIST_ITEMS), remote_word(object + SIZE));
	else if (type.kind == PYTHON_SET)
		python_set_items(object, 4 * (size_t)MAX_REFERENTS, found);
	else if (type.bytes > SIZE)
		add_words(found, object + SIZE, (type.bytes - SIZE) / 8);
	if (type.flags & MANAGED_DICT)
		add_attributes(objects, object, type, found);
	else if (type.dict_at > 0)
		add_dict_values(objects, remote_word(object + type.dict_at), found);
	return found;
}

static bool is_text(const PythonObjects *objects, uint64_t object, const char *text)
{
	uint8_t copy[128];
	size_t length = strlen(text), size = objects->text_start + length;

	return size <= sizeof(copy) && remote_read(copy, size, object) &&
	       bytes_u64((Bytes){ copy, size }, SIZE) == length &&
	       !memcmp(copy + objects->text_start, text, length);
}

uint64_t python_dict_get(PythonObjects *objects, uint64_t dict, const char *key)
{
	Entries entries = entries_of(dict, MAX_DICT_ENTRIES);
	g_autofree uint64_t *words = entries.words;

	for (size_t i = 1; i <= entries.count; i++)
		if (is_text(objects, words[i * entries.width - 2], key))
			return words[i * entries.width - 1];
	return 0;
}

uint64_t python_dict_size(uint64_t dict)
{
	return remote_word(dict + SIZE);
}

uint64_t python_module_dict(uint64_t module)
{
	return remote_word(module + MODULE_DICT);
}
