#include "llm/cache.h"

#include "base/text.h"

#include <string.h>

#define MAX_ENTRY_BYTES 65536

static char *slot_path(const char *dir, const char *hash)
{
	return g_strdup_printf("%s/%.3s", dir, hash);
}

char *cache_get(const char *dir, const char *question)
{
	g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, question, -1);
	g_autofree char *path = slot_path(dir, hash);
	g_autofree char *entry = text_read_file(path, MAX_ENTRY_BYTES, NULL);

	return entry && g_str_has_prefix(entry, hash) ? g_strdup(entry + strlen(hash)) : NULL;
}

void cache_put(const char *dir, const char *question, const char *answer)
{
	g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, question, -1);
	g_autofree char *path = slot_path(dir, hash), *entry = g_strconcat(hash, answer, NULL);

	if (!g_mkdir_with_parents(dir, 0700))
		g_file_set_contents_full(path, entry, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600,
					 NULL);
}
