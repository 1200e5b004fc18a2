// What every user of libcurl needs.
#pragma once
#include <curl/curl.h>
#include <glib.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURL, curl_easy_cleanup)
typedef struct curl_slist Headers;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Headers, curl_slist_free_all)

// For a write callback. Past most_bytes the transfer fails, with CURLE_WRITE_ERROR.
static inline size_t append_body(GString *body, const char *bytes, size_t count, size_t most_bytes)
{
	if (body->len + count > most_bytes)
		return 0;
	g_string_append_len(body, bytes, (gssize)count);
	return count;
}
