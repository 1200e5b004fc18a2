#include "analysis/function_match.h"

#include "classify/namesakes.h"

// One function on one side.
typedef struct {
	int side;
	const Frame *definition; // NULL if its source is unknown
	char **path;
	uint32_t match;
} Namesake;

typedef struct {
	const Dict *const *dicts;
	Dict *names;
	uint32_t **matches;
	GHashTable *groups;	   // ID(name) to a GPtrArray of Namesake
	GHashTable *by_key[SIDES]; // ID(function_key()) to Namesake, which these own
} Matcher;

static void namesake_free(void *namesake)
{
	g_strfreev(((Namesake *)namesake)->path);
	g_free(namesake);
}

// Caller frees.
static char *label_of(const Namesake *namesake, guint parts, bool with_line)
{
	guint length = g_strv_length(namesake->path);
	g_autofree char *end = g_strjoinv("/", namesake->path + length - MIN(parts, length));

	return g_strdup_printf("%s:%u", end, with_line ? namesake->definition->start_line : 0);
}

// Caller frees.
static GHashTable *labels_of(const GPtrArray *group, int side, guint parts, bool with_line)
{
	GHashTable *labels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (guint i = 0; i < group->len; i++)
		if (((const Namesake *)group->pdata[i])->side == side)
			g_hash_table_add(labels, label_of(group->pdata[i], parts, with_line));
	return labels;
}

// Two checkouts or releases differ at the start of their paths.
static guint parts_to_tell_apart(const GPtrArray *group)
{
	enum { MAX_PARTS = 16 };
	guint parts = 1;

	for (int side = 0; side < SIDES; side++) {
		g_autoptr(GHashTable) whole = labels_of(group, side, MAX_PARTS, false);
		for (;; parts++) {
			g_autoptr(GHashTable) ends = labels_of(group, side, parts, false);
			if (g_hash_table_size(ends) == g_hash_table_size(whole))
				break;
		}
	}
	return parts;
}

static gboolean is_missing(void *label, void *unused, void *labels)
{
	return !g_hash_table_contains(labels, label);
}

// An edit moves closures, which then match only as all those of their file.
static bool have_same_lines(const GPtrArray *group, guint parts)
{
	g_autoptr(GHashTable) before = labels_of(group, BEFORE, parts, true);
	g_autoptr(GHashTable) after = labels_of(group, AFTER, parts, true);

	return !g_hash_table_find(before, is_missing, after) ||
	       !g_hash_table_find(after, is_missing, before);
}

static void match_group(void *name, void *item, void *names)
{
	const GPtrArray *group = item;

	// As when only one side has debug data.
	for (guint i = 0; i < group->len; i++)
		if (!((const Namesake *)group->pdata[i])->definition)
			return;
	guint parts = parts_to_tell_apart(group);
	bool with_line = have_same_lines(group, parts);
	for (guint i = 0; i < group->len; i++) {
		Namesake *namesake = group->pdata[i];
		g_autofree char *label = label_of(namesake, parts, with_line);
		g_autofree char *text = g_strconcat(dict_string(names, GPOINTER_TO_UINT(name)),
						    MATCH_SEPARATOR, label, NULL);
		namesake->match = dict_add_string(names, text);
	}
}

static void match_names(Matcher *matcher, int side)
{
	const Dict *dict = matcher->dicts[side];
	g_autoptr(DictMap) map = dictmap_new(dict, matcher->names, 0);
	uint32_t *matches = matcher->matches[side] = g_new0(uint32_t, dict->frames.count);

	for (uint32_t i = 1; i < dict->frames.count; i++) {
		matches[i] = dictmap_string(map, dict_frame(dict, i)->function);
		if (frame_has_namesake(dict, i) &&
		    !g_hash_table_contains(matcher->groups, ID(matches[i])))
			g_hash_table_insert(matcher->groups, ID(matches[i]), g_ptr_array_new());
	}
}

static void list_namesakes(Matcher *matcher, int side)
{
	const Dict *dict = matcher->dicts[side];

	for (uint32_t i = 1; i < dict->frames.count; i++) {
		GPtrArray *group = g_hash_table_lookup(matcher->groups,
						       ID(matcher->matches[side][i]));
		void *key = ID(function_key(dict, i));
		if (!group)
			continue;
		Namesake *namesake = g_hash_table_lookup(matcher->by_key[side], key);
		if (!namesake) {
			namesake = g_memdup2(&(Namesake){ side }, sizeof(Namesake));
			g_hash_table_insert(matcher->by_key[side], key, namesake);
			g_ptr_array_add(group, namesake);
		}
		if (namesake->definition || !frame_definition(dict, i))
			continue;
		namesake->definition = dict_frame(dict, frame_definition(dict, i));
		namesake->path =
			path_without_versions(dict_string(dict, namesake->definition->file));
	}
}

static void take_matches(Matcher *matcher, int side)
{
	const Dict *dict = matcher->dicts[side];

	for (uint32_t i = 1; i < dict->frames.count; i++) {
		const Namesake *namesake = g_hash_table_lookup(matcher->by_key[side],
							       ID(function_key(dict, i)));
		if (namesake && namesake->match)
			matcher->matches[side][i] = namesake->match;
	}
}

void match_functions(const Dict *const dicts[SIDES], Dict *names, uint32_t *matches[SIDES])
{
	g_autoptr(GHashTable) groups = idmap_new((GDestroyNotify)g_ptr_array_unref);
	g_autoptr(GHashTable) before = idmap_new(namesake_free);
	g_autoptr(GHashTable) after = idmap_new(namesake_free);
	Matcher matcher = { dicts, names, matches, groups, { before, after } };

	for (int side = 0; side < SIDES; side++)
		match_names(&matcher, side);
	for (int side = 0; side < SIDES; side++)
		list_namesakes(&matcher, side);
	g_hash_table_foreach(groups, match_group, names);
	for (int side = 0; side < SIDES; side++)
		take_matches(&matcher, side);
}
