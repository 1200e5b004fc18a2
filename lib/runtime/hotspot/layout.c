#include "runtime/hotspot/layout.h"

#include "base/clock.h"
#include "base/text.h"
#include "runtime/exports.h"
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

// False while libjvm has not filled in its tables.
static bool read_tables(const struct interpreter *interpreter, JvmLayout *layout)
{
	struct {
		uint64_t type, name, type_of_field;
		uint32_t is_static, unused;
		uint64_t offset, address;
	} field;
	struct {
		uint64_t name, super, kinds[2], size;
	} type;
	char first[MAX_NAME_BYTES], second[MAX_NAME_BYTES];
	uint64_t fields = remote_word(interpreter->root);
	uint64_t types = remote_word(interpreter->root +
				     ((const JvmTables *)interpreter->layout)->types_offset);

	for (size_t i = 0;
	     i < MAX_TABLE_ROWS && remote_read(&field, sizeof(field), fields + i * sizeof(field)) &&
	     field.type;
	     i++) {
		g_autofree char *name =
			g_strconcat(remote_string(first, sizeof(first), field.type),
				    "::", remote_string(second, sizeof(second), field.name), NULL);
		take_value(layout, name, field.is_static ? field.address : field.offset);
	}
	for (size_t i = 0; i < MAX_TABLE_ROWS &&
			   remote_read(&type, sizeof(type), types + i * sizeof(type)) && type.name;
	     i++)
		take_value(layout, remote_string(first, sizeof(first), type.name), type.size);
	return layout->call_return && layout->thread_list && layout->compiled_bytes;
}

// They are those that jstat shows. Without them, every collection ends an era.
static void find_counters(Jvm *jvm)
{
	enum { USED = 8, FIRST = 24, LENGTH = 0, NAME = 4, VALUE = 16 };
	uint64_t start = remote_word(jvm->at.counters);
	size_t size = remote_number(start + USED, 4), count = 0;
	g_autofree uint8_t *copy = remote_copy(start, size, MAX_COUNTER_BYTES);
	Bytes all = { copy, copy ? size : 0 };

	for (uint64_t at = bytes_u32(all, FIRST);
	     count < JVM_COUNTERS && bytes_u32(all, at + LENGTH); at += bytes_u32(all, at + LENGTH))
		if (text_matches_glob("java.cls.unloadedClasses sun.gc.collector.1.invocations "
				      "sun.gc.collector.2.invocations",
				      bytes_string(all, at + bytes_u32(all, at + NAME)) ?: ""))
			jvm->counters[count++] = start + at + bytes_u32(all, at + VALUE);
	if (!count)
		jvm->counters[0] = remote_word(jvm->at.heap) + jvm->at.heap_collections;
}

// Once it has listed a thread, it has made its interpreter. The count of unloaded classes comes
// soon after, and grows only along with the others.
static bool find_code(Jvm *jvm)
{
	uint64_t queue = remote_word(jvm->at.interpreter), list = remote_word(jvm->at.thread_list);

	if (!queue || !list ||
	    (!jvm->at.thread_next && !remote_number(list + jvm->at.list_length, 4)))
		return false;
	jvm->call_return = remote_word(jvm->at.call_return);
	jvm->code = (AddressRange){ remote_word(jvm->at.code_low), remote_word(jvm->at.code_high) };
	jvm->interpreter.start = remote_word(queue + jvm->at.queue_start);
	jvm->interpreter.end = jvm->interpreter.start +
			       remote_number(queue + jvm->at.queue_bytes, 4);
	find_counters(jvm);
	return true;
}

void jvm_read_era(Jvm *jvm)
{
	int64_t now_ns = jvm->era_checked_ns = monotonic_ns();
	uint64_t era = 0;

	for (size_t i = 0; i < JVM_COUNTERS && jvm->counters[i]; i++)
		era += remote_number(jvm->counters[i], 4);
	if (era == jvm->era)
		return;
	jvm->era = era;
	jvm->era_ns = now_ns;
	g_hash_table_remove_all(jvm->jars);
	g_hash_table_remove_all(jvm->fields);
}

bool jvm_update(Subject *subject, int64_t time_ns)
{
	Jvm *jvm = subject->state;

	jvm->has_layout = jvm->has_layout || read_tables(&subject->interpreter, &jvm->at);
	if (!jvm->has_layout || (!jvm->call_return && !find_code(jvm)))
		return false;
	if (jvm->era_checked_ns < time_ns)
		jvm_read_era(jvm);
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
