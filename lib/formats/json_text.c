#include "formats/json_text.h"

// Jansson hands over whole characters, and these can only be inside a string.
static int append(const char *bytes, size_t size, void *out)
{
	const char *done = bytes, *end = bytes + size;

	for (const char *at = bytes; at < end; at = g_utf8_next_char(at)) {
		if ((guchar)*at < 0x7f || !g_unichar_iscntrl(g_utf8_get_char(at)))
			continue;
		g_string_append_len(out, done, at - done);
		g_string_append_printf(out, "\\u%04x", g_utf8_get_char(at));
		done = g_utf8_next_char(at);
	}
	g_string_append_len(out, done, end - done);
	return 0;
}

void json_append(GString *out, const json_t *json, size_t flags)
{
	json_dump_callback(json, append, out, flags);
}

void json_append_string(GString *out, const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	json_t *string = json_string(valid);

	json_append(out, string, JSON_ENCODE_ANY);
	json_decref(string);
}

GString *json_next_item(GString *out)
{
	return out->str[out->len - 1] == '[' ? out : g_string_append_c(out, ',');
}
