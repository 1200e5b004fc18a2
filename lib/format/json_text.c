#include "format/json_text.h"

#include <jansson.h>

static int append(const char *bytes, size_t size, void *out)
{
	g_string_append_len(out, bytes, (gssize)size);
	return 0;
}

void json_append_string(GString *out, const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	json_t *string = json_string(valid);

	json_dump_callback(string, append, out, JSON_ENCODE_ANY);
	json_decref(string);
}

GString *json_next_item(GString *out)
{
	return out->str[out->len - 1] == '[' ? out : g_string_append_c(out, ',');
}
