// Chooses the reader.
#include "convert/import.h"

#include "base/text.h"
#include "convert/foreign.h"
#include "convert/format_table.h"
#include "formats/readers.h"

// A name can hold a no-break space. At a line's edge or beside a blank, one may as well stand for
// padding.
#define AMBIGUOUS_BLANK "(^|[ \t]|" NO_BREAK_SPACE ")" NO_BREAK_SPACE "|" NO_BREAK_SPACE "([ \t]|$)"

static bool check_blanks(Import *import, const char *text, GError **err)
{
	g_autofree char *copy = strstr(text, NO_BREAK_SPACE) ? g_strdup(text) : NULL;
	g_autoptr(GRegex) regex = g_regex_new(AMBIGUOUS_BLANK, G_REGEX_RAW, 0, NULL);

	for (char *rest = copy, *line; (line = import_line(import, &rest));)
		if (g_regex_match(regex, line, 0, NULL))
			return import_fail(import, err,
					   "its names cannot be told from its padding");
	return true;
}

static bool check_text(Import *import, const char *text, GError **err)
{
	if (!text[strspn(text, " \t\n")])
		return fail(err, ERROR_FAILED, "%s is empty; check the command that wrote it",
			    import->name);
	return foreign_check(import->name, text, strlen(text), err) &&
	       check_blanks(import, text, err);
}

static bool read_any(Import *import, const char *bytes, size_t size, GError **err)
{
	g_autofree char *text = text_decode(bytes, size);
	const ImportInput input = { bytes, size, text };
	GError *error = NULL;

	if (text && !check_text(import, text, err))
		return false;
	for (const Format *const *format = formats; *format; format++) {
		if ((*format)->read && (*format)->detect(&input) &&
		    (*format)->read(import, &input, &error))
			return true;
		if (error)
			return g_propagate_error(err, error), false;
	}
	return foreign_check(import->name, bytes, size, err) && foreign_unknown(import->name, err);
}

Profile *import_parse(GBytes *bytes, const char *name, GError **err)
{
	g_auto(Import) import = import_begin(name);

	return read_any(&import, g_bytes_get_data(bytes, NULL) ?: "", g_bytes_get_size(bytes),
			err) ?
		       import_end(&import) :
		       NULL;
}
