#include "report/text/short_names.h"

#include "base/text.h"

#include <string.h>

#define MIN_WIDTH 8

struct ShortNames {
	GHashTable *owners;  // a shortened name to the first whole one that gave it
	GHashTable *numbers; // a whole name to its number
};

ShortNames *short_names_new(void)
{
	ShortNames names = { g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
			     g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
	return g_memdup2(&names, sizeof(names));
}

void short_names_free(ShortNames *names)
{
	g_hash_table_unref(names->owners);
	g_hash_table_unref(names->numbers);
	g_free(names);
}

static char *fit_numbered(ShortNames *names, const char *text, int width)
{
	guint number = GPOINTER_TO_UINT(g_hash_table_lookup(names->numbers, text));

	if (!number) {
		number = g_hash_table_size(names->numbers) + 2;
		g_hash_table_insert(names->numbers, g_strdup(text), GUINT_TO_POINTER(number));
	}
	g_autofree char *tag = g_strdup_printf(" #%u", number);
	g_autofree char *shorter = text_safe(text, MAX(width - (int)strlen(tag), MIN_WIDTH));
	return g_strconcat(shorter, tag, NULL);
}

char *short_names_fit(ShortNames *names, const char *text, int width)
{
	g_autofree char *shorter = text_safe(text, width);

	if (!names || width <= 0 || !strcmp(shorter, text))
		return g_steal_pointer(&shorter);
	const char *owner = g_hash_table_lookup(names->owners, shorter);
	if (g_hash_table_contains(names->numbers, text) || (owner && strcmp(owner, text) != 0))
		return fit_numbered(names, text, width);
	if (!owner)
		g_hash_table_insert(names->owners, g_strdup(shorter), g_strdup(text));
	return g_steal_pointer(&shorter);
}
