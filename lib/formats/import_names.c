// Names as other tools write them. Two that differ stay apart, unless they are symbols that
// dwell's own capture would also give one name, such as the overloads of a function.
#include "formats/readers.h"

#include "elf/demangle.h"
#include "formats/pieces.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

#define SYMBOL_LETTERS G_CSET_A_2_Z G_CSET_a_2_z DIGITS "_$."
// A symbol can refer back to its own parts, and so double its length with every few letters.
#define MAX_GROWTH 128
#define RUST_HASH_DIGITS 16

uint32_t import_text(Import *import, const char *text)
{
	const char *bad;

	if (g_utf8_validate(text, -1, &bad))
		return dict_add_string(import->profile->dict, text);
	g_autoptr(GString) valid = g_string_new(NULL);
	do {
		g_string_append_len(valid, text, bad - text);
		g_string_append_printf(valid, "\\x%02x", (uint8_t)*bad);
		text = bad + 1;
	} while (!g_utf8_validate(text, -1, &bad));
	return dict_add_string(import->profile->dict, g_string_append(valid, text)->str);
}

typedef struct {
	size_t room;
	jmp_buf full;
} Gauge;

static void use_room(const char *text, size_t length, void *context)
{
	Gauge *gauge = context;

	if (length > gauge->room)
		longjmp(gauge->full, 1);
	gauge->room -= length;
}

// libiberty has no other way to stop. These two functions keep their state on the stack.
static bool grows_too_far(const char *symbol)
{
	Gauge gauge = { .room = MAX_GROWTH * strlen(symbol) };

	if (setjmp(gauge.full))
		return true;
	if (!rust_demangle_callback(symbol, DMGL_ANSI, use_room, &gauge))
		cplus_demangle_v3_callback(symbol, DMGL_ANSI, use_room, &gauge);
	return false;
}

// NULL if it is not mangled after all.
static char *try_demangle(const char *symbol)
{
	g_autofree char *plain = grows_too_far(symbol) ? NULL : demangle(symbol);

	return plain && !g_str_has_prefix(symbol, plain) ? g_steal_pointer(&plain) : NULL;
}

static bool has_rust_hash(const char *name)
{
	size_t length = strlen(name), tail = strlen("::h") + RUST_HASH_DIGITS;

	return length > tail && g_str_has_prefix(name + length - tail, "::h") &&
	       strspn(name + length - RUST_HASH_DIGITS, HEX_DIGITS) == RUST_HASH_DIGITS;
}

// A tool that knows only C++ leaves Rust's escapes and hash, as in "_$LT$T$GT$::fmt::h0123...".
static char *finish_rust(const char *name)
{
	g_auto(GStrv) parts = g_strsplit(name, "::", 0);
	g_autoptr(GString) symbol = g_string_new("_ZN");

	if (name[strspn(name, SYMBOL_LETTERS ":")])
		return NULL;
	for (char **part = parts; *part; part++)
		g_string_append_printf(symbol, "%zu%s", strlen(*part), *part);
	return try_demangle(g_string_append_c(symbol, 'E')->str);
}

// What follows the symbol stays, such as @plt or an offset.
static char *demangle_start(const char *name)
{
	size_t length = strspn(name, SYMBOL_LETTERS);
	g_autofree char *symbol = g_strndup(name, length);
	g_autofree char *plain = try_demangle(symbol);

	return plain ? g_strconcat(plain, name + length, NULL) : NULL;
}

// DTrace puts MODULE` before a symbol, and macOS one more underscore.
uint32_t import_function(Import *import, const char *name)
{
	const char *tick = strchr(name, '`'), *start = tick ? tick + 1 : name;
	const char *symbol = start + (start[0] == '_' && is_mangled(start + 1));

	if (!is_mangled(symbol) && !has_rust_hash(start))
		return import_text(import, name);

	uint32_t raw = import_text(import, name);
	if (!idmap_get(import->demangled, raw)) {
		g_autofree char *plain = is_mangled(symbol) ? demangle_start(symbol) :
							      finish_rust(start);
		g_autofree char *whole =
			plain ? g_strdup_printf("%.*s%s", (int)(start - name), name, plain) : NULL;
		idmap_add(import->demangled, raw, whole ? import_text(import, whole) : raw);
	}
	return idmap_get(import->demangled, raw);
}
