#include "lsp/wire.h"

#include "base/text.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define MAX_HEADER_BYTES 4096
#define HEADER_END "\r\n\r\n"
#define LENGTH_FIELD "Content-Length:"

// Sets length only once the header is whole.
static bool read_header(const GString *pending, size_t *start, uint64_t *length, GError **err)
{
	const char *end = memmem(pending->str, MIN(pending->len, MAX_HEADER_BYTES), HEADER_END,
				 strlen(HEADER_END));

	if (!end && pending->len < MAX_HEADER_BYTES)
		return true;
	g_autofree char *header = g_strndup(pending->str, end ? end - pending->str : 0);
	char *field = strcasestr(header, LENGTH_FIELD);
	if (field)
		field[strcspn(field, "\r")] = '\0';
	if (!field || !text_parse_number(g_strstrip(field + strlen(LENGTH_FIELD)), 1,
					 MAX_MESSAGE_BYTES, length, NULL))
		return fail(
			err, ERROR_FAILED,
			"expected an editor's message, with a Content-Length of at most %u MiB; start `dwell lsp` from an editor",
			MAX_MESSAGE_BYTES >> 20);
	*start = end - pending->str + strlen(HEADER_END);
	return true;
}

static WireEvent receive(GString *pending, int64_t deadline_ns)
{
	struct pollfd input = { STDIN_FILENO, POLLIN };
	char bytes[65536];

	if (!poll(&input, 1, (int)(MAX(deadline_ns - monotonic_ns(), 0) / MILLISECOND)))
		return WIRE_QUIET;
	ssize_t count = read(STDIN_FILENO, bytes, sizeof(bytes));
	if (count > 0)
		g_string_append_len(pending, bytes, count);
	return count > 0 || (count < 0 && (errno == EINTR || errno == EAGAIN)) ? WIRE_MESSAGE :
										 WIRE_CLOSED;
}

WireEvent wire_read(GString *pending, int64_t deadline_ns, json_t **message, GError **err)
{
	size_t start = 0;
	uint64_t length = 0;

	for (;;) {
		if (!length && !read_header(pending, &start, &length, err))
			return WIRE_BROKEN;
		if (length && pending->len >= start + length)
			break;
		WireEvent event = receive(pending, deadline_ns);
		if (event != WIRE_MESSAGE)
			return event;
	}
	*message = json_loadb(pending->str + start, length, JSON_ALLOW_NUL, NULL);
	g_string_erase(pending, 0, (gssize)(start + length));
	return *message ? WIRE_MESSAGE : WIRE_NOT_JSON;
}

// If the editor has gone, the next read finds out.
void wire_send(json_t *message)
{
	json_object_set_new(message, "jsonrpc", json_string("2.0"));
	g_autofree char *text = json_dumps(message, JSON_COMPACT);

	printf(LENGTH_FIELD " %zu" HEADER_END "%s", strlen(text), text);
	fflush(stdout);
	json_decref(message);
}

void wire_notify(const char *method, json_t *parameters)
{
	wire_send(json_pack("{ss so}", "method", method, "params", parameters));
}
