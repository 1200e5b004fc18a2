#include "classify/language.h"

#include "base/text.h"
#include "classify/library.h"

#include <string.h>

struct Languages {
	const Dict *dict;
	uint8_t *modules; // a bit for each Language of each; NULL until a name needs them
	uint8_t all;
};

static const struct {
	Language language;
	const char *endings; // of its files
	const char *signs;   // names of its runtime's functions
} known[] = {
	{ LANGUAGE_C, ".c .h .cc .cpp .cxx .hh .hpp .hxx .tcc .C", "" },
	{ LANGUAGE_RUST, ".rs",
	  "<*::* __rust_* std::rt::* std::sys::* std::panicking::* core::ops::function::* "
	  "core::ptr::drop_in_place* core::iter::adapters::* core::iter::traits::* "
	  "core::slice::sort::* core::fmt::write alloc::raw_vec::* alloc::vec::Vec*" },
	{ LANGUAGE_GO, ".go",
	  "main.main runtime.main runtime.goexit* runtime.mstart* runtime.mcall runtime.mallocgc "
	  "runtime.systemstack* runtime.morestack* runtime.gcBgMarkWorker* runtime.memmove" },
	{ LANGUAGE_JVM, ".java .kt .scala", "JavaCalls::* call_stub" },
	{ LANGUAGE_JAVASCRIPT, ".js .mjs .cjs .ts",
	  "v8::* Builtins_JSEntry* Builtins_InterpreterEntryTrampoline" },
	{ LANGUAGE_PYTHON, ".py", "" },
};

Languages *languages_new(const Dict *dict)
{
	return g_memdup2(&(Languages){ dict }, sizeof(Languages));
}

void languages_free(Languages *languages)
{
	g_free(languages->modules);
	g_free(languages);
}

// 0 if the name does not say, as for assembly or a C++ header without an ending.
static unsigned by_file(const char *file)
{
	const char *ending = strrchr(text_basename(file), '.');

	for (size_t i = 0; ending && i < G_N_ELEMENTS(known); i++)
		if (text_matches_glob(known[i].endings, ending))
			return known[i].language;
	return 0;
}

const char *java_method(const char *function)
{
	const char *space = memchr(function, ' ', strcspn(function, "("));
	const char *method = space ? space + 1 : function;

	return method + (*method == 'L' && strchr(method, '/'));
}

// The end of a name in Rust's older mangling.
static bool has_rust_hash(const char *function)
{
	enum { DIGITS = 16 };
	const char *colon = strrchr(function, ':');

	return colon && colon[1] == 'h' && strlen(colon + 2) == DIGITS &&
	       strspn(colon + 2, G_CSET_DIGITS "abcdef") == DIGITS;
}

// A package, a class and a method: after the package's root, no other language has all three.
static bool is_java_method(const char *function)
{
	const char *method = java_method(function);

	if (method != function && strchr(method, '.') && g_str_has_suffix(method, ")"))
		return !strstr(method, "::");
	return text_matches_glob(
		"java.*.*.* javax.*.*.* jdk.*.*.* sun.*.*.* com.sun.*.*.* java/*/* javax/*/* "
		"jdk/*/* sun/*/* com/sun/*/*",
		method);
}

static unsigned by_name(const char *function)
{
	if (strstr(function, "{{closure}}") || strstr(function, "{closure#") ||
	    strstr(function, "<impl ") || strstr(function, "$LT$") || has_rust_hash(function))
		return LANGUAGE_RUST;
	if (strstr(function, ".(*"))
		return LANGUAGE_GO;
	for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
		if (text_matches_glob(known[i].signs, function))
			return known[i].language;
	return is_java_method(function) ? LANGUAGE_JVM : 0;
}

static unsigned by_library(const char *path)
{
	switch (library_of(path)) {
	case LIBRARY_RUST:
		return LANGUAGE_RUST;
	case LIBRARY_JVM:
		return LANGUAGE_JVM;
	case LIBRARY_NODE:
		return LANGUAGE_JAVASCRIPT;
	default:
		return 0;
	}
}

static void survey(Languages *languages)
{
	const Dict *dict = languages->dict;
	g_autoptr(GHashTable) seen = idmap_new(NULL);

	languages->modules = g_malloc0(dict->modules.count);
	for (uint32_t i = 1; i < dict->modules.count; i++)
		languages->modules[i] =
			1 << by_library(dict_string(dict, dict_module(dict, i)->path));
	for (uint32_t i = 1; i < dict->frames.count; i++) {
		const Frame *frame = dict_frame(dict, i);
		if (!(frame->flags & (FRAME_KERNEL | FRAME_MARKER | FRAME_UNNAMED)) &&
		    g_hash_table_add(seen, ID((uint64_t)frame->module << 32 | frame->function)))
			languages->modules[frame->module] |=
				1 << (by_file(dict_string(dict, frame->file)) ?:
					      by_name(dict_string(dict, frame->function)));
	}
	for (uint32_t i = 0; i < dict->modules.count; i++)
		languages->all |= languages->modules[i];
}

bool frame_may_be_in(Languages *languages, const Frame *frame, Language language)
{
	unsigned told = by_file(dict_string(languages->dict, frame->file));

	if (told)
		return told == language;
	if (!languages->modules)
		survey(languages);
	return 1 << language &
	       (!frame->module || frame->flags & FRAME_MANAGED ? languages->all :
								 languages->modules[frame->module]);
}
