#include "runtime/go/layout.h"

#include "proc/remote.h"

#define MAX_FIELDS 128
#define MAX_CAPACITY (1u << 28)

// In a type's description.
enum { KIND = 23, ELEMENT = 48, FIELDS = 56, FIELD_COUNT = 64 };
enum { KIND_BITS = 31, KIND_POINTER = 22, KIND_STRUCT = 25 };

typedef struct {
	uint64_t name, type, offset;
} Field;

// 0 unless it is a pointer's.
static uint64_t element_of(uint64_t type)
{
	return (remote_number(type + KIND, 1) & KIND_BITS) == KIND_POINTER ?
		       remote_word(type + ELEMENT) :
		       0;
}

// From their names to Field. Empty unless it is a struct's.
static GHashTable *fields_of(uint64_t type)
{
	GHashTable *fields = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	bool is_struct = (remote_number(type + KIND, 1) & KIND_BITS) == KIND_STRUCT;
	uint64_t count = is_struct ? MIN(remote_word(type + FIELD_COUNT), MAX_FIELDS) : 0;
	g_autofree Field *all = remote_copy(remote_word(type + FIELDS), count * sizeof(Field),
					    UINT32_MAX);

	for (uint64_t i = 0; all && i < count; i++) {
		// A byte of flags, the length, and the text.
		char name[32];
		if (remote_read(name, sizeof(name), all[i].name) && (uint8_t)name[1] < 30)
			g_hash_table_insert(fields, g_strndup(name + 2, name[1]),
					    g_memdup2(&all[i], sizeof(Field)));
	}
	return fields;
}

static Field field(GHashTable *fields, const char *name)
{
	const Field *found = g_hash_table_lookup(fields, name);

	return found ? *found : (Field){ .offset = MAX_G_BYTES };
}

// Also makes bytes cover it.
static uint32_t take(GoLayout *layout, uint64_t offset)
{
	layout->bytes = MAX(layout->bytes, MIN(offset, MAX_G_BYTES) + 8);
	return offset;
}

static bool read_type(uint64_t type, GoLayout *layout, uint32_t *self)
{
	g_autoptr(GHashTable) g = fields_of(element_of(type));
	Field saved = field(g, "sched"), waiting = field(g, "waiting");
	g_autoptr(GHashTable) registers = fields_of(saved.type);
	g_autoptr(GHashTable) waiter = fields_of(element_of(waiting.type));

	layout->bytes = 0;
	layout->machine = take(layout, field(g, "m").offset);
	layout->sp = take(layout, saved.offset + field(registers, "sp").offset);
	layout->pc = take(layout, saved.offset + field(registers, "pc").offset);
	layout->fp = take(layout, saved.offset + field(registers, "bp").offset);
	layout->status = take(layout, field(g, "atomicstatus").offset);
	layout->id = take(layout, field(g, "goid").offset);
	layout->since = take(layout, field(g, "waitsince").offset);
	layout->reason = take(layout, field(g, "waitreason").offset);
	layout->runs = take(layout, field(g, "trackingSeq").offset);
	layout->started_at = take(layout, field(g, "gopc").offset);
	layout->waiter = take(layout, waiting.offset);
	layout->waited_word = field(waiter, "elem").offset;
	*self = take(layout, saved.offset + field(registers, "g").offset);
	return layout->bytes <= MAX_G_BYTES;
}

// A goroutine's saved registers point back to it.
static bool is_list(uint64_t address, uint32_t self)
{
	uint64_t slice[3];

	if (!remote_read(slice, sizeof(slice), address) || !slice[1] || slice[1] > slice[2] ||
	    slice[2] > MAX_CAPACITY)
		return false;
	uint64_t first = remote_word(slice[0]);
	return first && remote_word(first + self) == first;
}

bool go_layout_find(struct interpreter *interpreter, GoLayout *layout)
{
	const GoLandmarks *marks = go_landmarks(interpreter);
	size_t type = 0, count = G_N_ELEMENTS(marks->data);
	uint32_t self;

	while (type < count && !read_type(interpreter->root + marks->data[type], layout, &self))
		type++;
	for (size_t i = 0; type < count && i < count && !layout->all; i++)
		if (is_list(interpreter->root + marks->data[i], self))
			layout->all = interpreter->root + marks->data[i];
	return layout->all;
}
