#include "runtime/hotspot/layout.h"

#include "base/clock.h"
#include "base/text.h"
#include "runtime/exports.h"
#include "runtime/hotspot/code_cache.h"
#include "runtime/hotspot/hotspot.h"
#include "runtime/hotspot/method.h"
#include "runtime/hotspot/objects.h"
#include "runtimes/dispatch.h"

#define FIRST_VERSION 11
#define LAST_VERSION 25
#define MAX_TABLE_ROWS 4096
#define MAX_NAME_BYTES 128
#define MAX_COUNTER_BYTES (1 << 20)

bool hotspot_detect(const Image *image, struct interpreter *found)
{
	JvmTables *tables = (JvmTables *)found->layout;

	found->root = export_address(image, "gHotSpotVMStructs");
	if (!found->root)
		return false;
	Bytes release = bytes_after_text(constants_of(image), "-Bit Server VM (");
	tables->version = bytes_take_decimal(&release);
	tables->types_offset = (int32_t)(export_address(image, "gHotSpotVMTypes") - found->root);
	if (tables->version >= FIRST_VERSION && tables->version <= LAST_VERSION)
		found->walker = WALKER_NONE;
	return true;
}

static int by_address(const void *a, const void *b, void *unused)
{
	return COMPARE(GPOINTER_TO_SIZE(a), GPOINTER_TO_SIZE(b));
}

void *hotspot_open(const struct interpreter *interpreter)
{
	Jvm jvm = { ((const JvmTables *)interpreter->layout)->version,
		    .cache.gaps = idmap_new(NULL),
		    .methods = idmap_new(java_method_free),
		    .blobs = g_tree_new_full(by_address, NULL, NULL, g_free),
		    .jars = idmap_new(g_free),
		    .fields = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		    .threads = array_new(JavaThread) };
	return g_memdup2(&jvm, sizeof(jvm));
}

void hotspot_close(void *state)
{
	Jvm *jvm = state;

	g_bytes_unref(jvm->tables);
	g_hash_table_unref(jvm->cache.gaps);
	g_hash_table_unref(jvm->methods);
	g_tree_unref(jvm->blobs);
	g_hash_table_unref(jvm->jars);
	g_hash_table_unref(jvm->fields);
	g_array_unref(jvm->threads);
	g_free(jvm);
}

#define WANTED(member, names) { offsetof(JvmLayout, member), names },
static const struct {
	size_t member;
	const char *names;
} wanted[] = { HOTSPOT_FIELDS(WANTED) };

static void take_value(JvmLayout *layout, const char *name, uint64_t value)
{
	for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++)
		if ((strstr(wanted[i].names, name) || strchr(wanted[i].names, '*')) &&
		    text_matches_glob(wanted[i].names, name))
			*(uint64_t *)((char *)layout + wanted[i].member) = value;
}

typedef struct {
	uint64_t type, name, type_of_field;
	uint32_t is_static, unused;
	uint64_t offset, address;
} FieldRow;

typedef struct {
	uint64_t name, super, kinds[2], size;
} TypeRow;

// Up to the row that starts with a zero.
static void append_table(GByteArray *rows, uint64_t address, size_t row_bytes)
{
	uint64_t row[sizeof(FieldRow) / 8];

	for (size_t i = 0;
	     i < MAX_TABLE_ROWS && remote_read(row, row_bytes, address + i * row_bytes) && row[0];
	     i++)
		g_byte_array_append(rows, (const guint8 *)row, row_bytes);
}

// The rows of fields, and from *types_at on those of types.
static GBytes *copy_tables(const struct interpreter *interpreter, size_t *types_at)
{
	GByteArray *rows = g_byte_array_new();

	append_table(rows, remote_word(interpreter->root), sizeof(FieldRow));
	*types_at = rows->len;
	append_table(rows,
		     remote_word(interpreter->root +
				 ((const JvmTables *)interpreter->layout)->types_offset),
		     sizeof(TypeRow));
	return g_byte_array_free_to_bytes(rows);
}

static JvmLayout layout_of(Bytes rows, size_t types_at)
{
	char first[MAX_NAME_BYTES], second[MAX_NAME_BYTES];
	JvmLayout layout = {};

	for (size_t at = 0; at < types_at; at += sizeof(FieldRow)) {
		const FieldRow *field = (const void *)(rows.data + at);
		g_autofree char *name =
			g_strconcat(remote_string(first, sizeof(first), field->type),
				    "::", remote_string(second, sizeof(second), field->name), NULL);
		take_value(&layout, name, field->is_static ? field->address : field->offset);
	}
	for (size_t at = types_at; at < rows.size; at += sizeof(TypeRow)) {
		const TypeRow *type = (const void *)(rows.data + at);
		take_value(&layout, remote_string(first, sizeof(first), type->name), type->size);
	}
	return layout;
}

// Returns whether they were as at the last call.
static bool read_tables(Subject *subject)
{
	Jvm *jvm = subject->state;
	size_t types_at;

	remote_use_fresh_pages();
	g_autoptr(GBytes) rows = copy_tables(&subject->interpreter, &types_at);
	bool is_same = jvm->tables && g_bytes_equal(rows, jvm->tables);
	if (!is_same) {
		jvm->at = layout_of(bytes_in(rows), types_at);
		g_bytes_unref(jvm->tables);
		jvm->tables = g_steal_pointer(&rows);
	}
	remote_use_pages(false);
	return is_same;
}

// They are those that jstat shows: of compilations, unloaded classes and major collections. Without
// them, every collection ends an era.
static void find_counters(Jvm *jvm)
{
	enum { USED = 8, FIRST = 24, LENGTH = 0, NAME = 4, VALUE = 16 };
	uint64_t start = remote_word(jvm->at.counters);
	uint64_t collections = remote_word(jvm->at.heap) + jvm->at.heap_collections;
	size_t size = remote_number(start + USED, 4), count = 0;
	g_autofree uint8_t *copy = remote_copy(start, size, MAX_COUNTER_BYTES);
	Bytes all = { copy, copy ? size : 0 };

	jvm->classes.counters[0] = jvm->compiled.counters[0] = collections;
	for (uint64_t at = bytes_u32(all, FIRST); bytes_u32(all, at + LENGTH);
	     at += bytes_u32(all, at + LENGTH)) {
		const char *name = bytes_string(all, at + bytes_u32(all, at + NAME)) ?: "";
		uint64_t value = start + at + bytes_u32(all, at + VALUE);
		bool is_unloads = !strcmp(name, "java.cls.unloadedClasses");
		if (!strcmp(name, "sun.ci.totalCompiles"))
			jvm->cache.compilations = value;
		if (is_unloads)
			jvm->classes.counters[0] = value;
		if (count < ERA_COUNTERS &&
		    (is_unloads ||
		     text_matches_glob(
			     "sun.gc.collector.1.invocations sun.gc.collector.2.invocations",
			     name)))
			jvm->compiled.counters[count++] = value;
	}
}

// Its counters are older than its interpreter, but for a collector's that come a moment later.
static bool find_code(Jvm *jvm)
{
	jvm->queue = remote_word(jvm->at.interpreter);
	jvm->interpreter.start = remote_word(jvm->queue + jvm->at.queue_start);
	jvm->call_return = jvm->interpreter.start ? remote_word(jvm->at.call_return) : 0;
	jvm->code = (AddressRange){ remote_word(jvm->at.code_low), remote_word(jvm->at.code_high) };
	find_counters(jvm);
	code_cache_open(jvm);
	return jvm->call_return;
}

// libjvm fills in its tables as it is loaded, and a row that it has not come to looks like any
// other. So they count only if they are the same once the JVM is seen to run.
static bool find_start(Subject *subject)
{
	Jvm *jvm = subject->state;

	read_tables(subject);
	if (!jvm->at.thread_list || !jvm->at.compiled_bytes || !find_code(jvm) ||
	    !read_tables(subject))
		return false;
	g_clear_pointer(&jvm->tables, g_bytes_unref);
	return true;
}

void jvm_read_era(Jvm *jvm, Era *era)
{
	uint64_t number = 0;

	for (size_t i = 0; i < ERA_COUNTERS && era->counters[i]; i++)
		number += remote_number(era->counters[i], 4);
	if (number == era->number)
		return;
	era->number = number;
	era->since_ns = monotonic_ns();
	if (era == &jvm->classes) {
		g_hash_table_remove_all(jvm->jars);
		g_hash_table_remove_all(jvm->fields);
	}
}

bool jvm_update(Subject *subject, int64_t time_ns)
{
	Jvm *jvm = subject->state;

	jvm->has_started = jvm->has_started || find_start(subject);
	if (!jvm->has_started)
		return false;
	if (jvm->updated_ns >= time_ns)
		return true;
	jvm->updated_ns = monotonic_ns();
	// The interpreter gives back what it does not need, once it has been made.
	jvm->interpreter.end = jvm->interpreter.start +
			       remote_number(jvm->queue + jvm->at.queue_bytes, 4);
	jvm_read_era(jvm, &jvm->classes);
	jvm_read_era(jvm, &jvm->compiled);
	code_cache_update(jvm);
	return true;
}

char *jvm_read_symbol(const Jvm *jvm, uint64_t symbol)
{
	size_t length = remote_number(symbol + jvm->at.symbol_length, 2);

	return length ? remote_copy(symbol + jvm->at.symbol_text, length, length) : NULL;
}

char *jvm_read_constant(const Jvm *jvm, uint64_t pool, uint32_t index)
{
	return jvm_read_symbol(jvm, remote_word(pool + jvm->at.pool_bytes + 8ULL * index) & ~1ULL);
}

// A byte below 192 is the last. From Java 20 on no byte is 0.
uint32_t jvm_take_number(const Jvm *jvm, Bytes *bytes)
{
	uint32_t number = 0, byte = 192;

	for (int i = 0; i < 5 && byte >= 192; i++) {
		byte = bytes_take(bytes);
		number += (byte - (jvm->version >= 20)) << 6 * i;
	}
	return number;
}
