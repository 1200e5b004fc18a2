// Chooses the reader.
#include "formats/import.h"

#include "base/text.h"
#include "formats/readers.h"

#include <string.h>

static size_t blank_length(const char *at)
{
	return *at == ' ' || *at == '\t' ? 1 : !strncmp(at, NO_BREAK_SPACE, 2) ? 2 : 0;
}

static const char *skip_blanks(const char *at)
{
	while (blank_length(at))
		at += blank_length(at);
	return at;
}

static bool is_before_value(const char *word)
{
	const char *end = skip_blanks(word + strspn(word, G_CSET_DIGITS ".eE+-"));

	return !*end || *end == '\n';
}

// Text from a web page has no-break spaces, but so can a name. They count as plain ones only where
// they part columns: at a line's edges, before its last number, and in padding if has_padding.
static void restore_blanks(char *text, bool has_padding)
{
	bool has_no_plain = !strchr(text, ' ');
	char *to = text;

	for (const char *from = text; *from;) {
		const char *end = skip_blanks(from);
		if (end == from) {
			*to++ = *from++;
			continue;
		}
		bool is_plain = has_no_plain || to == text || to[-1] == '\n' ||
				is_before_value(end) ||
				(has_padding && from + blank_length(from) < end);
		for (size_t length; from < end; from += length) {
			length = is_plain ? blank_length(from) : 1;
			*to++ = (char)(length > 1 ? ' ' : *from);
		}
	}
	*to = '\0';
}

static bool read_text(Import *import, char *text, GError **err)
{
	bool has_odd_blanks = strstr(text, NO_BREAK_SPACE);

	if (has_odd_blanks)
		restore_blanks(text, false);
	if (!text[strspn(text, " \t\n")])
		return fail(err, ERROR_FAILED, "%s is empty; check the command that wrote it",
			    import->name);
	if (!foreign_check(import->name, text, strlen(text), err))
		return false;
	if (!is_perf_script(text))
		return folded_read(import, text, err);
	if (has_odd_blanks)
		restore_blanks(text, true);
	return perf_script_read(import, text, err);
}

// pprof always holds a zero byte, the length of its first string, and so is never text.
static bool read_any(Import *import, const char *data, size_t size, GError **err)
{
	g_autofree char *text = text_decode_lines(data, size);
	g_autoptr(GError) error = NULL;

	if (text)
		return read_text(import, text, err);
	if (pprof_read(import, (const uint8_t *)data, size, &error))
		return true;
	if (error)
		return g_propagate_error(err, g_steal_pointer(&error)), false;
	return foreign_check(import->name, data, size, err) &&
	       fail(err, ERROR_FAILED,
		    "%s is not " KNOWN_FORMATS
		    ", or it is damaged; if it is text, save it as UTF-8",
		    import->name);
}

Profile *import_parse(GBytes *bytes, const char *name, GError **err)
{
	g_auto(Import) import = import_begin(name);

	return read_any(&import, g_bytes_get_data(bytes, NULL) ?: "", g_bytes_get_size(bytes),
			err) ?
		       import_end(&import) :
		       NULL;
}
