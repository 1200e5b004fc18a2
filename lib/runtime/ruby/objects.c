#include "runtime/ruby/objects.h"

#include "proc/remote.h"
#include "runtimes/ruby.h"

#define MAX_TEXT_BYTES 16384

enum { TYPE_CLASS = 2, TYPE_MODULE = 3, TYPE_STRING = 5, TYPE_ARRAY = 7 };

static uint32_t version_of(const Subject *subject)
{
	return RUBY_LAYOUT(&subject->interpreter)->version;
}

// 0 for what is no object, such as nil or a small number.
static uint64_t flags_of(uint64_t value)
{
	return value & 7 || value < 64 ? 0 : remote_word(value);
}

static int type_of(uint64_t flags)
{
	return flags & 0x1f;
}

// Until 3.2, a short string has its length among its flags.
char *ruby_read_string(const Subject *subject, uint64_t string)
{
	uint64_t flags = flags_of(string), length = remote_word(string + RUBY_STRING_LENGTH);

	if (type_of(flags) != TYPE_STRING)
		return NULL;
	if (flags & RUBY_STRING_IS_APART)
		return remote_copy(remote_word(string + RUBY_STRING_POINTER), length,
				   MAX_TEXT_BYTES);
	if (version_of(subject) == 301)
		return remote_copy(string + RUBY_STRING_LENGTH, flags >> 14 & 0x1f, MAX_TEXT_BYTES);
	return remote_copy(string + RUBY_STRING_POINTER, length, MAX_TEXT_BYTES);
}

// 0 if there is none.
static uint64_t array_item(uint64_t array, uint64_t index)
{
	enum { IS_EMBEDDED = 1 << 13, EMBEDDED = 16, LENGTH = 16, POINTER = 32 };
	uint64_t flags = flags_of(array);
	uint64_t length = flags & IS_EMBEDDED ? flags >> 15 & 0x7f : remote_word(array + LENGTH);

	if (type_of(flags) != TYPE_ARRAY || index >= length)
		return 0;
	return remote_word((flags & IS_EMBEDDED ? array + EMBEDDED : remote_word(array + POINTER)) +
			   8 * index);
}

char *ruby_read_path(const Subject *subject, uint64_t path)
{
	return ruby_read_string(subject, path)			      ?:
		       ruby_read_string(subject, array_item(path, 1)) ?:
		       ruby_read_string(subject, array_item(path, 0));
}

// Operators come first, and their numbers have no bits for a scope.
char *ruby_read_name(const Subject *subject, uint64_t number)
{
	enum { ARRAYS = 16, NAMES_IN_ARRAY = 512, FIRST_WITH_SCOPE = 256 };
	uint64_t table = subject->interpreter.root +
			 RUBY_LAYOUT(&subject->interpreter)->symbols_offset;
	uint64_t serial = number < FIRST_WITH_SCOPE ? number : number >> 4;
	uint64_t array = array_item(remote_word(table + ARRAYS), serial / NAMES_IN_ARRAY);

	return ruby_read_string(subject, array_item(array, serial % NAMES_IN_ARRAY * 2));
}

// Ruby 3.1 keeps what it knows of a class among the class's variables, in a hash table.
static uint64_t hidden_variable(const Subject *subject, uint64_t class, const char *wanted)
{
	enum { EXTENSION = 24, VARIABLES = 8, ENTRY_END = 40, ENTRIES = 48, ENTRY_BYTES = 24 };
	enum { MAX_TRIED = 4 };
	uint64_t table = remote_word(remote_word(class + EXTENSION) + VARIABLES);
	uint64_t entries = remote_word(table + ENTRIES), count = remote_word(table + ENTRY_END);

	for (uint64_t i = 0; i < MIN(count, MAX_TRIED); i++) {
		g_autofree char *name = ruby_read_name(subject,
						       remote_word(entries + i * ENTRY_BYTES + 8));
		if (!g_strcmp0(name, wanted))
			return remote_word(entries + i * ENTRY_BYTES + 16);
	}
	return 0;
}

// In 3.2 the way to those leads through the "shapes" of all objects, which no export finds.
static uint64_t class_field(const Subject *subject, uint64_t class, bool is_name)
{
	switch (version_of(subject)) {
	case 301:
		return hidden_variable(subject, class, is_name ? "__classpath__" : "__attached__");
	case 302:
		return 0;
	default:
		return remote_word(class + (is_name ? 152 : version_of(subject) < 400 ? 128 : 136));
	}
}

char *ruby_read_class_prefix(const Subject *subject, uint64_t class)
{
	uint64_t flags = flags_of(class);
	bool is_singleton = type_of(flags) == TYPE_CLASS &&
			    flags & (version_of(subject) < 304 ? 1 << 12 : 1 << 13);

	if (is_singleton)
		flags = flags_of(class = class_field(subject, class, false));
	if (type_of(flags) != TYPE_CLASS && type_of(flags) != TYPE_MODULE)
		return NULL;
	g_autofree char *name = ruby_read_string(subject, class_field(subject, class, true));
	// A class within an anonymous one has an address in its name.
	return name && !strstr(name, "#<") ? g_strconcat(name, is_singleton ? "." : "#", NULL) :
					     NULL;
}
