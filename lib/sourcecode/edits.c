#include "sourcecode/edits.h"

#include "base/intern.h"

#include <stdbool.h>
#include <string.h>

#define MAX_DEPTH 8

typedef struct {
	char *const *lines;
	int32_t from, to;
} Stretch;

// Each text's line plus 1, or 0 if there are several.
static GHashTable *index_lines(Stretch stretch)
{
	GHashTable *index = g_hash_table_new(g_str_hash, g_str_equal);

	for (int32_t i = stretch.from; i < stretch.to; i++)
		g_hash_table_insert(index, stretch.lines[i],
				    g_hash_table_contains(index, stretch.lines[i]) ? NULL :
										     ID(i + 1));
	return index;
}

// Equal ends stay. Between them, lines that occur once on each side are anchors, and what lies
// between two anchors is treated likewise.
static void follow(Stretch old, Stretch new, int32_t *places, int depth)
{
	while (old.from < old.to && new.from < new.to &&
	       !strcmp(old.lines[old.from], new.lines[new.from]))
		places[old.from++] = new.from++;
	while (old.from < old.to && new.from < new.to &&
	       !strcmp(old.lines[old.to - 1], new.lines[new.to - 1]))
		places[--old.to] = --new.to;
	if (old.from == old.to || new.from == new.to || depth == MAX_DEPTH)
		return;

	g_autoptr(GHashTable) in_old = index_lines(old), in_new = index_lines(new);
	bool has_anchor = false;
	for (int32_t i = old.from; i < old.to; i++) {
		int32_t place = GPOINTER_TO_INT(g_hash_table_lookup(in_new, old.lines[i])) - 1;
		if (place < new.from || !g_hash_table_lookup(in_old, old.lines[i]))
			continue;
		follow((Stretch){ old.lines, old.from, i }, (Stretch){ new.lines, new.from, place },
		       places, depth + 1);
		places[i] = place;
		old.from = i + 1;
		new.from = place + 1;
		has_anchor = true;
	}
	if (has_anchor)
		follow(old, new, places, depth + 1);
}

int32_t *edits_follow(char *const *before, char *const *after)
{
	Stretch old = { before, 0, (int32_t)g_strv_length((char **)before) };
	int32_t *places = g_new(int32_t, old.to + 1);

	memset(places, -1, (old.to + 1) * sizeof(*places));
	follow(old, (Stretch){ after, 0, (int32_t)g_strv_length((char **)after) }, places, 0);
	return places;
}
