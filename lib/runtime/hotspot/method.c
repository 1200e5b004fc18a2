#include "runtime/hotspot/method.h"

#include "runtime/code_objects.h"
#include "runtime/hotspot/objects.h"

// About 8 MB. Then all are forgotten.
#define MAX_METHODS 16384
#define MAX_LINE_TABLE_BYTES 65536

void java_method_free(void *item)
{
	JavaMethod *method = item;

	g_free(method->function);
	g_free(method->file);
	g_clear_pointer(&method->lines, g_bytes_unref);
	g_free(method);
}

// With slashes. A class that was made for a lambda has an address or a number at its end.
static char *read_class_name(const Jvm *jvm, uint64_t pool)
{
	uint64_t class = remote_word(pool + jvm->at.pool_class);
	char *name = jvm_read_symbol(jvm, remote_word(class + jvm->at.class_name));
	char *address = name ? strstr(name, "+0x") : NULL;

	if (address)
		*address = '\0';
	return name;
}

static bool read_method(const Jvm *jvm, uint64_t address, JavaMethod *method)
{
	const JvmLayout *at = &jvm->at;
	uint64_t constant = remote_word(address + at->method_constant);
	uint8_t copy[64];
	Bytes fields = { copy, sizeof(copy) };

	if (!remote_read(copy, sizeof(copy), constant))
		return false;
	uint64_t pool = bytes_u64(fields, at->constant_pool), code = constant + at->constant_bytes;
	g_autofree char *name = jvm_read_constant(jvm, pool,
						  bytes_number(fields, at->constant_name, 2));
	g_autofree char *class = name ? read_class_name(jvm, pool) : NULL;
	if (!class)
		return false;
	*method = (JavaMethod){ constant,
				pool,
				remote_word(pool + at->pool_cache),
				{ code, code + bytes_number(fields, at->constant_code_bytes, 2) },
				g_strconcat(g_strdelimit(class, "/", '.'), ".", name, NULL) };
	method->fingerprint = hash_mix(method->bytecode.end);
	for (const char *c = method->function; *c; c++)
		method->fingerprint = hash_mix(method->fingerprint + *c);
	return true;
}

JavaMethod *java_method_reread(Jvm *jvm, uint64_t address, int64_t seen_ns)
{
	JavaMethod *known = g_hash_table_lookup(jvm->methods, ID(address));
	JavaMethod now, *kept;

	if (!read_method(jvm, address, &now))
		return NULL;
	if (known && known->fingerprint == now.fingerprint) {
		now.since_ns = known->since_ns;
		now.live_era = known->live_era;
	} else {
		jvm_read_era(jvm, &jvm->classes);
		now.since_ns = jvm->classes.since_ns;
	}
	if (seen_ns > jvm->classes.since_ns)
		now.live_era = 1 + jvm->classes.number;
	if (g_hash_table_size(jvm->methods) >= MAX_METHODS)
		g_hash_table_remove_all(jvm->methods);
	g_hash_table_insert(jvm->methods, ID(address), kept = g_memdup2(&now, sizeof(now)));
	return kept;
}

JavaMethod *java_method_at(Jvm *jvm, uint64_t address, int64_t seen_ns)
{
	JavaMethod *known = g_hash_table_lookup(jvm->methods, ID(address));

	return known && known->live_era == 1 + jvm->classes.number ?
		       known :
		       java_method_reread(jvm, address, seen_ns);
}

static int32_t take_signed(const Jvm *jvm, Bytes *bytes)
{
	uint32_t number = jvm_take_number(jvm, bytes);

	return (int32_t)(number >> 1 ^ -(number & 1));
}

// The table follows the bytecode. Its end is marked.
static GBytes *read_lines(const Jvm *jvm, const JavaMethod *method)
{
	enum { HAS_LINES = 1 };
	uint64_t end = method->constant +
		       8 * remote_number(method->constant + jvm->at.constant_words, 4);
	size_t size = MIN(end - method->bytecode.end, MAX_LINE_TABLE_BYTES);
	bool has_lines = remote_number(method->constant + jvm->at.constant_flags, 1) & HAS_LINES;
	uint8_t *table = has_lines ? remote_copy(method->bytecode.end, size, size) : NULL;

	return g_bytes_new_take(table, table ? size : 0);
}

// Each entry has how far it is from the one before, in bytecode and in lines: both in one byte, or
// as two numbers after an escape. They can come in any order.
static void find_lines(const Jvm *jvm, Bytes rest, int32_t index, CodeObject *code)
{
	enum { ESCAPE = 0xff };
	int64_t at = 0, line = 0, best = -1;

	for (int byte; (byte = bytes_take(&rest));) {
		at += byte == ESCAPE ? take_signed(jvm, &rest) : byte >> 3;
		line += byte == ESCAPE ? take_signed(jvm, &rest) : byte & 7;
		code->first_line = MIN(code->first_line ?: UINT16_MAX, (uint16_t)line);
		if (at <= MAX(index, 0) && at >= best) {
			best = at;
			code->line = (uint16_t)line;
		}
	}
}

// "Cart.java", or for a library's class "/lib/shop.jar!/shop/Cart.java". Caller frees.
static char *read_file(Jvm *jvm, const JavaMethod *method)
{
	uint64_t class = remote_word(method->pool + jvm->at.pool_class);
	uint32_t index = remote_number(jvm->at.pool_source ? method->pool + jvm->at.pool_source :
							     class + jvm->at.class_source,
				       2);
	g_autofree char *source = index ? jvm_read_constant(jvm, method->pool, index) : NULL;
	const char *jar = java_library_jar(jvm, class);

	if (!jar)
		return g_strdup(source ?: "");
	g_autofree char *name = read_class_name(jvm, method->pool) ?: g_strdup("");
	int package_bytes = strchr(name, '/') ? (int)(strrchr(name, '/') + 1 - name) : 0;
	return g_strdup_printf("%s!/%.*s%s", jar, package_bytes, name, source ?: "");
}

bool java_method_pack(Jvm *jvm, JavaMethod *method, int32_t index, GByteArray *packed)
{
	if (!method)
		return false;
	method->file = method->file ?: read_file(jvm, method);
	method->lines = method->lines ?: read_lines(jvm, method);
	CodeObject code = { method->function, method->file };

	find_lines(jvm, bytes_in(method->lines), index, &code);
	code_object_pack(&code, packed);
	return true;
}
