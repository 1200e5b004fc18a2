// What every user of libcurl needs.
#pragma once
#include "common/libcurl.h"

#include <glib.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURL, curl_easy_cleanup)
typedef struct curl_slist Headers;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Headers, curl_slist_free_all)

#if CURL_AT_LEAST_VERSION(7, 87, 0)
// Allows only HTTP, and does not wait at the end for a name lookup that hangs.
static inline void set_http_options(CURL *curl)
{
	curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
	curl_easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L);
}
#else
static inline void set_http_options(CURL *curl)
{
	curl_easy_setopt(curl, CURLOPT_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
}
#endif

// For a header callback: the line's value if it has that name, or NULL. Caller frees.
static inline char *header_value(const char *line, size_t count, const char *name)
{
	size_t length = strlen(name);

	return count > length && !g_ascii_strncasecmp(line, name, length) && line[length] == ':' ?
		       g_strstrip(g_strndup(line + length + 1, count - length - 1)) :
		       NULL;
}

// For a write callback. Past most_bytes the transfer fails, with CURLE_WRITE_ERROR.
static inline size_t append_body(GString *body, const char *bytes, size_t count, size_t most_bytes)
{
	if (body->len + count > most_bytes)
		return 0;
	g_string_append_len(body, bytes, (gssize)count);
	return count;
}
