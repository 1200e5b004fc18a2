#include "http/request.h"

#include "formats/json_text.h"

#include <string.h>

void answer_clear(Answer *answer)
{
	g_clear_pointer(&answer->body, g_bytes_unref);
	g_clear_pointer(&answer->file_name, g_free);
	g_clear_pointer(&answer->notes, g_ptr_array_unref);
	answer->content_encoding = NULL;
}

void answer_text(Answer *answer, const char *content_type, GString *text)
{
	answer->content_type = content_type;
	answer->body = g_string_free_to_bytes(text);
}

void answer_json(Answer *answer, json_t *json)
{
	GString *text = g_string_new(NULL);

	json_append(text, json, JSON_COMPACT | JSON_REAL_PRECISION(6));
	json_decref(json);
	answer_text(answer, "application/json", g_string_append_c(text, '\n'));
}

const char *request_parameter(const Request *request, const char *name)
{
	for (guint i = request->parameters->len; i; i -= 2)
		if (!strcmp(request->parameters->pdata[i - 2], name))
			return request->parameters->pdata[i - 1];
	return NULL;
}
