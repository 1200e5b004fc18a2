// From a file's bytes to text.
#include "base/text.h"

#include "base/fd.h"

#include <errno.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

// Takes text. Every match must hold sign, which spares most texts a copy.
static char *replace(char *text, const char *sign, const char *pattern, const char *by)
{
	if (!text || !strstr(text, sign))
		return text;
	g_autofree char *old = text;
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
	return g_regex_replace_literal(regex, old, -1, 0, by, 0, NULL);
}

char *text_decode(const char *bytes, size_t length)
{
	bool is_utf16 = length >= 2 &&
			(!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2));
	char *text = is_utf16 ? g_convert(bytes, (gssize)length, "UTF-8", "UTF-16", NULL, &length,
					  NULL) :
		     memchr(bytes, 0, length) ? NULL :
						g_strndup(bytes, length);

	if (text && strlen(text) != length)
		g_clear_pointer(&text, g_free);
	text = replace(text, "\r", "\r(\r?\n)?", "\n");
	// Files that were joined have a mark at the start of a later line too.
	return replace(text, BYTE_ORDER_MARK, "(?<![^\n])" BYTE_ORDER_MARK, "");
}

char *text_read_file(const char *path, size_t max_bytes, GError **err)
{
	g_autoptr(FILE) file = fopen(path, "re");
	g_autofree char *bytes = g_malloc0(max_bytes + 2);
	size_t length = file ? fread(bytes, 1, max_bytes + 1, file) : 0;

	if (!file || ferror(file))
		return fail_null(err, ERROR_FAILED,
				 "cannot read %s: %s; check the name and its permissions", path,
				 g_strerror(errno));
	if (length > max_bytes)
		return fail_null(err, ERROR_USAGE,
				 "%s is larger than %zu bytes; is it the right file?", path,
				 max_bytes);
	// Settings get pasted from web pages, and none has a use for a no-break space.
	g_autofree char *text = replace(text_decode(bytes, length), NO_BREAK_SPACE, NO_BREAK_SPACE,
					" ");
	return text ? g_utf8_make_valid(text, -1) :
		      fail_null(err, ERROR_USAGE, "%s is not text; save it as UTF-8", path);
}
