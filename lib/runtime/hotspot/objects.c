#include "runtime/hotspot/objects.h"

#include "base/text.h"

#define MAX_FLAGS 4096
#define MAX_SUPERCLASSES 16
#define MAX_FIELD_BYTES 65536
#define MAX_REMEMBERED 4096
#define MAX_PATH_BYTES 4096

static void read_flags(Jvm *jvm)
{
	const JvmLayout *at = &jvm->at;
	uint64_t flags = remote_word(at->flags),
		 count = MIN(remote_word(at->flag_count), MAX_FLAGS);
	char name[32];

	jvm->pointers.is_known = true;
	for (uint64_t flag = flags; count--; flag += at->flag_bytes) {
		remote_string(name, sizeof(name), remote_word(flag + at->flag_name));
		bool *value = !strcmp(name, "UseCompressedOops") ? &jvm->pointers.short_objects :
			      !strcmp(name, "UseCompressedClassPointers") ?
								   &jvm->pointers.short_classes :
			      !strcmp(name, "UseCompactObjectHeaders") ?
								   &jvm->pointers.compact_headers :
								   NULL;
		if (value)
			*value = remote_number(remote_word(flag + at->flag_value), 1);
	}
}

static uint64_t widen(uint64_t number, uint64_t base_at, uint64_t shift_at)
{
	return number ? remote_word(base_at) + (number << remote_number(shift_at, 1) % 32) : 0;
}

static uint64_t class_of(Jvm *jvm, uint64_t object)
{
	enum { CLASS = 8, COMPACT_CLASS_BIT = 42 };

	if (!jvm->pointers.is_known)
		read_flags(jvm);
	if (!jvm->pointers.short_classes)
		return remote_word(object + CLASS);
	return widen(jvm->pointers.compact_headers ? remote_word(object) >> COMPACT_CLASS_BIT :
						     remote_number(object + CLASS, 4),
		     jvm->at.class_base, jvm->at.class_shift);
}

static uint64_t object_at(const Jvm *jvm, uint64_t address)
{
	return jvm->pointers.short_objects ?
		       widen(remote_number(address, 4), jvm->at.object_base, jvm->at.object_shift) :
		       remote_word(address);
}

uint64_t java_held_object(const Jvm *jvm, uint64_t address)
{
	return jvm->version < 16 ? remote_word(address) : remote_word(remote_word(address));
}

typedef struct {
	uint32_t name, offset; // the name is an index among the class's constants, unless is_hidden
	bool is_static, is_hidden;
} Field;

// Until Java 20 a field is six numbers of 16 bits.
static Field take_field(const Jvm *jvm, Bytes *rest)
{
	enum {
		STATIC = 8,
		OLD_HIDDEN = 0x400,
		HAS_VALUE = 1,
		HIDDEN = 2,
		GENERIC = 4,
		PADDED = 16
	};

	if (jvm->version < 21) {
		Field field = { bytes_number(*rest, 2, 2), bytes_u32(*rest, 8) >> 2,
				bytes_number(*rest, 0, 2) & STATIC,
				bytes_number(*rest, 0, 2) & OLD_HIDDEN };
		*rest = bytes_from(*rest, 12);
		return field;
	}
	Field field = { jvm_take_number(jvm, rest) };
	jvm_take_number(jvm, rest); // its type
	field.offset = jvm_take_number(jvm, rest);
	field.is_static = jvm_take_number(jvm, rest) & STATIC;
	uint32_t flags = jvm_take_number(jvm, rest);
	field.is_hidden = flags & HIDDEN;
	for (int more = __builtin_popcount(flags & (HAS_VALUE | GENERIC | PADDED)); more; more--)
		jvm_take_number(jvm, rest);
	return field;
}

// Of Field: those of the class's objects that it declares itself.
static GArray *read_fields(const Jvm *jvm, uint64_t class)
{
	uint64_t array = remote_word(class + jvm->at.class_fields);
	size_t size = remote_number(array, 4) * (jvm->version < 21 ? 2 : 1);
	g_autofree uint8_t *copy = remote_copy(array + 4, size, MAX_FIELD_BYTES);
	Bytes rest = { copy, copy ? size : 0 };
	GArray *fields = array_new(Field);

	for (int counts = jvm->version < 21 ? 0 : 2; counts; counts--)
		jvm_take_number(jvm, &rest);
	while (rest.size) {
		Field field = take_field(jvm, &rest);
		if (!field.is_static)
			g_array_append_val(fields, field);
	}
	return fields;
}

static uint32_t find_offset(const Jvm *jvm, uint64_t class, const char *wanted)
{
	for (int depth = 0; class && depth < MAX_SUPERCLASSES; depth++) {
		g_autoptr(GArray) fields = read_fields(jvm, class);
		uint64_t pool = remote_word(class + jvm->at.class_pool);
		array_each(const Field, field, fields) {
			g_autofree char *name = field->is_hidden ?
							NULL :
							jvm_read_constant(jvm, pool, field->name);
			if (!g_strcmp0(name, wanted))
				return field->offset;
		}
		class = remote_word(class + jvm->at.class_super);
	}
	return 0;
}

static uint64_t field_address(Jvm *jvm, uint64_t object, const char *name)
{
	uint64_t class = object ? class_of(jvm, object) : 0;
	g_autofree char *key = g_strdup_printf("%" G_GINT64_MODIFIER "x %s", class, name);
	void *offset;

	if (!g_hash_table_lookup_extended(jvm->fields, key, NULL, &offset)) {
		if (g_hash_table_size(jvm->fields) >= MAX_REMEMBERED)
			g_hash_table_remove_all(jvm->fields);
		offset = ID(find_offset(jvm, class, name));
		g_hash_table_insert(jvm->fields, g_steal_pointer(&key), offset);
	}
	return offset ? object + GPOINTER_TO_SIZE(offset) : 0;
}

uint64_t java_field(Jvm *jvm, uint64_t object, const char *name)
{
	uint64_t address = field_address(jvm, object, name);

	return address ? object_at(jvm, address) : 0;
}

uint64_t java_long_field(Jvm *jvm, uint64_t object, const char *name)
{
	return remote_word(field_address(jvm, object, name));
}

// As far as it is ASCII, which a URL is. Caller frees.
static char *read_string(Jvm *jvm, uint64_t string)
{
	uint64_t array = java_field(jvm, string, "value");
	uint64_t length_at = jvm->pointers.compact_headers ? 8 :
			     jvm->pointers.short_classes   ? 12 :
							     16;
	// Before Java 23, items start at a multiple of 8.
	uint64_t items_at = length_at == 16 && jvm->version < 23 ? 24 : length_at + 4;

	return array ? remote_copy(array + items_at, remote_number(array + length_at, 4),
				   MAX_PATH_BYTES) :
		       NULL;
}

// Until Java 24, the field of a java.lang.Class that leads to its origin has no name that we see.
static uint64_t find_origin(Jvm *jvm, uint64_t class)
{
	uint64_t mirror = remote_word(remote_word(class + jvm->at.class_mirror));

	if (jvm->version >= 25)
		return java_field(jvm, java_field(jvm, mirror, "protectionDomain"), "codesource");
	g_autoptr(GArray) fields = read_fields(jvm, class_of(jvm, mirror));
	array_each(const Field, field, fields) {
		uint64_t origin = field->is_hidden ?
					  java_field(jvm, object_at(jvm, mirror + field->offset),
						     "codesource") :
					  0;
		if (origin)
			return origin;
	}
	return 0;
}

// A jar can lie within another, and a URL goes on after it. Caller frees.
static char *library_jar_of(const char *url)
{
	static const char folders[] = "*/lib */.m2/repository/* */.gradle/* */.ivy2/* */coursier/* "
				      "*/share/java */share/java/* */maven-repo/*";
	const char *end = url ? g_strrstr(url, ".jar") : NULL;

	if (!end)
		return NULL;
	g_autofree char *jar = g_strndup(url, end + strlen(".jar") - url);
	g_autofree char *folder = g_path_get_dirname(jar);
	return text_matches_glob(folders, folder) ? g_steal_pointer(&jar) : NULL;
}

const char *java_library_jar(Jvm *jvm, uint64_t class)
{
	void *jar;

	if (g_hash_table_lookup_extended(jvm->jars, ID(class), NULL, &jar))
		return jar;
	uint64_t url = java_field(jvm, find_origin(jvm, class), "location");
	g_autofree char *path = read_string(jvm, java_field(jvm, url, "path"));
	if (g_hash_table_size(jvm->jars) >= MAX_REMEMBERED)
		g_hash_table_remove_all(jvm->jars);
	g_hash_table_insert(jvm->jars, ID(class), jar = library_jar_of(path));
	return jar;
}
